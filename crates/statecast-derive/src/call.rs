//! `derive(Call)`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Result};

use crate::attributes::{Attributes, Takes};
use crate::members::{Members, Owner};
use crate::replicate::{bounded, checked};

const KEYS: [(&str, Takes); 9] = [
    ("to", Takes::Expr),
    ("open", Takes::Nothing),
    ("channel", Takes::Expr),
    ("unreliable", Takes::Nothing),
    ("in_step", Takes::Nothing),
    ("reply", Takes::Type),
    ("timeout", Takes::Expr),
    ("namespace", Takes::Text),
    ("name", Takes::Text),
];

fn route(input: &DeriveInput, attributes: &Attributes) -> Result<TokenStream> {
    const KNOWN: &str = "`server`, `owner`, `viewers` or `clients`";
    let missing =
        || Error::new_spanned(&input.ident, format!("say where the call runs with `#[net(to = ..)]`: {KNOWN}"));
    let to = attributes.expr("to").ok_or_else(missing)?;
    match (to.to_token_stream().to_string().as_str(), attributes.span("open")) {
        ("server", _) => Ok(quote!(Server)),
        ("owner" | "viewers" | "clients", Some(span)) => {
            Err(Error::new(span, "only a call `to = server` can be `open`"))
        }
        ("owner", _) => Ok(quote!(Owner)),
        ("viewers", _) => Ok(quote!(Viewers)),
        ("clients", _) => Ok(quote!(Clients)),
        _ => Err(Error::new_spanned(to, format!("a call runs on one of: {KNOWN}"))),
    }
}

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a call is a struct, whose fields are its arguments"));
    };
    let attributes = Attributes::parse(&input.attrs, &KEYS, "a call")?;
    attributes.exclude("unreliable", &["channel", "reply"])?;
    attributes.check("channel", |channel| (0.0..8.0).contains(&channel), "from 0 to 7")?;
    attributes.check("timeout", |seconds| seconds >= 0.001, "a number of seconds, at least 0.001")?;
    if let Some(span) = attributes.span("timeout").filter(|_| !attributes.has("reply")) {
        return Err(Error::new(span, "`timeout` is for a call with a `reply`"));
    }
    let route = route(input, &attributes)?;
    if let Some(span) = attributes.span("in_step").filter(|_| route.to_string() == "Server") {
        return Err(Error::new(span, "`in_step` is for a call to clients: the server shows nothing"));
    }
    let members = Members::parse(&data.fields, Owner::Call)?;

    let open = attributes.has("open").then(|| quote!(.open()));
    let unreliable = attributes.has("unreliable").then(|| quote!(.unreliable()));
    let in_step = attributes.has("in_step").then(|| quote!(.in_step()));
    let channel = attributes.expr("channel").map(|channel| quote!(.channel(#channel)));
    let reply = attributes.ty("reply").map(|ty| {
        let seconds = attributes.expr("timeout").map_or(quote!(10), ToTokens::to_token_stream);
        let ty = quote_spanned!(ty.span()=> <#ty as ::statecast::Replicate>::wire_type(&::core::default::Default::default()));
        quote!(.reply(#ty, ::core::time::Duration::from_millis(((#seconds) as f64 * 1000.0).round() as u64)))
    });
    let (ident, generics) = (&input.ident, bounded(input)?);
    let (params, arguments, bounds) = generics.split_for_impl();
    let namespace = attributes.text("namespace").unwrap_or_default();
    let name = attributes.text("name").unwrap_or(ident.unraw().to_string());
    let (types, pattern, record) = (members.types(), members.pattern(), members.record());
    let fields = members.fields_from_record(Owner::Call);
    let checks = checked(input, "__ARGUMENT_CHECKS", &members.checks())?;
    Ok(quote! {
        #checks
        #[automatically_derived]
        impl #params ::statecast::Call for #ident #arguments #bounds {
            const NAMESPACE: &'static str = #namespace;
            const NAME: &'static str = #name;

            fn definition() -> ::statecast::CallDef {
                let mut def = ::statecast::CallDef::new(#namespace, #name, ::statecast::Route::#route);
                def.args = #types;
                def #open #unreliable #in_step #channel #reply
            }

            fn to_args(&self) -> ::core::result::Result<::statecast::Value, ::statecast::Error> {
                let Self #pattern = self;
                ::core::result::Result::Ok(#record)
            }

            #[allow(unused_variables)]
            fn from_args(value: &::statecast::Value) -> ::core::option::Option<Self> {
                ::core::option::Option::Some(Self #fields)
            }
        }
    })
}
