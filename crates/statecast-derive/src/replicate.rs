//! `derive(Replicate)`: the type as a field. `component` adds the type as a component.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Generics, Result, parse_quote};

use crate::attributes::{Attributes, Takes};
use crate::component::{self, Blank};
use crate::members::{COMPONENT_ONLY, Members, Owner};

/// The type's generics, with every type parameter bound to be a field type.
pub(crate) fn bounded(input: &DeriveInput) -> Result<Generics> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "a replicated type cannot borrow"));
    }
    let mut generics = input.generics.clone();
    for param in generics.type_params_mut() {
        param.bounds.push(parse_quote!(::statecast::Replicate));
        param.bounds.push(parse_quote!('static));
    }
    Ok(generics)
}

/// Makes `checks` part of the type. Without generics they are also evaluated by `cargo check`, and with generics a
/// range that is too wide is narrowed to the type.
pub(crate) fn checked(input: &DeriveInput, name: &str, checks: &TokenStream) -> Result<TokenStream> {
    let (ident, name, generics) = (&input.ident, format_ident!("{name}"), bounded(input)?);
    let (params, arguments, bounds) = generics.split_for_impl();
    let evaluate = generics.params.is_empty().then(|| quote!(const _: () = #ident::#name;));
    Ok(quote! {
        #[automatically_derived]
        #[allow(dead_code)]
        impl #params #ident #arguments #bounds {
            const #name: () = { #checks };
        }
        #evaluate
    })
}

pub(crate) fn expand(input: &DeriveInput, blank: Blank<'_>) -> Result<TokenStream> {
    let attributes = Attributes::parse(&input.attrs, &[("name", Takes::Text), ("rate", Takes::Expr)], "a type")?;
    attributes.check("rate", |rate| rate > 0.0, "above zero")?;
    let mut checks = TokenStream::new();
    let (body, component) = match &input.data {
        Data::Struct(data) => {
            let members = Members::parse(&data.fields, Owner::Struct)?;
            checks = members.checks();
            // Nested, such a struct would ignore its audiences and send everything to everyone.
            let can_nest =
                members.sent.iter().all(|member| COMPONENT_ONLY.iter().all(|key| !member.attributes.has(key.0)));
            (can_nest.then(|| of_struct(&members)), component::of_struct(input, &attributes, &members, blank)?)
        }
        Data::Enum(data) => (Some(of_enum(input, data, &mut checks)?), component::of_enum(input, &attributes, blank)?),
        Data::Union(data) => return Err(Error::new(data.union_token.span, "a union cannot be replicated")),
    };
    let (ident, generics) = (&input.ident, bounded(input)?);
    let (params, arguments, bounds) = generics.split_for_impl();
    let replicate = body.map(|body| {
        quote! {
            #[automatically_derived]
            impl #params ::statecast::Replicate for #ident #arguments #bounds { #body }
        }
    });
    let checks = checked(input, "__FIELD_CHECKS", &checks)?;
    Ok(quote!(#checks #replicate #component))
}

fn methods(wire_type: &TokenStream, to_value: &TokenStream, from_value: &TokenStream) -> TokenStream {
    quote! {
        fn wire_type(_: &::statecast::Hints) -> ::statecast::Type {
            ::statecast::__derive::unless_recursive::<Self>(|| #wire_type)
        }

        fn to_value(&self) -> ::core::result::Result<::statecast::Value, ::statecast::Error> {
            ::core::result::Result::Ok(match self { #to_value })
        }

        #[allow(unused_variables)]
        fn from_value(value: &::statecast::Value) -> ::core::option::Option<Self> {
            #from_value
        }
    }
}

fn of_struct(members: &Members) -> TokenStream {
    let (types, pattern, record) = (members.types(), members.pattern(), members.record());
    let fields = members.fields_from_record(Owner::Struct);
    methods(
        &quote!(::statecast::Type::Struct(#types)),
        &quote!(Self #pattern => #record),
        &quote!(::core::option::Option::Some(Self #fields)),
    )
}

fn of_enum(input: &DeriveInput, data: &DataEnum, checks: &mut TokenStream) -> Result<TokenStream> {
    if data.variants.is_empty() {
        return Err(Error::new_spanned(&input.ident, "an enum needs a variant to be replicated"));
    }
    let (mut names, mut types, mut to_value, mut from_value) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for variant in &data.variants {
        let ident = &variant.ident;
        let attributes = Attributes::parse(&variant.attrs, &[("name", Takes::Text)], "a variant")?;
        let name = attributes.text("name").unwrap_or(ident.unraw().to_string());
        if names.contains(&name) {
            return Err(Error::new_spanned(ident, format!("two variants are named `{name}`")));
        }
        let members = Members::parse(&variant.fields, Owner::Variant)?;
        checks.extend(members.checks());
        let (own_types, pattern, fields) =
            (members.types(), members.pattern(), members.fields_from_record(Owner::Variant));
        let data = if members.sent.is_empty() { quote!(::statecast::Value::Nil) } else { members.record() };
        let known_as = quote!(::statecast::Name::from_static(#name));
        types.push(quote!((#known_as, ::statecast::Type::Struct(#own_types))));
        to_value.push(
            quote!(Self::#ident #pattern => ::statecast::Value::Variant(#known_as, ::std::boxed::Box::new(#data))),
        );
        from_value.push(quote!(#name => ::core::option::Option::Some(Self::#ident #fields)));
        names.push(name);
    }
    Ok(methods(
        &quote!(::statecast::Type::Enum(::std::vec![#(#types),*])),
        &quote!(#(#to_value,)*),
        &quote! {
            let ::statecast::Value::Variant(name, value) = value else { return ::core::option::Option::None };
            match name.as_str() { #(#from_value,)* _ => ::core::option::Option::None }
        },
    ))
}
