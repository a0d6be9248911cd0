//! Clients' inputs, and the world as those clients saw it.

mod queue;
mod rewind;

use std::collections::VecDeque;
use std::time::Duration;

pub(super) use queue::Queue;
pub use rewind::Rewind;

use super::peers::Session;
use super::{Server, ServerSettings};
use crate::base::{ClientId, EntityId, Error, ErrorKind, Slot, Stats, Tick};
use crate::bits::{BitReader, Malformed};
use crate::schema::{ComponentId, Schema, Value};
use crate::store::WINDOW;
use crate::wire::{Input, Inputs, Report, window};
use crate::world::{Component, Lives, State, Step};

/// What a server uses for a tick whose input has not arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MissingInput {
    /// The client's last input, while it is no older than this, and then the type's default.
    Repeat(Duration),
    /// The type's default.
    Default,
}

/// What all clients' inputs share. It does nothing until the game adds a type.
#[derive(Debug, Default)]
pub(crate) struct Reception {
    types: Vec<ComponentId>,
    /// The entities that were spawned on each tick that a rewind can reach, sorted.
    births: VecDeque<(Tick, Vec<EntityId>)>,
    /// This tick's predicted spawns, with their clients.
    spawns: Vec<(ClientId, Slot)>,
}

impl Reception {
    /// Reads an item of a client's packet.
    pub(super) fn read(
        &self,
        r: &mut BitReader,
        queue: &mut Queue,
        state: &State,
        settings: &ServerSettings,
    ) -> Result<(), Malformed> {
        let inputs = Inputs::read(r, state.store.now, &state.schema, &self.types)?;
        queue.receive(inputs, state.store.now, window(settings.tick_rate));
        Ok(())
    }

    pub(super) fn begin_tick(&mut self, state: &State, lives: &Lives) {
        self.spawns.clear();
        if self.types.is_empty() || lives.born.is_empty() {
            return;
        }
        let now = state.store.now;
        let mut born: Vec<EntityId> = lives.born.iter().map(|slot| state.store.pages.id(*slot)).collect();
        born.sort_unstable();
        self.births.retain(|births| births.0.0 + WINDOW >= now.0);
        self.births.push_back((now, born));
        let tag = state.schema.tag();
        let tagged = lives.born.iter().filter(|slot| tag.is_some_and(|tag| state.store.cell(**slot, tag).is_some()));
        self.spawns.extend(tagged.filter_map(|slot| Some((state.graph.owning(*slot)?, *slot))));
    }

    /// Ends one client's tick, and returns the report for its packets.
    ///
    /// A client can only find that it predicted a move which never happened if it is told of entities that rest, so
    /// each that it predicts gets a record, if only an empty one, on every send.
    #[inline]
    pub(super) fn finish_tick(
        &self,
        state: &State,
        (client, session, stats): (ClientId, &mut Session, &mut Stats),
        sends: bool,
        settings: &ServerSettings,
    ) -> Option<Report> {
        let (queue, now) = (session.inputs.as_deref_mut()?, state.store.now);
        let predicted = queue.predicted.iter().filter(|_| sends).filter_map(|entity| state.store.pages.slot(*entity));
        for slot in predicted.chain(self.spawns.iter().filter(|spawn| spawn.0 == client).map(|spawn| spawn.1)) {
            if session.view.visible.contains(slot) {
                session.view.touch(slot, now);
            }
        }
        queue.finish_tick(now, (window(settings.tick_rate), sends), stats)
    }

    fn is_born_after(&self, entity: EntityId, tick: Tick) -> bool {
        let mut later = self.births.iter().rev().take_while(|births| births.0 > tick);
        later.any(|births| births.1.binary_search(&entity).is_ok())
    }
}

/// Inputs.
impl Server {
    /// Lets clients send this type as their input. It is a component, though it need not be on any entity, of at most
    /// [`MAX_INPUT`](crate::limits::MAX_INPUT) bytes. There may be several; a client sends one input a tick.
    pub fn add_input<T: Component>(&mut self) -> Result<ComponentId, Error> {
        let component = self.world.register::<T>()?;
        self.add_input_component(component).map(|()| component)
    }

    /// [`add_input`](Self::add_input) for a component that has no Rust type.
    pub fn add_input_component(&mut self, component: ComponentId) -> Result<(), Error> {
        self.world.schema().check_input(component)?;
        self.world.add_component(Schema::tag_definition())?;
        let types = &mut self.replicator.inputs.types;
        types.extend(Some(component).filter(|component| !types.contains(component)));
        Ok(())
    }

    /// Each client's input for the current tick, in the order of their ids.
    ///
    /// There is exactly one for each client, whatever it sent, and asking again on the same tick gives the same. One
    /// that has not arrived is made up as the settings' [`missing_input`](ServerSettings::missing_input) says.
    pub fn inputs<T: Component>(&self) -> Result<Vec<(Step, T)>, Error> {
        self.clients().map(|client| self.input(client)).collect()
    }

    /// One client's input for the current tick. If that is of another type, this is the type's default, and missing.
    pub fn input<T: Component>(&self, client: ClientId) -> Result<(Step, T), Error> {
        let component = self.world.component_id::<T>().map_err(|_| not_an_input(&T::definition().name))?;
        let (step, input) = self.find_input(client, component)?;
        Ok((step, Input::read_as(input, &self.world)?))
    }

    /// [`input`](Self::input) as a [record](Value::record).
    pub fn input_value(&self, client: ClientId, component: ComponentId) -> Result<(Step, Value), Error> {
        let (step, input) = self.find_input(client, component)?;
        Ok((step, Input::record(input, self.world.schema(), component)))
    }

    fn find_input(&self, client: ClientId, component: ComponentId) -> Result<(Step, Option<&Input>), Error> {
        if !self.replicator.inputs.types.contains(&component) {
            return Err(not_an_input(self.world.schema().component(component).map_or("", |def| &def.name)));
        }
        let (session, tick) = (self.peers.session(client)?, self.current_tick());
        let queue = session.inputs.as_deref();
        let on_time = queue.and_then(|queue| queue.on_time(tick));
        let repeated = queue.and_then(Queue::last).filter(|(made, _)| match self.settings.missing_input {
            MissingInput::Repeat(longest) => tick.0 - made.0 <= self.settings.ticks(longest),
            MissingInput::Default => false,
        });
        let step = Step {
            tick,
            seconds: self.settings.tick_rate.recip() as f32,
            client,
            controller: session.controller,
            pawn: self.pawn(client),
            is_replay: false,
            is_missing: on_time.is_none_or(|input| input.component != component),
        };
        Ok((step, on_time.or(repeated.map(|last| last.1))))
    }
}

fn not_an_input(name: &str) -> Error {
    Error::new(ErrorKind::Unknown, format_args!("`{name}` is not an input; call `add_input` first"))
}
