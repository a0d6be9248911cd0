//! Reads `#[net(..)]`.

use proc_macro2::Span;
use syn::parse::Parse;
use syn::{Attribute, Error, Expr, ExprLit, Ident, Lit, LitStr, Result, Token, Type, UnOp};

/// What a key takes after it.
#[derive(Clone, Copy)]
pub(crate) enum Takes {
    Nothing,
    Expr,
    /// An expression, or nothing.
    MaybeExpr,
    Type,
    Text,
}

enum Argument {
    Nothing,
    Expr(Expr),
    Type(Type),
    Text(LitStr),
}

pub(crate) struct Attributes(Vec<(Ident, Argument)>);

impl Attributes {
    /// `place` names what they are on, for the error about a key that is not `allowed` there.
    pub(crate) fn parse(attributes: &[Attribute], allowed: &[(&str, Takes)], place: &str) -> Result<Attributes> {
        let mut found = Attributes(Vec::new());
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("net")) {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.require_ident()?.clone();
                let Some((_, takes)) = allowed.iter().find(|entry| key == entry.0) else {
                    let keys: Vec<&str> = allowed.iter().map(|entry| entry.0).collect();
                    return Err(
                        meta.error(format!("`{key}` does not apply to {place}, which takes: {}", keys.join(", ")))
                    );
                };
                if found.span(&key.to_string()).is_some() {
                    return Err(meta.error(format!("`{key}` is given twice")));
                }
                let argument = match (takes, meta.input.peek(Token![=])) {
                    (Takes::Nothing | Takes::MaybeExpr, false) => Argument::Nothing,
                    (Takes::Nothing, true) => return Err(meta.error(format!("`{key}` takes no value"))),
                    (_, false) => return Err(meta.error(format!("`{key}` needs a value: `{key} = ..`"))),
                    (Takes::Expr | Takes::MaybeExpr, _) => Argument::Expr(meta.value()?.parse()?),
                    (Takes::Type, _) => Argument::Type(meta.value()?.parse()?),
                    (Takes::Text, _) => Argument::Text(<LitStr as Parse>::parse(meta.value()?)?),
                };
                found.0.push((key, argument));
                Ok(())
            })?;
        }
        Ok(found)
    }

    fn get(&self, key: &str) -> Option<&(Ident, Argument)> {
        self.0.iter().find(|entry| entry.0 == key)
    }

    pub(crate) fn span(&self, key: &str) -> Option<Span> {
        self.get(key).map(|entry| entry.0.span())
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn expr(&self, key: &str) -> Option<&Expr> {
        self.get(key).and_then(|entry| if let Argument::Expr(expr) = &entry.1 { Some(expr) } else { None })
    }

    pub(crate) fn ty(&self, key: &str) -> Option<&Type> {
        self.get(key).and_then(|entry| if let Argument::Type(ty) = &entry.1 { Some(ty) } else { None })
    }

    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(|entry| if let Argument::Text(text) = &entry.1 { Some(text.value()) } else { None })
    }

    /// Refuses `key` beside any of `others`.
    pub(crate) fn exclude(&self, key: &str, others: &[&str]) -> Result<()> {
        match self.span(key).zip(others.iter().find(|other| **other != key && self.has(other))) {
            Some((span, other)) => Err(Error::new(span, format!("`{key}` cannot be combined with `{other}`"))),
            None => Ok(()),
        }
    }

    /// Refuses a literal that fails `test`. Any other expression is checked when the type is registered.
    pub(crate) fn check(&self, key: &str, test: impl Fn(f64) -> bool, wanted: &str) -> Result<()> {
        match self.expr(key) {
            Some(expr) if literal(expr).is_some_and(|(number, _)| !test(number)) => {
                Err(Error::new_spanned(expr, format!("`{key}` must be {wanted}")))
            }
            _ => Ok(()),
        }
    }
}

/// A number as it is written, and whether it is written as a float.
pub(crate) fn literal(expr: &Expr) -> Option<(f64, bool)> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => Some((number.base10_parse().ok()?, false)),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => Some((number.base10_parse().ok()?, true)),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal(&unary.expr).map(|(n, float)| (-n, float)),
        _ => None,
    }
}
