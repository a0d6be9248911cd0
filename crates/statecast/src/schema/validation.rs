//! What makes one definition of a field or a call valid, whatever else the schema has.

use super::{Audience, CallDef, ComponentId, FieldDef, FieldInfo, Layout, Recorded, Route, Type, check_name};
use crate::base::limits::CALL_CHANNELS;
use crate::base::{Error, ErrorKind};

pub(super) fn invalid(text: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, text)
}

/// Also rounds the default, so that it is exactly what is read.
pub(super) fn check_field(def: &mut FieldDef, component: ComponentId) -> Result<FieldInfo, Error> {
    def.ty.validate()?;
    let layout = def.ty.layout();
    let is_number = |ty: &Type| matches!(ty, Type::Int { .. } | Type::Float(_) | Type::Angle { .. });
    let numeric = matches!(layout, Layout::Lanes(_)) && is_number(def.ty.scalar());
    if def.threshold != 0.0 && !(numeric && def.threshold > 0.0 && def.threshold.is_finite()) {
        return Err(invalid("a threshold must be a number above zero, on a number or a short array of them"));
    }
    if def.is_position && !matches!(&def.ty, Type::Array(item, 2 | 3) if is_number(item)) {
        return Err(invalid("a position must be an array of two or three numbers"));
    }
    def.interpolation.check(&def.ty)?;
    if def.ty == Type::Trigger && def.default != def.ty.zero() {
        return Err(invalid("a trigger has no default"));
    }
    if def.recorded == Recorded::Only && def.audience != Audience::Server {
        return Err(invalid("a field that is only recorded is sent to no client, so it takes no audience"));
    }
    match &def.audience {
        Audience::Group(name) => check_name(name)?,
        Audience::Clients(clients) if !clients.is_empty() => {
            return Err(invalid("a schema cannot name clients; choose them with `Server::set_audience`"));
        }
        _ => {}
    }
    let default = def.ty.store(&layout, &def.default).map_err(|error| error.about("its default"))?;
    def.default = def.ty.load(&default);
    let mut named = Vec::new();
    def.default.references(&mut named);
    if !named.is_empty() {
        return Err(invalid("a default cannot name an entity"));
    }
    let has_references = def.ty.contains(|ty| matches!(ty, Type::Entity | Type::Dynamic));
    Ok(FieldInfo { def: def.clone(), component, layout, default, has_references })
}

pub(super) fn check_call(def: &CallDef, args: &Type) -> Result<(), Error> {
    check_name(&def.name)?;
    if !def.namespace.is_empty() {
        check_name(&def.namespace)?;
    }
    args.validate()?;
    if def.channel.is_some_and(|channel| channel >= CALL_CHANNELS) {
        return Err(invalid(format_args!("channels are numbered below {CALL_CHANNELS}")));
    }
    if def.is_in_step && def.route == Route::Server {
        return Err(invalid("only a call to clients can be in step: the server shows nothing"));
    }
    match &def.reply {
        Some(_) if def.channel.is_none() => Err(invalid("an unreliable call cannot expect a reply")),
        Some((_, timeout)) if timeout.as_millis() == 0 || timeout.as_millis() > u32::MAX.into() => {
            Err(invalid("a timeout must be between a millisecond and 49 days"))
        }
        Some((ty, _)) => ty.validate().map_err(|error| error.about("its reply")),
        None => Ok(()),
    }
}
