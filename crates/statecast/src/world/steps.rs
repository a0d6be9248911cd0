//! What a step function sees and does alike on a server and on a predicting client.

use super::marks::Made;
use super::state::Staged;
use super::{Bundle, Component, State, World, Writer};
use crate::base::limits::MAX_PREDICTED;
use crate::base::{ClientId, EntityId, Error, ErrorKind, Slot, Tick};
use crate::schema::{Audience, ComponentDef, ComponentId, FieldDef, FieldId, PrefabId, Schema, Stored, Type};

/// The component by which a client knows the server's entity for one that it predicted.
const TAG: &str = "statecast.Predicted";

/// One tick of one client's game, on either side.
///
/// A server gets one with each input, from [`Server::inputs`](crate::Server::inputs), and a client from
/// [`Client::next_step`](crate::Client::next_step).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The tick that the step's writes belong to.
    pub tick: Tick,
    /// How long a tick is.
    pub seconds: f32,
    /// Whose input it is.
    pub client: ClientId,
    /// That client's controller.
    pub controller: EntityId,
    /// The entity that the client possesses. On a client it is `None` unless that entity is predicted.
    pub pawn: Option<EntityId>,
    /// The tick's input is already settled: the client has run it before, or is catching up. Never so on a server.
    pub is_replay: bool,
    /// The input stands in for one that the server did not have in time, or that the client never made.
    pub is_missing: bool,
}

impl Step {
    /// Whether an entity is the step's to write to: on a server any that is here, and on a client one that is predicted.
    pub fn may_write(&self, world: &World, entity: EntityId) -> bool {
        if world.state.is_server() { world.contains(entity) } else { world.state.predicted_face(entity).is_some() }
    }

    /// Spawns an entity that the step's client predicts, such as a shot. `key` tells kinds of spawn apart.
    ///
    /// On the server it is an ordinary entity, owned by the client. On the client it is a stand-in with an id of its
    /// own, which replays reuse, until the server's [arrives](crate::ClientEvent::SpawnPaired) or it is
    /// [mispredicted](crate::Departure::Mispredicted).
    pub fn spawn(&self, world: &mut World, key: u16, components: impl Bundle) -> Result<EntityId, Error> {
        self.spawn_with(world, key, None, components)
    }

    /// [`spawn`](Self::spawn) from a prefab.
    pub fn spawn_prefab(
        &self,
        world: &mut World,
        key: u16,
        prefab: PrefabId,
        overrides: impl Bundle,
    ) -> Result<EntityId, Error> {
        self.spawn_with(world, key, Some(prefab), overrides)
    }

    fn spawn_with(
        &self,
        world: &mut World,
        key: u16,
        prefab: Option<PrefabId>,
        components: impl Bundle,
    ) -> Result<EntityId, Error> {
        world.with_staged(|world, staged| {
            components.stage(&mut Writer::bundle(world, staged))?;
            let state = &mut world.state;
            let text = "a predicted spawn needs inputs; the server must `add_input` first";
            let tag = state.schema.tag().ok_or_else(|| Error::new(ErrorKind::Unknown, text))?;
            if !state.is_server() {
                return state.spawn_stand_in(self.tick, key, prefab, staged);
            }
            let controller = state.slot(self.controller)?;
            let entity = state.spawn(prefab, staged)?;
            let slot = state.slot(entity)?;
            state.write(slot, FieldId(tag.0 - 1), &Stored::present());
            state.write(slot, tag, &tag_value(self.client, self.tick, key));
            state.link_owner(slot, Some(controller));
            Ok(entity)
        })
    }

    /// Whether to play an effect, such as a sound, that the step has come to. `key` tells effects apart.
    ///
    /// It is false if an earlier run of this tick played it, or of one up to four ticks away, since a correction may
    /// move it. An effect that only a replay comes to is played then. On a server it is always true.
    pub fn once(&self, world: &mut World, key: u64) -> bool {
        let state = &mut world.state;
        let is_new = state.is_server() || state.marks.claim(Made::Effect(key), self.tick).is_none();
        if is_new && !state.is_server() {
            state.marks.add(Made::Effect(key), self.tick, EntityId::NONE);
        }
        is_new
    }
}

impl World {
    /// A component's fields, checked and rounded, without writing them anywhere.
    pub(crate) fn stage_fields<T: Component>(&mut self, value: &T) -> Result<(ComponentId, Staged), Error> {
        let (mapping, mut staged) = (self.types.register::<T>(&mut self.state)?, Staged::new());
        value.write(&mut Writer::staging(&self.state.schema, &mapping, &mut staged))?;
        Ok((mapping.component, staged))
    }
}

pub(crate) fn tag_value(client: ClientId, tick: Tick, key: u16) -> Stored {
    Stored::Lanes([tick.0 as u32, (client.0 as u32) << 16 | u32::from(key)][..].into())
}

impl Schema {
    pub(crate) fn tag_definition() -> ComponentDef {
        ComponentDef::new(TAG).field(FieldDef::new("step", Type::int(0..=u64::MAX.into())).to(Audience::Owner))
    }

    /// The tag's one field, once a server takes inputs.
    pub(crate) fn tag(&self) -> Option<FieldId> {
        let is_ours = |field: &FieldId| self.info(*field).default.lanes().len() == 2;
        self.fields_of(self.find_component(TAG)?).next().filter(is_ours)
    }
}

impl State {
    fn spawn_stand_in(
        &mut self,
        tick: Tick,
        key: u16,
        prefab: Option<PrefabId>,
        staged: &Staged,
    ) -> Result<EntityId, Error> {
        self.check_staged(None, staged)?;
        let made = Made::Spawn(key, prefab);
        let earlier = self.marks.claim(made, tick);
        if let Some((entity, face)) = earlier.and_then(|entity| Some((entity, self.predicted_face(entity)?))) {
            self.strip(face);
            self.put_prefab(face);
            staged.iter().for_each(|(field, value)| self.write(face, *field, value));
            return Ok(entity);
        }
        if self.marks.stand_ins().count() >= MAX_PREDICTED {
            let text =
                format_args!("{MAX_PREDICTED} predicted spawns are waiting for the server; spawn the rest there alone");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        let entity = self.spawn(prefab, staged)?;
        self.drafts.predicted.add(self.slot(entity)?.run());
        self.marks.add(made, tick, entity);
        Ok(entity)
    }

    /// The slot of an entity's predicted values, if it has any.
    pub(crate) fn predicted_face(&self, entity: EntityId) -> Option<Slot> {
        if self.drafts.predicted.is_unused() {
            return None;
        }
        Some(self.face(self.store.pages.slot(entity)?)).filter(|face| self.drafts.predicted.contains(*face))
    }

    /// Takes all the game's components off. That is how a despawn is predicted, since a rollback can undo it.
    pub(crate) fn strip(&mut self, face: Slot) {
        for field in self.fields_of(&[face], []) {
            if let Some(cell) = self.store.cell(face, field).filter(|_| self.schema.is_presence(field)) {
                self.store.put_lanes(cell, &[0]);
            }
        }
    }
}
