//! The difference between two states of a world.

use super::Links;
use crate::base::{EntityId, Error, ErrorKind, Name, Tick};
use crate::schema::{
    CallDef, CallIndex, ComponentId, Definition, FieldDef, FieldId, Layout, PrefabDef, PrefabId, Schema, Stored, Type,
    Value, list_key,
};
use crate::store::Edit;
use crate::world::Departure;

/// One tick's difference: what takes a [`Snapshot`](crate::Snapshot) from one state to the next, and the triggers,
/// forced changes and calls on the way.
///
/// A [capture](crate::Server::capture) makes them. They use the numbers of the schema that the earlier ones built up, so
/// apply them all, in order, and then read values from the snapshot.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub(crate) tick: Tick,
    /// What the schema had before `definitions`.
    pub(crate) known: Known,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) level: Option<(u64, Name)>,
    /// Sorted by id, one to an entity.
    pub(crate) patches: Vec<Patch>,
    pub(crate) signals: Vec<Signal>,
    pub(crate) calls: Vec<Called>,
    /// Sorted by id. They leave last, so a call can be made on one.
    pub(crate) left: Vec<(EntityId, Departure)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub(crate) id: EntityId,
    /// If it enters, its prefab. That only names it: `ops` give all its values.
    pub(crate) birth: Option<Option<PrefabId>>,
    pub(crate) links: Option<Links>,
    /// Sorted by field, one to a field.
    pub(crate) ops: Vec<(FieldId, Op)>,
}

/// What happens to a field. Setting a presence adds the component, and unsetting it removes it.
#[derive(Clone, Debug)]
pub(crate) enum Op {
    Set(Stored),
    /// The value is no longer known.
    Unset,
    /// Edits of a collection, sorted by key.
    Edit(Vec<Edit>),
}

/// A trigger's firings, or with none, a forced change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signal {
    pub(crate) entity: EntityId,
    pub(crate) field: FieldId,
    pub(crate) times: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Called {
    pub(crate) index: CallIndex,
    pub(crate) entity: Option<EntityId>,
    pub(crate) args: Vec<u8>,
    pub(crate) is_private: bool,
}

/// One part of [`Changes`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Delta<'a> {
    /// The server changed level.
    #[non_exhaustive]
    Level { name: &'a str },
    /// An entity was spawned or came into view. Its links, components and fields follow.
    #[non_exhaustive]
    Appeared { entity: EntityId },
    /// An entity's parent, owner, pawn or authority changed.
    #[non_exhaustive]
    Linked { entity: EntityId },
    /// An entity has a component. Its fields follow.
    #[non_exhaustive]
    Added { entity: EntityId, component: ComponentId },
    /// An entity does not have a component.
    #[non_exhaustive]
    Removed { entity: EntityId, component: ComponentId },
    /// A field was written.
    #[non_exhaustive]
    Changed { entity: EntityId, field: FieldId },
    /// A field is no longer captured: the client is not sent it.
    #[non_exhaustive]
    Withheld { entity: EntityId, field: FieldId },
    /// A change was forced, which is also how a teleport shows.
    #[non_exhaustive]
    Forced { entity: EntityId, field: FieldId },
    /// A trigger was fired that many times.
    #[non_exhaustive]
    Triggered { entity: EntityId, field: FieldId, times: u32 },
    /// The server made a call to clients. In a capture of the world, it is private unless it was for all of them or for
    /// an entity's viewers.
    #[non_exhaustive]
    Called { call: &'a CallDef, entity: Option<EntityId>, args: Value, is_private: bool },
    /// An entity is gone.
    #[non_exhaustive]
    Disappeared { entity: EntityId, reason: Departure },
}

impl Changes {
    /// The tick that they lead to.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Whether nothing happened.
    pub fn is_empty(&self) -> bool {
        let lists = [self.definitions.len(), self.patches.len(), self.signals.len(), self.calls.len(), self.left.len()];
        lists == [0; 5] && self.level.is_none()
    }

    /// Drops the calls that `keep` does not pass. `schema` is that of a snapshot to which they have been applied.
    #[doc(hidden)]
    pub fn retain_calls(&mut self, schema: &Schema, mut keep: impl FnMut(&CallDef) -> bool) {
        self.calls.retain(|call| schema.call(call.index).is_some_and(|info| keep(&info.def)));
    }

    /// Their parts, in the order in which they apply. `schema` is that of a snapshot to which they have been applied.
    pub fn iter<'a>(&'a self, schema: &'a Schema) -> impl Iterator<Item = Delta<'a>> {
        let patches = self.patches.iter().flat_map(move |patch| {
            let entity = patch.id;
            let ops = patch.ops.iter().filter_map(move |&(field, ref op)| {
                let component = schema.field(field).filter(|found| !Schema::is_built_in(found.0))?.0;
                Some(match (op, schema.is_presence(field)) {
                    (Op::Unset, true) => Delta::Removed { entity, component },
                    (_, true) => Delta::Added { entity, component },
                    (Op::Unset, false) => Delta::Withheld { entity, field },
                    (_, false) => Delta::Changed { entity, field },
                })
            });
            let entered = patch.birth.map(|_| Delta::Appeared { entity });
            entered.into_iter().chain(patch.links.map(|_| Delta::Linked { entity })).chain(ops)
        });
        let signals = self.signals.iter().map(|&Signal { entity, field, times }| match times {
            0 => Delta::Forced { entity, field },
            _ => Delta::Triggered { entity, field, times },
        });
        let calls = self.calls.iter().filter_map(|&Called { index, entity, ref args, is_private }| {
            let info = schema.call(index)?;
            Some(Delta::Called { call: &info.def, entity, args: info.args.load_bytes(args), is_private })
        });
        let left = self.left.iter().map(|&(entity, reason)| Delta::Disappeared { entity, reason });
        self.level
            .iter()
            .map(|level| Delta::Level { name: &level.1 })
            .chain(patches)
            .chain(signals)
            .chain(calls)
            .chain(left)
    }

    /// Refuses numbers and values that are not of this schema, so that what follows can rely on them.
    pub(crate) fn check(&self, schema: &Schema) -> Result<(), Error> {
        let is_signal = |signal: &Signal| {
            schema.field(signal.field).is_some_and(|(component, def)| {
                let is_own = !Schema::is_built_in(component) && !schema.is_presence(signal.field);
                is_own && (def.ty == Type::Trigger) == (signal.times > 0) && signal.times <= Type::UNTOLD / 2
            })
        };
        let has_calls = self.calls.iter().all(|call| schema.call(call.index).is_some());
        if has_calls && self.patches.iter().all(|patch| patch.fits(schema)) && self.signals.iter().all(is_signal) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Invalid, UNFIT))
    }
}

pub(super) const UNFIT: &str = "the changes do not fit the schema; they are of another world";

impl Patch {
    pub(super) fn fits(&self, schema: &Schema) -> bool {
        self.birth.flatten().is_none_or(|prefab| schema.prefab(prefab).is_some())
            && self.ops.iter().all(|(field, op)| op.fits(schema, *field))
    }
}

impl Op {
    fn fits(&self, schema: &Schema, field: FieldId) -> bool {
        let Some(info) = schema.fields.get(field.0 as usize) else { return false };
        let is_key = |key: &[u8]| !matches!(info.def.ty, Type::List(_)) || is_place(key);
        match (self, &info.layout) {
            (Op::Unset, _) => true,
            _ if info.def.ty == Type::Trigger => false,
            (Op::Set(value), _) if schema.is_presence(field) => *value == Stored::present(),
            (Op::Set(Stored::Lanes(lanes)), Layout::Lanes(widths)) => {
                lanes.len() == widths.len()
                    && lanes.iter().zip(widths).all(|(lane, bits)| u64::from(*lane) >> bits == 0)
            }
            (Op::Set(Stored::Blob(_)), Layout::Blob) => true,
            (Op::Set(Stored::Items(items)), Layout::Items) => items.iter().all(|item| is_key(&item.0)),
            (Op::Edit(edits), Layout::Items) => edits.iter().all(|edit| is_key(&edit.0)),
            _ => false,
        }
    }
}

fn is_place(key: &[u8]) -> bool {
    (4..=list_key::LONGEST).contains(&key.len()) && list_key::split(key).1.last() != Some(&0)
}

/// How many of a game's components, prefabs and calls a schema has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Known {
    pub(crate) components: usize,
    pub(crate) prefabs: usize,
    pub(crate) calls: usize,
}

impl Known {
    pub(crate) fn of(schema: &Schema) -> Known {
        let components = schema.components.len() - Schema::BUILT_IN as usize;
        Known { components, prefabs: schema.prefabs.len(), calls: schema.calls.len() }
    }

    /// The schema's later definitions. Prefabs have the starting values only of the fields that `keep` passes.
    pub(crate) fn rest(self, schema: &Schema, keep: impl Fn(&FieldDef) -> bool) -> Vec<Definition> {
        let components = schema.components.iter().skip(Schema::BUILT_IN as usize + self.components);
        let prefabs = schema.prefabs.iter().skip(self.prefabs).map(|prefab| {
            let mut def = PrefabDef::new(prefab.def.name.clone());
            for (field, value) in prefab.values.iter().filter(|value| keep(&schema.info(value.0).def)) {
                let info = schema.info(*field);
                if schema.is_presence(*field) {
                    let name = schema.component_info(info.component).def.name.clone();
                    def.components.push((name, Value::Record(Vec::new())));
                } else if let Some((_, Value::Record(members))) = def.components.last_mut() {
                    members.push((info.def.name.clone(), info.def.ty.load(value)));
                }
            }
            Definition::Prefab(def)
        });
        let calls = schema.calls.iter().skip(self.calls).map(|info| Definition::Call(info.def.clone()));
        components.map(|info| Definition::Component(info.def.clone())).chain(prefabs).chain(calls).collect()
    }
}
