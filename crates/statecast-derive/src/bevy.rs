//! The derives of `statecast-bevy`.
//!
//! No crate but Bevy or `statecast` could implement `Replicate` for Bevy's types, and neither should know the other. So
//! these add a `via` to each field that names one, and leave the rest to the ordinary derives.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::{Data, DeriveInput, Field, GenericArgument, PathArguments, Result, Type, parse_quote};

use crate::members::{Members, Owner};
use crate::replicate::bounded;

const BEVY_TYPES: [&str; 14] = [
    "Entity", "Vec2", "Vec3", "Vec3A", "Vec4", "DVec2", "DVec3", "IVec2", "IVec3", "UVec2", "UVec3", "Quat", "DQuat",
    "Rot2",
];
/// With any of these, the field says for itself how it is sent.
const EXPLICIT: [&str; 4] = ["via", "codec", "serde", "skip"];

/// The converter for a type that has one of Bevy's in it, and the name of the one that attributes apply to.
fn converter(ty: &Type) -> Option<(TokenStream, String)> {
    let support = quote!(::statecast_bevy::__derive);
    let each = |item| converter(item).map(|(item, name)| (quote!(#support::Each<#item>), name));
    let last = match ty {
        Type::Array(array) => return each(&array.elem),
        Type::Group(group) => return converter(&group.elem),
        Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let name = last.ident.to_string();
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return BEVY_TYPES.contains(&name.as_str()).then(|| (quote!(#support::Leaf), name));
    };
    let mut types =
        arguments.args.iter().filter_map(|arg| if let GenericArgument::Type(ty) = arg { Some(ty) } else { None });
    let first = types.next()?;
    if !name.ends_with("Map") {
        return each(first);
    }
    let (key, value) = (converter(first), converter(types.next()?));
    let same = || (quote!(#support::Same), String::new());
    key.as_ref().or(value.as_ref())?;
    let ((key, _), (value, name)) = (key.unwrap_or_else(same), value.unwrap_or_else(same));
    Some((quote!(#support::Pairs<#key, #value>), name))
}

fn has_key(field: &Field, key: &str) -> bool {
    let lists =
        field.attrs.iter().filter(|attr| attr.path().is_ident("net")).filter_map(|attr| attr.meta.require_list().ok());
    lists.flat_map(|list| list.tokens.clone()).any(|token| matches!(token, TokenTree::Ident(word) if word == key))
}

fn add_conversions(input: &mut DeriveInput) {
    let fields: Vec<&mut Field> = match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect(),
        Data::Union(_) => Vec::new(),
    };
    for field in fields.into_iter().filter(|field| !EXPLICIT.iter().any(|key| has_key(field, key))) {
        let Some((converter, name)) = converter(&field.ty) else { continue };
        let ty = &field.ty;
        let it = quote!(<#converter as ::statecast_bevy::__derive::Convert<#ty>>);
        field.attrs.push(parse_quote!(#[net(via = #it::Sent, from = #it::receive, into = #it::send)]));
        if name.ends_with("Quat") && !has_key(field, "quaternion") {
            field.attrs.push(parse_quote!(#[net(quaternion)]));
        } else if name == "Rot2" && !has_key(field, "angle") {
            field.attrs.push(parse_quote!(#[net(angle)]));
        }
    }
}

/// Makes `::statecast` into `::statecast_bevy::statecast`, so that a game needs only the one dependency.
fn reroot(tokens: TokenStream) -> TokenStream {
    let mut out: Vec<TokenTree> = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), reroot(group.stream()));
                inner.set_span(group.span());
                out.push(inner.into());
            }
            TokenTree::Ident(word) if word == "statecast" && is_at_root(&out) => {
                let facade = Ident::new("statecast_bevy", word.span());
                out.extend(quote!(#facade::#word));
            }
            token => out.push(token),
        }
    }
    out.into_iter().collect()
}

fn is_at_root(before: &[TokenTree]) -> bool {
    let is_colon = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':');
    match before {
        [.., TokenTree::Ident(word), _, _] if word == "statecast_bevy" => false,
        [.., first, second] => is_colon(first) && is_colon(second),
        _ => false,
    }
}

pub(crate) fn replicate(mut input: DeriveInput) -> Result<TokenStream> {
    add_conversions(&mut input);
    let core = crate::replicate::expand(&input, Some(&quote!(<Self as ::statecast_bevy::Replicable>::blank())))?;
    let (zero, skipped) = match &input.data {
        Data::Struct(data) => {
            let members = Members::parse(&data.fields, Owner::Struct)?;
            let fields = members.fields_from_record(Owner::Struct);
            let zero = quote!({
                let value = &::statecast::Value::Nil;
                ::core::option::Option::Some(Self #fields)
            });
            (zero, members.skipped.into_iter().map(|member| member.path).collect())
        }
        _ => (quote!(::statecast_bevy::__derive::zero()), Vec::new()),
    };
    let (ident, generics) = (&input.ident, bounded(&input)?);
    let (params, arguments, bounds) = generics.split_for_impl();
    let no_zero = format!("`{ident}` needs a `Default`: a field that is skipped or coded has no value to start from");
    Ok(reroot(quote! {
        #core
        #[automatically_derived]
        #[allow(unused_variables, unused_imports)]
        impl #params ::statecast_bevy::Replicable for #ident #arguments #bounds {
            fn blank() -> Self {
                use ::statecast::__derive::{DefaultOf as _, NoDefault as _};
                (&::statecast::__derive::Probe::<Self>::NEW).default_value().or_else(|| #zero).expect(#no_zero)
            }

            fn take_replicated(&mut self, mut new: Self) {
                #(::core::mem::swap(&mut self.#skipped, &mut new.#skipped);)*
                ::core::mem::swap(self, &mut new);
            }
        }
    }))
}

pub(crate) fn call(mut input: DeriveInput) -> Result<TokenStream> {
    add_conversions(&mut input);
    crate::call::expand(&input).map(reroot)
}
