//! The fields of a struct or a variant, with their attributes checked, and the code that they share between derives.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, Field, Fields, Ident, RangeLimits, Result, Type, Visibility};

use crate::attributes::{Attributes, Takes, literal};
use crate::interpolation::Mode;

const ANYWHERE: [(&str, Takes); 13] = [
    ("range", Takes::Expr),
    ("bits", Takes::Expr),
    ("precision", Takes::Expr),
    ("half", Takes::Nothing),
    ("angle", Takes::Nothing),
    ("quaternion", Takes::Nothing),
    ("via", Takes::Type),
    ("from", Takes::Expr),
    ("into", Takes::Expr),
    ("codec", Takes::Type),
    ("serde", Takes::Nothing),
    ("name", Takes::Text),
    ("skip", Takes::Nothing),
];
pub(crate) const COMPONENT_ONLY: [(&str, Takes); 5] = [
    ("to", Takes::Expr),
    ("threshold", Takes::Expr),
    ("position", Takes::Nothing),
    ("interpolate", Takes::MaybeExpr),
    ("record", Takes::Expr),
];
const OF_NUMBERS: [&str; 8] = ["range", "bits", "precision", "half", "angle", "quaternion", "threshold", "position"];

/// What the fields belong to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Struct,
    Variant,
    Call,
}

pub(crate) struct Member {
    pub(crate) attributes: Attributes,
    /// Its name in the schema, its name in Rust, and the variable that a pattern binds it to.
    pub(crate) name: String,
    pub(crate) path: syn::Member,
    pub(crate) binding: Ident,
    pub(crate) visibility: Visibility,
    pub(crate) ty: Type,
    /// An expression for its `Hints`, and constant statements that fail to compile if those do not suit its type.
    pub(crate) hints: TokenStream,
    checks: TokenStream,
}

impl Member {
    fn parse(index: usize, field: &Field, owner: Owner) -> Result<Member> {
        let attributes = match owner {
            Owner::Struct => Attributes::parse(&field.attrs, &[&ANYWHERE[..], &COMPONENT_ONLY].concat(), "a field")?,
            Owner::Variant => Attributes::parse(&field.attrs, &ANYWHERE, "a variant's field")?,
            Owner::Call => Attributes::parse(&field.attrs, &ANYWHERE, "a call's argument")?,
        };
        check_combination(&attributes)?;
        let own_name = field.ident.as_ref().map_or(index.to_string(), |ident| ident.unraw().to_string());
        let mut member = Member {
            name: attributes.text("name").unwrap_or(own_name),
            attributes,
            path: field.ident.clone().map_or(index.into(), syn::Member::Named),
            binding: format_ident!("__member_{index}"),
            visibility: field.vis.clone(),
            ty: field.ty.clone(),
            hints: TokenStream::new(),
            checks: TokenStream::new(),
        };
        (member.hints, member.checks) = member.hints()?;
        Ok(member)
    }

    pub(crate) fn is_coded(&self) -> bool {
        self.attributes.has("codec") || self.attributes.has("serde")
    }

    /// The type that is sent.
    pub(crate) fn wire(&self) -> TokenStream {
        let ty = &self.ty;
        match (self.attributes.ty("via"), self.attributes.ty("codec"), self.attributes.span("serde")) {
            (Some(via), ..) => via.to_token_stream(),
            (_, Some(codec), _) => quote_spanned!(codec.span()=> ::statecast::Coded<#codec>),
            (.., Some(span)) => quote_spanned!(span=> ::statecast::Coded<::statecast::Serde<#ty>>),
            _ => ty.to_token_stream(),
        }
    }

    /// A reference to what is sent, from one to the field. It may use `?`.
    pub(crate) fn to_wire(&self, field: &TokenStream) -> TokenStream {
        let (wire, ty, span) = (self.wire(), &self.ty, self.ty.span());
        if self.is_coded() {
            quote_spanned!(span=> &<#wire>::new(#field)?)
        } else if let Some(into) = self.attributes.expr("into") {
            quote_spanned!(into.span()=> &::core::convert::identity::<fn(&#ty) -> #wire>(#into)(#field))
        } else if self.attributes.has("from") {
            quote_spanned!(span=> &::core::convert::Into::<#wire>::into(::core::clone::Clone::clone(#field)))
        } else if self.attributes.has("via") {
            quote_spanned!(span=> &<#ty as ::statecast::__derive::Via<#wire, _>>::to_sent(#field))
        } else {
            field.clone()
        }
    }

    /// A function from what is sent to an `Option` of the field.
    pub(crate) fn converter(&self) -> TokenStream {
        let (wire, ty) = (self.wire(), &self.ty);
        if self.is_coded() {
            quote_spanned!(ty.span()=> |coded: #wire| coded.get())
        } else if let Some(from) = self.attributes.expr("from") {
            quote_spanned!(from.span()=> |sent: #wire| ::core::option::Option::Some(::core::convert::identity::<fn(#wire) -> #ty>(#from)(sent)))
        } else if self.attributes.has("into") {
            quote_spanned!(ty.span()=> |sent: #wire| ::core::option::Option::Some(::core::convert::Into::<#ty>::into(sent)))
        } else if self.attributes.has("via") {
            quote_spanned!(ty.span()=> |sent: #wire| ::core::option::Option::Some(<#ty as ::statecast::__derive::Via<#wire, _>>::from_sent(sent)))
        } else {
            quote!(::core::option::Option::Some)
        }
    }

    pub(crate) fn wire_type(&self) -> TokenStream {
        let (wire, hints) = (self.wire(), &self.hints);
        quote_spanned!(self.ty.span()=> <#wire as ::statecast::Replicate>::wire_type(&#hints))
    }

    /// A `Result` of its value, from a reference to the field.
    pub(crate) fn value(&self, field: &TokenStream) -> TokenStream {
        let (wire, sent) = (self.wire(), self.to_wire(field));
        quote_spanned!(self.ty.span()=> <#wire as ::statecast::Replicate>::to_value(#sent))
    }

    fn hints(&self) -> Result<(TokenStream, TokenStream)> {
        let attributes = &self.attributes;
        let range = attributes.expr("range").map(bounds).transpose()?;
        let is_float_bound = |bound: &Expr| literal(bound).is_some_and(|(_, float)| float);
        let has_float_range = range.is_some_and(|(min, max)| is_float_bound(min) || is_float_bound(max));
        let is_stepped = attributes.has("precision") || attributes.has("bits");
        if let Some(span) = attributes.span("range").filter(|_| has_float_range && !is_stepped) {
            return Err(Error::new(span, "a float's `range` needs a `precision` or `bits`"));
        }
        let floats =
            ["precision", "half", "angle"].iter().any(|key| attributes.has(key)) || range.is_some() && is_stepped;
        let class = match () {
            () if attributes.has("quaternion") => Some("Rotations"),
            () if floats => Some("Floats"),
            () => (range.is_some() || attributes.has("bits")).then_some("Integers"),
        };
        let others =
            [("threshold", "Numbers"), ("position", "Position")].into_iter().filter(|entry| attributes.has(entry.0));
        let others = others.map(|entry| entry.1).chain(Mode::parse(attributes)?.class());
        let (wire, span) = (self.wire(), self.ty.span());
        let checks = class.into_iter().filter(|class| *class != "Integers").chain(others).map(|class| {
            let class = Ident::new(class, span);
            quote_spanned!(span=> { const fn check<T: ::statecast::__derive::#class>() {} check::<#wire>(); })
        });
        let whole = |number: &Expr| match literal(number) {
            // Without a type, a literal is an `i32`, and a large one would not compile.
            Some((_, false)) if !number.to_token_stream().to_string().contains(['u', 'i']) => {
                quote!(::core::convert::identity::<i128>(#number))
            }
            _ => quote!(((#number) as i128)),
        };
        let int_range = range.map(|(min, max)| (whole(min), whole(max)));
        let fits = match (&int_range, attributes.expr("bits")) {
            (Some((min, max)), _) => quote_spanned!(span=> #min >= least && #max <= greatest),
            (None, bits) => quote_spanned!(span=> (greatest - least + 1).ilog2() as u8 >= #bits),
        };
        let fits = (class == Some("Integers")).then(|| {
            quote_spanned!(span=> {
                let (least, greatest) = <#wire as ::statecast::__derive::Integers>::BOUNDS;
                ::core::assert!(#fits, "the range or the bits are more than this field's type holds");
            };)
        });
        let mut settings = Vec::new();
        settings.extend(range.map(|(min, max)| match floats {
            true => quote!(float_range = ::core::option::Option::Some(((#min) as f64, (#max) as f64))),
            false => {
                let (min, max) = (whole(min), whole(max));
                quote!(int_range = ::core::option::Option::Some((#min, #max)))
            }
        }));
        settings.extend(
            attributes.expr("precision").map(|step| quote!(precision = ::core::option::Option::Some((#step) as f64))),
        );
        settings.extend(attributes.expr("bits").map(|bits| quote!(bits = ::core::option::Option::Some(#bits))));
        let flags = ["half", "angle", "quaternion"].into_iter().filter(|flag| attributes.has(flag));
        settings.extend(flags.map(|flag| Ident::new(flag, Span::call_site())).map(|flag| quote!(#flag = true)));
        let hints = quote!({
            #[allow(unused_mut)]
            let mut hints = <::statecast::Hints as ::core::default::Default>::default();
            #(hints.#settings;)*
            hints
        });
        Ok((hints, quote!(#(#checks)* #fits)))
    }
}

fn check_combination(attributes: &Attributes) -> Result<()> {
    let keys: Vec<&str> = ANYWHERE.iter().chain(&COMPONENT_ONLY).map(|entry| entry.0).collect();
    attributes.exclude("skip", &keys)?;
    if let Some(span) = attributes.span("from").or(attributes.span("into")).filter(|_| !attributes.has("via")) {
        return Err(Error::new(span, "this needs `via = Type`, which names the type that is sent"));
    }
    attributes.exclude("codec", &[&OF_NUMBERS[..], &["via", "serde"]].concat())?;
    attributes.exclude("serde", &[&OF_NUMBERS[..], &["via"]].concat())?;
    attributes.exclude("half", &["range", "bits", "precision", "angle", "quaternion"])?;
    attributes.exclude("angle", &["range", "precision", "quaternion", "position"])?;
    attributes.exclude("quaternion", &["range", "precision", "threshold", "position"])?;
    attributes.exclude("precision", &["bits"])?;
    attributes.check("precision", |step| step > 0.0, "above zero")?;
    attributes.check("threshold", |threshold| threshold > 0.0, "above zero")?;
    let (least, most) = match () {
        () if attributes.has("angle") => (1, 24),
        () if attributes.has("quaternion") => (4, 20),
        () if attributes.has("range") => (1, 32),
        () => (1, 64),
    };
    attributes.check(
        "bits",
        |bits| (least.into()..=most.into()).contains(&bits),
        &format!("from {least} to {most} here"),
    )
}

fn bounds(range: &Expr) -> Result<(&Expr, &Expr)> {
    let bounds = match range {
        Expr::Range(range) if matches!(range.limits, RangeLimits::Closed(_)) => {
            range.start.as_deref().zip(range.end.as_deref())
        }
        _ => None,
    };
    let (min, max) =
        bounds.ok_or_else(|| Error::new_spanned(range, "write a range with both ends, as in `0..=100`"))?;
    if literal(min).zip(literal(max)).is_some_and(|(min, max)| min.0 > max.0) {
        return Err(Error::new_spanned(range, "this range is empty"));
    }
    Ok((min, max))
}

pub(crate) struct Members {
    pub(crate) sent: Vec<Member>,
    pub(crate) skipped: Vec<Member>,
}

impl Members {
    pub(crate) fn parse(fields: &Fields, owner: Owner) -> Result<Members> {
        let all = fields.iter().enumerate().map(|(index, field)| Member::parse(index, field, owner));
        let (skipped, sent): (Vec<_>, Vec<_>) =
            all.collect::<Result<Vec<_>>>()?.into_iter().partition(|member| member.attributes.has("skip"));
        for (index, member) in sent.iter().enumerate() {
            if sent[..index].iter().any(|earlier| earlier.name == member.name) {
                let span = member.attributes.span("name").unwrap_or(member.path.span());
                return Err(Error::new(span, format!("two fields are named `{}`", member.name)));
            }
        }
        Ok(Members { sent, skipped })
    }

    pub(crate) fn checks(&self) -> TokenStream {
        self.sent.iter().map(|member| member.checks.clone()).collect()
    }

    /// A `Vec` of names and types.
    pub(crate) fn types(&self) -> TokenStream {
        let (names, types) = (self.sent.iter().map(|member| &member.name), self.sent.iter().map(Member::wire_type));
        quote!(::std::vec![#((::statecast::Name::from_static(#names), #types)),*])
    }

    /// What follows a type's or a variant's name in a pattern that binds the members.
    pub(crate) fn pattern(&self) -> TokenStream {
        let (paths, bindings) =
            (self.sent.iter().map(|member| &member.path), self.sent.iter().map(|member| &member.binding));
        quote!({ #(#paths: #bindings,)* .. })
    }

    /// A record of the members that `pattern` bound. It may use `?`.
    pub(crate) fn record(&self) -> TokenStream {
        let names = self.sent.iter().map(|member| &member.name);
        let values = self.sent.iter().map(|member| member.value(&member.binding.to_token_stream()));
        quote!(::statecast::Value::Record(::std::vec![#(::statecast::__derive::named(#names, || #values)?),*]))
    }

    /// What follows a type's or a variant's name in building it from the record `value`. It may use `?`.
    pub(crate) fn fields_from_record(&self, owner: Owner) -> TokenStream {
        let default = |path: &syn::Member| match owner {
            Owner::Variant => quote!(::core::option::Option::None),
            Owner::Struct | Owner::Call => quote!({
                #[allow(unused_imports)]
                use ::statecast::__derive::{DefaultOf as _, NoDefault as _};
                (&::statecast::__derive::Probe::<Self>::NEW).default_value().map(|default: Self| default.#path)
            }),
        };
        let sent = self.sent.iter().map(|member| {
            let Member { path, name, hints, .. } = member;
            let (wire, convert, default) = (member.wire(), member.converter(), default(path));
            // With the derive's own span, so that it is found where a macro holds the derive.
            let value = quote!(value);
            quote_spanned!(member.ty.span()=> #path: ::statecast::__derive::member::<#wire, _>(#value, #name, &#hints, #convert, || #default)?)
        });
        let skipped = self.skipped.iter().map(|Member { path, ty, .. }| {
            let default = default(path);
            quote_spanned!(ty.span()=> #path: ::core::option::Option::<#ty>::or_else(#default, || {
                #[allow(unused_imports)]
                use ::statecast::__derive::{DefaultOf as _, NoDefault as _};
                (&::statecast::__derive::Probe::<#ty>::NEW).default_value()
            })?)
        });
        quote!({ #(#sent,)* #(#skipped,)* })
    }
}
