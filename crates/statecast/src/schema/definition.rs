//! Components, prefabs and calls as data: what the derives make, and what scripts build at run time.

use std::time::Duration;

use super::{Interpolation, Type, Value};
use crate::base::{ClientId, Error, Name};

/// Who is sent a field. Everyone else reads its default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// Every client that sees the entity.
    #[default]
    Everyone,
    /// The client that owns the entity.
    Owner,
    /// Every client but the owner.
    AllButOwner,
    /// Everyone, but only when the entity or the component arrives.
    FirstSend,
    /// As [`FirstSend`](Self::FirstSend), and the owner also gets changes.
    FirstSendThenOwner,
    /// The clients in this group.
    Group(Name),
    /// These clients. In a schema the list is empty, and the server chooses for each entity.
    Clients(Vec<ClientId>),
    /// No client, ever.
    Server,
}

/// Whether a field is in recordings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recorded {
    /// A recording of the world has it, and so has one of a client that is sent it.
    #[default]
    Usual,
    /// No recording has it.
    Never,
    /// No client of the game is sent it. A recording of the world has it, and those who watch the replay see it.
    Only,
}

/// One field of a component.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldDef {
    /// Its name, by which programs of different ages find it.
    pub name: Name,
    /// How it is kept and sent.
    pub ty: Type,
    /// What it holds until it is set, and what a client outside its audience reads. Every client is told this.
    pub default: Value,
    /// Who is sent it.
    pub audience: Audience,
    /// A write that moves no number by this much is ignored. Zero ignores none.
    pub threshold: f64,
    /// Whether it is the entity's place, for visibility and priority by distance.
    pub is_position: bool,
    /// How clients show it between ticks.
    pub interpolation: Interpolation,
    /// Whether it is in recordings.
    pub recorded: Recorded,
}

impl FieldDef {
    /// A field for everyone, whose default is its type's [zero](Type::zero).
    pub fn new(name: impl Into<Name>, ty: Type) -> FieldDef {
        // An invalid type is refused when it is registered, and its zero might be huge.
        let default = if ty.validate().is_ok() { ty.zero() } else { Value::Nil };
        let (audience, interpolation) = (Audience::Everyone, Interpolation::None);
        let (name, recorded) = (name.into(), Recorded::Usual);
        FieldDef { name, ty, default, audience, threshold: 0.0, is_position: false, interpolation, recorded }
    }

    /// Sets its default.
    pub fn default(self, default: impl Into<Value>) -> FieldDef {
        FieldDef { default: default.into(), ..self }
    }

    /// Sets its audience.
    pub fn to(self, audience: Audience) -> FieldDef {
        FieldDef { audience, ..self }
    }

    /// Sets its change threshold.
    pub fn threshold(self, threshold: f64) -> FieldDef {
        FieldDef { threshold, ..self }
    }

    /// Makes it the entity's position. It must be an array of two or three numbers.
    pub fn position(self) -> FieldDef {
        FieldDef { is_position: true, ..self }
    }

    /// Sets how clients show it between ticks.
    pub fn interpolate(self, interpolation: Interpolation) -> FieldDef {
        FieldDef { interpolation, ..self }
    }

    /// Sets whether it is in recordings. [`Only`](Recorded::Only) also makes its audience the server.
    pub fn record(self, recorded: Recorded) -> FieldDef {
        let audience = if recorded == Recorded::Only { Audience::Server } else { self.audience };
        FieldDef { recorded, audience, ..self }
    }
}

/// A named group of fields.
///
/// ```
/// use statecast::{Audience, ComponentDef, FieldDef, Type};
///
/// let pack = ComponentDef::new("Pack")
///     .field(FieldDef::new("items", Type::Text.list()).to(Audience::Owner))
///     .field(FieldDef::new("health", Type::int(0..=100)).default(100));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComponentDef {
    /// Its name.
    pub name: Name,
    /// Its fields.
    pub fields: Vec<FieldDef>,
    /// How many times a second, at most, a change to it makes its entity due. Without one, on every tick.
    pub rate: Option<f64>,
}

impl ComponentDef {
    /// A component with no fields yet.
    pub fn new(name: impl Into<Name>) -> ComponentDef {
        ComponentDef { name: name.into(), fields: Vec::new(), rate: None }
    }

    /// Adds a field.
    pub fn field(mut self, field: FieldDef) -> ComponentDef {
        self.fields.push(field);
        self
    }

    /// Sets its send rate.
    pub fn rate(self, per_second: f64) -> ComponentDef {
        ComponentDef { rate: Some(per_second), ..self }
    }

    /// Whether clients keep its recent past, to show it a little late and smoothly: any of its fields is interpolated.
    pub fn is_interpolated(&self) -> bool {
        self.fields.iter().any(|field| field.interpolation != Interpolation::None)
    }

    /// Clients are not even told which entities have such a component.
    pub(crate) fn is_server_only(&self) -> bool {
        !self.fields.is_empty() && self.fields.iter().all(|field| field.audience == Audience::Server)
    }
}

/// A named set of components with starting values. Only differences from it are sent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PrefabDef {
    /// Its name.
    pub name: Name,
    /// Each component's name, with a record of the fields that differ from their defaults.
    pub components: Vec<(Name, Value)>,
    /// Components that came as Rust types, which are registered with the prefab.
    pub(crate) typed: Vec<Result<ComponentDef, Error>>,
}

impl PrefabDef {
    /// A prefab with no components yet.
    pub fn new(name: impl Into<Name>) -> PrefabDef {
        PrefabDef { name: name.into(), components: Vec::new(), typed: Vec::new() }
    }

    /// Adds a registered component by name, with a [record](Value::record) of starting values.
    pub fn with_values(mut self, component: impl Into<Name>, values: Value) -> PrefabDef {
        self.components.push((component.into(), values));
        self
    }
}

/// Where a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// On the server.
    Server,
    /// On the client that owns the entity, or on the server if none does.
    Owner,
    /// On the server and on every client that sees the entity.
    Viewers,
    /// On the clients that the server names.
    Clients,
}

/// A remote procedure call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CallDef {
    /// Whose it is, such as a mod's name. It may be empty.
    pub namespace: Name,
    /// Its name within the namespace.
    pub name: Name,
    /// Where it runs.
    pub route: Route,
    /// Its arguments.
    pub args: Vec<(Name, Type)>,
    /// The channel on which it is ordered, or `None` if it is unreliable.
    pub channel: Option<u8>,
    /// Whether a client may make it on an entity that it sees but does not own.
    pub is_open: bool,
    /// The type of its reply, if it expects one, and how long the caller waits.
    pub reply: Option<(Type, Duration)>,
    /// Whether a client holds it until it shows the tick on which the call was made.
    pub is_in_step: bool,
}

impl CallDef {
    /// A reliable call on channel 0, for owners only, with no arguments and no reply.
    pub fn new(namespace: impl Into<Name>, name: impl Into<Name>, route: Route) -> CallDef {
        let (namespace, name) = (namespace.into(), name.into());
        CallDef {
            namespace,
            name,
            route,
            args: Vec::new(),
            channel: Some(0),
            is_open: false,
            reply: None,
            is_in_step: false,
        }
    }

    /// Adds an argument.
    pub fn arg(mut self, name: impl Into<Name>, ty: Type) -> CallDef {
        self.args.push((name.into(), ty));
        self
    }

    /// Orders it on another channel, below [`CALL_CHANNELS`](crate::limits::CALL_CHANNELS).
    pub fn channel(self, channel: u8) -> CallDef {
        CallDef { channel: Some(channel), ..self }
    }

    /// Sends it once, in no order, and never says whether it arrived.
    pub fn unreliable(self) -> CallDef {
        CallDef { channel: None, ..self }
    }

    /// Lets any client that sees an entity make this call on it.
    pub fn open(self) -> CallDef {
        CallDef { is_open: true, ..self }
    }

    /// Makes a client hold it, and the calls behind it on its channel, until it shows the tick on which it was made.
    pub fn in_step(self) -> CallDef {
        CallDef { is_in_step: true, ..self }
    }

    /// Makes it expect a reply within `timeout`.
    pub fn reply(self, ty: Type, timeout: Duration) -> CallDef {
        CallDef { reply: Some((ty, timeout)), ..self }
    }

    /// `namespace.name`, or the name alone.
    pub fn title(&self) -> Name {
        CallDef::title_of(&self.namespace, &self.name)
    }

    pub(crate) fn title_of(namespace: &Name, name: &Name) -> Name {
        if namespace.is_empty() { name.clone() } else { format!("{namespace}.{name}").into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Definition {
    Component(ComponentDef),
    Prefab(PrefabDef),
    Call(CallDef),
}
