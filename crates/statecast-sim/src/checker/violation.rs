use std::fmt;

use statecast::{ClientId, EntityId, Tick};

/// One of the contract's promises. It is displayed by its ID, such as `C2 Never torn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// C1: once writes stop and packets flow, each client holds exactly what it may see.
    Converges,
    /// C2: an entity's fields are those of one server tick, which never goes back.
    NeverTorn,
    /// C3: nothing is sent to a client outside its audience.
    NeverLeaks,
    /// C4: an entity appears, changes and disappears in turn, and its events tell the whole story.
    WholeLives,
    /// C5: ids are never reused, references resolve, and a child is here only with its parent.
    TrueReferences,
    /// C6: a reliable call runs once, in order and after its state, or its sender is told.
    Calls,
    /// C7: one client at most writes an entity, and nothing that it sends counts until the server accepts it.
    OneWriter,
    /// C8: a client that comes late ends in the state of one that was there all along.
    CatchesUp,
    /// C9: traffic stays within the budget.
    Bounded,
    /// C10: a host's own player is a client like any other, with no network in its way.
    OneCodePath,
    /// C11: the same calls, times and seed give the same bytes.
    Repeatable,
    /// What the API documents: a valid write is stored as written, a connection lasts, and nothing panics.
    Api,
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Promise::Converges => "C1 Converges",
            Promise::NeverTorn => "C2 Never torn",
            Promise::NeverLeaks => "C3 Never leaks",
            Promise::WholeLives => "C4 Whole lives",
            Promise::TrueReferences => "C5 True references",
            Promise::Calls => "C6 Calls",
            Promise::OneWriter => "C7 One writer",
            Promise::CatchesUp => "C8 One way to catch up",
            Promise::Bounded => "C9 Bounded",
            Promise::OneCodePath => "C10 One code path",
            Promise::Repeatable => "C11 Repeatable",
            Promise::Api => "API",
        })
    }
}

/// A broken promise, and where it broke.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// Which promise.
    pub promise: Promise,
    /// The client that it was broken to.
    pub client: Option<ClientId>,
    /// The entity that is wrong.
    pub entity: Option<EntityId>,
    /// The field that is wrong, as `Component.field`.
    pub field: Option<String>,
    /// The tick that the client was compared with, or else the server's last.
    pub tick: Option<Tick>,
    /// What was found, and what was expected.
    pub text: String,
}

/// `Ok` if nothing is broken.
pub(crate) type Verdict = Result<(), Violation>;

impl Violation {
    /// A violation that names no client, entity, field or tick yet.
    pub fn new(promise: Promise, text: impl fmt::Display) -> Violation {
        Violation { promise, client: None, entity: None, field: None, tick: None, text: text.to_string() }
    }

    pub(crate) fn client(self, client: ClientId) -> Violation {
        Violation { client: Some(client), ..self }
    }

    pub(crate) fn entity(self, entity: EntityId) -> Violation {
        Violation { entity: Some(entity), ..self }
    }

    pub(crate) fn field(self, field: String) -> Violation {
        Violation { field: Some(field), ..self }
    }

    /// Sets the tick, unless a more exact one is set.
    pub(crate) fn at(self, tick: Tick) -> Violation {
        Violation { tick: self.tick.or(Some(tick)), ..self }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.promise)?;
        self.client.iter().try_for_each(|client| write!(f, ", client {client}"))?;
        self.entity.iter().try_for_each(|entity| write!(f, ", entity {entity}"))?;
        self.field.iter().try_for_each(|field| write!(f, ", field `{field}`"))?;
        self.tick.iter().try_for_each(|tick| write!(f, ", tick {tick}"))?;
        write!(f, ": {}", self.text)
    }
}

impl std::error::Error for Violation {}

/// Returns a violation of `$promise` unless `$holds`.
macro_rules! require {
    ($holds:expr, $promise:ident, $($text:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Violation::new($crate::Promise::$promise, format_args!($($text)+)));
        }
    }};
}
pub(crate) use require;

/// A value for a message, cut short if it is long.
pub(crate) fn brief(value: &impl fmt::Debug) -> String {
    const LONGEST: usize = 300;
    let text = format!("{value:?}");
    match text.len() {
        ..=LONGEST => text,
        len => format!("{}… ({len} bytes in all)", &text[..text.floor_char_boundary(LONGEST)]),
    }
}
