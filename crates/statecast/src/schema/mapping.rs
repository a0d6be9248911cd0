//! Mapping between a program's own types and the server's, by name.

use super::{Type, Value};
use crate::base::{Error, ErrorKind};

impl Type {
    /// Whether values of this type can be read as `reader`. Sizes and ranges may differ, and so may the sets of members
    /// and variants: a value that then does not fit is refused when it is read.
    pub(crate) fn maps_to(&self, reader: &Type) -> Result<(), Error> {
        match (self, reader) {
            (_, Type::Dynamic) | (Type::Int { .. }, Type::Int { .. }) => Ok(()),
            (Type::Int { .. } | Type::Float(_) | Type::Angle { .. }, Type::Float(_) | Type::Angle { .. }) => Ok(()),
            (Type::Quaternion { .. }, _) => Type::stepped(1.0).array(4).maps_to(reader),
            (_, Type::Quaternion { .. }) => self.maps_to(&Type::stepped(1.0).array(4)),
            (Type::Array(item, len), Type::Array(other, other_len)) if len == other_len => item.maps_to(other),
            (Type::Option(item), Type::Option(other)) => item.maps_to(other),
            (_, Type::Option(other)) => self.maps_to(other),
            (Type::List(item) | Type::Set(item) | Type::Array(item, _), Type::List(other)) => item.maps_to(other),
            (Type::Set(item), Type::Set(other)) => item.maps_to(other),
            (Type::Map(key, item), Type::Map(other_key, other)) => key.maps_to(other_key).and(item.maps_to(other)),
            (Type::Struct(parts), Type::Struct(others)) | (Type::Enum(parts), Type::Enum(others)) => {
                others.iter().try_for_each(|(name, other)| match parts.iter().find(|part| part.0 == *name) {
                    Some((_, part)) => part.maps_to(other).map_err(|error| error.about(name)),
                    None => Ok(()),
                })
            }
            _ if self == reader => Ok(()),
            _ => Err(Error::new(ErrorKind::WrongType, format_args!("the server has {self}, which is not {reader}"))),
        }
    }

    /// Drops the members that this type lacks, so that a newer program can write to an older server.
    pub(crate) fn trim(&self, value: &mut Value) {
        match (self, value) {
            (Type::Option(item), value) => item.trim(value),
            (Type::Array(item, _) | Type::List(item) | Type::Set(item), Value::List(items)) => {
                items.iter_mut().for_each(|value| item.trim(value));
            }
            (Type::Map(_, item), Value::Map(pairs)) => pairs.iter_mut().for_each(|pair| item.trim(&mut pair.1)),
            (Type::Struct(members), Value::Record(given)) => given.retain_mut(|(name, value)| {
                members.iter().find(|member| member.0 == *name).map(|member| member.1.trim(value)).is_some()
            }),
            (Type::Enum(variants), Value::Variant(name, data)) => {
                variants.iter().filter(|variant| variant.0 == *name).for_each(|variant| variant.1.trim(data));
            }
            _ => {}
        }
    }
}
