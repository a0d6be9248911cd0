//! A field's `interpolate`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Expr, Result};

use crate::attributes::Attributes;

pub(crate) enum Mode<'a> {
    /// Whichever suits the type.
    Natural,
    /// A variant of `Interpolation`.
    Named(&'static str),
    /// The game's own function.
    With(&'a Expr),
}

impl Mode<'_> {
    pub(crate) fn parse(attributes: &Attributes) -> Result<Mode<'_>> {
        let Some(expr) = attributes.expr("interpolate") else {
            return Ok(if attributes.has("interpolate") { Mode::Natural } else { Mode::Named("None") });
        };
        let is = |expr: &Expr, word: &str| expr.to_token_stream().to_string() == word;
        let named =
            ["None", "Step", "Linear", "Angle", "Slerp"].into_iter().find(|name| is(expr, &name.to_lowercase()));
        match (expr, named) {
            (_, Some(name)) => Ok(Mode::Named(name)),
            (Expr::Call(call), _) if is(&call.func, "with") && call.args.len() == 1 => Ok(Mode::With(&call.args[0])),
            _ => Err(Error::new_spanned(
                expr,
                "an interpolation is one of: none, step, linear, angle, slerp, with(function)",
            )),
        }
    }

    /// The trait that the field's type must have.
    pub(crate) fn class(&self) -> Option<&'static str> {
        match self {
            Mode::Named("Angle") => Some("Floats"),
            Mode::Named("Slerp") => Some("Rotations"),
            _ => None,
        }
    }

    /// What follows a `FieldDef` of the wire type `ty`.
    pub(crate) fn setting(&self, ty: &TokenStream) -> Option<TokenStream> {
        let mode = match self {
            Mode::Named("None") => return None,
            Mode::Natural => quote!(of(&#ty)),
            Mode::Named(name) => Ident::new(name, Span::call_site()).to_token_stream(),
            Mode::With(_) => quote!(Custom),
        };
        Some(quote!(.interpolate(::statecast::Interpolation::#mode)))
    }
}
