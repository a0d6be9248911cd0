//! The world that a game reads and writes, on either side.

mod batch;
mod collections;
mod component;
mod drafts;
mod events;
mod field;
mod ids;
mod lives;
mod marks;
mod references;
mod relations;
mod sampled;
mod state;
mod steps;
mod teleport;
mod types;
mod values;

pub use collections::{ListField, MapField, SetField};
pub use component::{Bundle, Component, Reader, Writer};
pub use events::{Departure, WorldEvent};
pub use field::{Field, FieldKey};
pub(crate) use lives::Lives;
pub(crate) use marks::Made;
pub(crate) use sampled::{Sample, misfit};
pub(crate) use state::{Side, State};
pub use steps::Step;
pub(crate) use steps::tag_value;
use types::Types;

use crate::base::{EntityId, Error, Name};
use crate::bits::Malformed;
use crate::schema::{CallDef, ComponentDef, ComponentId, Definition, PrefabDef, PrefabId, Schema};

/// Entities and their replicated values. A [`Server`](crate::Server) and a [`Client`](crate::Client) each lend one.
///
/// A write rounds the value, compares it and stamps it, and that is all it takes to send it. A read returns exactly
/// what clients will read. A write that fails changes nothing.
///
/// ```
/// use statecast::{Replicate, Server, ServerSettings};
///
/// #[derive(Replicate, Default)]
/// struct Body {
///     #[net(precision = 0.01)]
///     position: [f32; 2],
/// }
///
/// let mut server = Server::new(ServerSettings::default())?;
/// let world = server.world_mut();
/// let ball = world.spawn(Body::default())?;
/// world.update(ball, |body: &mut Body| body.position[0] += 1.2345)?;
/// assert_eq!(world.get::<Body>(ball)?.position, [1.23, 0.0]);
/// # Ok::<(), statecast::Error>(())
/// ```
pub struct World {
    pub(crate) state: State,
    types: Types,
}

impl World {
    pub(crate) fn new(side: Side) -> World {
        World { state: State::new(side), types: Types::default() }
    }

    /// The schema. On a client that has connected, it is the server's.
    pub fn schema(&self) -> &Schema {
        &self.state.schema
    }

    /// Adds a component type to the schema, which a server also does when it first writes one.
    ///
    /// A client can read any type without this. Registering the server's types in the server's order before connecting
    /// spares sending the schema, and once connected, this tells whether a type maps to the server's.
    pub fn register<T: Component>(&mut self) -> Result<ComponentId, Error> {
        self.types.register::<T>(&mut self.state).map(|mapping| mapping.component)
    }

    /// Adds a component that has no Rust type. The same definition again gives the same id.
    pub fn add_component(&mut self, def: ComponentDef) -> Result<ComponentId, Error> {
        self.extend_schema(|schema| schema.add_component(def))
    }

    /// Adds a prefab. The same definition again gives the same id.
    pub fn add_prefab(&mut self, def: PrefabDef) -> Result<PrefabId, Error> {
        self.extend_schema(|schema| schema.add_prefab(def))
    }

    /// Adds a call: [`Call::definition`](crate::Call::definition), or one built at run time. A server must add each
    /// call that its clients make, and adds those that it makes itself when it first does.
    pub fn add_call(&mut self, def: CallDef) -> Result<(), Error> {
        self.extend_schema(|schema| schema.add_call(def).map(drop))
    }

    pub(crate) fn extend_schema<T>(&mut self, add: impl FnOnce(&mut Schema) -> Result<T, Error>) -> Result<T, Error> {
        self.state.check_schema_is_ours()?;
        self.change_schema(add)
    }

    /// Lets `change` add to the schema, and brings all that depends on it up to date.
    fn change_schema<T>(&mut self, change: impl FnOnce(&mut Schema) -> T) -> T {
        let components = self.state.schema.components.len();
        let result = change(&mut self.state.schema);
        if self.state.schema.components.len() != components {
            self.state.grow();
            self.types.forget_unmapped();
        }
        result
    }

    /// Empties a client's world, for another server. Its wishes for events stay.
    pub(crate) fn leave_server(&mut self) {
        self.state.side = Side::Unconnected;
        self.restart();
    }

    fn restart(&mut self) {
        self.state.restart();
        self.types = Types::default();
    }

    /// Makes this a replica of a server that has the first `shared` of its definitions, or none of them.
    pub(crate) fn follow_server(&mut self, shared: Option<u32>) -> Result<(), Malformed> {
        self.state.side = Side::Replica;
        if shared == Some(self.schema().len()) {
            return Ok(());
        }
        // More may have been registered here since the hello.
        let kept = (Schema::BUILT_IN..shared.unwrap_or(0)).map(|index| self.schema().encoded(index).to_vec());
        let kept: Vec<Vec<u8>> = kept.collect();
        self.restart();
        kept.iter().try_for_each(|definition| self.learn(definition, usize::MAX))
    }

    /// Adds the server's next definition.
    pub(crate) fn learn(&mut self, definition: &[u8], memory: usize) -> Result<(), Malformed> {
        let (definition, before) = (Definition::decode(definition, self.schema(), memory)?, self.schema().len());
        let added = self.change_schema(|schema| schema.add(definition).is_ok() && schema.len() > before);
        if added { Ok(()) } else { Err(Malformed("an invalid definition")) }
    }

    /// Asks for events when a component is added, removed or changed. Without this it raises none.
    pub fn watch<T: Component>(&mut self) {
        self.watch_named(T::definition().name);
    }

    /// Like [`watch`](Self::watch), by name. The schema need not have the component yet.
    pub fn watch_named(&mut self, component: impl Into<Name>) {
        self.state.watch(component.into());
    }

    /// Whether the entity is here: alive and, on a client, in view. This is how a reference is resolved.
    pub fn contains(&self, entity: EntityId) -> bool {
        self.state.store.pages.slot(entity).is_some()
    }

    /// How many entities are here, controllers included.
    pub fn len(&self) -> usize {
        self.state.store.pages.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it has every entity and field of its game: it is a server's, or that of a
    /// [successor](crate::Server::set_successor) that has been sent them. Any other has only what its client saw.
    pub fn is_whole(&self) -> bool {
        self.state.is_whole
    }

    /// Every entity that is here.
    pub fn entities(&self) -> impl Iterator<Item = EntityId> {
        let pages = &self.state.store.pages;
        pages.alive.runs().flat_map(|run| run.slots()).map(|slot| pages.id(slot))
    }

    /// An entity's components; none if it is not here.
    pub fn components(&self, entity: EntityId) -> impl Iterator<Item = ComponentId> {
        let store = &self.state.store;
        let all = store.pages.slot(entity).into_iter().flat_map(|slot| store.components(self.state.face(slot)));
        all.filter(|component| !Schema::is_built_in(*component))
    }

    /// The prefab that an entity was spawned from.
    pub fn prefab(&self, entity: EntityId) -> Option<PrefabId> {
        let pages = &self.state.store.pages;
        pages.prefab(pages.slot(entity)?)
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("World").field("entities", &self.len()).finish_non_exhaustive()
    }
}
