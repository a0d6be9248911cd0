//! The half of `derive(Replicate)` that makes a component.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Expr, Result, parse_quote};

use crate::attributes::Attributes;
use crate::interpolation::Mode;
use crate::members::{Member, Members};
use crate::replicate::bounded;

/// An expression for the value that gives the fields' defaults, or `None` to ask for the type's `Default`.
pub(crate) type Blank<'a> = Option<&'a TokenStream>;

fn blank_or_default(blank: Blank<'_>) -> TokenStream {
    blank.cloned().unwrap_or(quote!(<Self as ::core::default::Default>::default()))
}

struct Parts {
    /// For each field: its definition without a default, and a `Result` of its default, given `default`.
    fields: Vec<(TokenStream, TokenStream)>,
    write: TokenStream,
    read: TokenStream,
    handles: TokenStream,
}

fn audience(expr: &Expr) -> Result<TokenStream> {
    let word =
        |expr: &Expr| if let Expr::Path(path) = expr { path.path.get_ident().map(ToString::to_string) } else { None };
    let variant = match (expr, word(expr).as_deref()) {
        (_, Some("everyone")) => quote!(Everyone),
        (_, Some("owner")) => quote!(Owner),
        (_, Some("all_but_owner")) => quote!(AllButOwner),
        (_, Some("first_send")) => quote!(FirstSend),
        (_, Some("first_send_then_owner")) => quote!(FirstSendThenOwner),
        (_, Some("chosen")) => quote!(Clients(::std::vec::Vec::new())),
        (_, Some("server")) => quote!(Server),
        (Expr::Call(call), _) if word(&call.func).as_deref() == Some("group") && call.args.len() == 1 => {
            let name = &call.args[0];
            quote!(Group(::statecast::Name::from_static(#name)))
        }
        _ => {
            let known =
                "everyone, owner, all_but_owner, first_send, first_send_then_owner, group(\"name\"), chosen, server";
            return Err(Error::new_spanned(expr, format!("an audience is one of: {known}")));
        }
    };
    Ok(quote!(::statecast::Audience::#variant))
}

fn recorded(expr: &Expr, attributes: &Attributes) -> Result<TokenStream> {
    match expr {
        Expr::Path(word) if word.path.is_ident("never") => Ok(quote!(.record(::statecast::Recorded::Never))),
        Expr::Path(word) if word.path.is_ident("only") && attributes.has("to") => {
            Err(Error::new_spanned(expr, "a field that is only recorded is sent to no client, so it takes no `to`"))
        }
        Expr::Path(word) if word.path.is_ident("only") => Ok(quote!(.record(::statecast::Recorded::Only))),
        _ => Err(Error::new_spanned(expr, "`record` is one of: never, only")),
    }
}

fn definition(member: &Member) -> Result<TokenStream> {
    let (name, ty, attributes) = (&member.name, member.wire_type(), &member.attributes);
    let to = attributes.expr("to").map(audience).transpose()?.map(|audience| quote!(.to(#audience)));
    let threshold = attributes.expr("threshold").map(|threshold| quote!(.threshold((#threshold) as f64)));
    let position = attributes.has("position").then(|| quote!(.position()));
    let interpolate = Mode::parse(attributes)?.setting(&ty);
    let record = attributes.expr("record").map(|expr| recorded(expr, attributes)).transpose()?;
    Ok(quote!(::statecast::FieldDef::new(#name, #ty) #to #threshold #position #interpolate #record))
}

pub(crate) fn of_struct(
    input: &DeriveInput,
    attributes: &Attributes,
    members: &Members,
    blank: Blank<'_>,
) -> Result<TokenStream> {
    let whole = blank_or_default(blank);
    let default = |path: &syn::Member| quote!(#whole.#path);
    let mut parts = Parts { fields: Vec::new(), write: quote!(), read: quote!(), handles: quote!() };
    for (index, member) in members.sent.iter().enumerate() {
        let Member { path, visibility, .. } = member;
        let (wire, sent, convert, default) =
            (member.wire(), member.to_wire(&quote!(&self.#path)), member.converter(), default(path));
        let handle = match path {
            syn::Member::Named(ident) => format_ident!("{}", ident.unraw().to_string().to_uppercase()),
            syn::Member::Unnamed(index) => format_ident!("FIELD_{}", index.index),
        };
        let (doc, span) = (format!("Names the field `{}`.", member.name), member.ty.span());
        parts.fields.push((definition(member)?, member.value(&quote!(&default.#path))));
        // Locals keep the derive's own span, or they are not found where a macro holds the derive.
        let (this, reader, writer) = (quote!(self), quote!(reader), quote!(writer));
        parts.write.extend(match member.is_coded() {
            true => quote_spanned!(span=> #writer.coded(<#wire>::new(&#this.#path))?;),
            false => quote_spanned!(span=> #writer.field::<#wire>(#sent)?;),
        });
        let read = match Mode::parse(&member.attributes)? {
            Mode::With(blend) => {
                let ty = &member.ty;
                quote_spanned!(blend.span()=> #reader.blended::<#wire, #ty>(#convert, ::core::option::Option::Some(#blend)))
            }
            _ => quote_spanned!(span=> #reader.field::<#wire, _>(#convert)),
        };
        parts.read.extend(quote_spanned!(span=> #path: #read?.unwrap_or_else(|| #default),));
        parts.handles.extend(quote! {
            #[doc = #doc]
            #visibility const #handle: ::statecast::Field<Self, #wire> = ::statecast::Field::at(#index);
        });
    }
    let (read, skipped) = (&parts.read, members.skipped.iter().map(|member| &member.path));
    let defaults = skipped.clone().map(default);
    parts.read = quote!(Self { #read #(#skipped: #defaults,)* });
    expand(input, attributes, parts, blank)
}

pub(crate) fn of_enum(input: &DeriveInput, attributes: &Attributes, blank: Blank<'_>) -> Result<TokenStream> {
    let ty = quote!(<Self as ::statecast::Replicate>::wire_type(&::core::default::Default::default()));
    let (visibility, default) = (&input.vis, blank_or_default(blank));
    let parts = Parts {
        fields: vec![(
            quote!(::statecast::FieldDef::new("value", #ty)),
            quote!(::statecast::Replicate::to_value(&default)),
        )],
        write: quote!(writer.field(self)?;),
        read: quote!(reader.field::<Self, _>(::core::option::Option::Some)?.unwrap_or_else(|| #default)),
        handles: quote! {
            /// Names this enum's one field, as a component.
            #visibility const VALUE: ::statecast::Field<Self, Self> = ::statecast::Field::at(0);
        },
    };
    expand(input, attributes, parts, blank)
}

fn expand(input: &DeriveInput, attributes: &Attributes, parts: Parts, blank: Blank<'_>) -> Result<TokenStream> {
    let Parts { fields, write, read, handles } = parts;
    let (ident, plain) = (&input.ident, bounded(input)?);
    let (params, arguments, bounds) = plain.split_for_impl();
    // The unused lifetime turns a bound that is false, for a type that is only nested, from an error into no impl.
    let mut with_default = plain.clone();
    if blank.is_none() {
        with_default.make_where_clause().predicates.push(parse_quote!(for<'__any> Self: ::core::default::Default));
    }
    let (with_default, default) = (&with_default.where_clause, blank_or_default(blank));
    let name = attributes.text("name").unwrap_or(ident.unraw().to_string());
    let rate = attributes.expr("rate").map(|rate| quote!(.rate((#rate) as f64)));
    let (definitions, defaults): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let result = quote!(::core::result::Result);
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #params ::statecast::Component for #ident #arguments #with_default {
            fn describe() -> (::statecast::ComponentDef, #result<(), ::statecast::Error>) {
                let default = #default;
                let defaults = || #result::Ok(::std::vec![#(#defaults?),*]);
                ::statecast::__derive::with_defaults(::statecast::ComponentDef::new(#name) #rate #(.field(#definitions))*, defaults())
            }

            #[inline]
            fn write(&self, writer: &mut ::statecast::__derive::Writer<'_>) -> #result<(), ::statecast::Error> {
                #write
                #result::Ok(())
            }

            #[inline]
            fn read(reader: &mut ::statecast::__derive::Reader<'_>) -> #result<Self, ::statecast::Error> {
                #result::Ok(#read)
            }
        }

        #[automatically_derived]
        #[allow(dead_code)]
        impl #params #ident #arguments #bounds { #handles }
    })
}
