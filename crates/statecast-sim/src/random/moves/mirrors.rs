//! Entities that are away, but which another server has and this one mirrors until they are due back.

use statecast::{EntityId, Error, Server, ServerSettings, Snapshot, Type, Value, World};

use crate::checker::brief;
use crate::checker::state::title;
use crate::random::game::Game;
use crate::random::model::{Entity, Handle};

/// The other server, and the mirrors of its entities.
#[derive(Debug)]
pub(super) struct Home {
    server: Box<Server>,
    mirrors: Vec<Handle>,
}

impl Home {
    /// Links to what stayed behind are lost, as they are between shards.
    pub(super) fn open(game: &mut Game, snapshot: &Snapshot, entities: &mut [Entity]) -> Option<Home> {
        let mut server = Box::new(game.accept(Server::new(ServerSettings::default().origin(500)))?);
        game.accept(server.import(snapshot, None))?;
        entities.iter_mut().for_each(|entity| entity.keep_links(|above| snapshot.contains(above)));
        game.tell(format_args!("mirror {:?}", snapshot.entities().collect::<Vec<_>>()));
        let home = Home { server, mirrors: game.model.mirror(entities) };
        home.publish(game).map(|()| home)
    }

    /// Ends the mirrors, brings `entities` up to date, and returns them as the other server has them.
    pub(super) fn close(self, game: &mut Game, entities: &mut [Entity]) -> Snapshot {
        let ids: Vec<EntityId> = entities.iter().map(|entity| entity.id).collect();
        game.tell(format_args!("withdraw the mirrors {ids:?}"));
        let withdrawn = game.sim.server_mut().withdraw(&ids);
        game.accept(withdrawn);
        game.model.end_mirrors(&self.mirrors, entities);
        self.server.export(&ids)
    }

    fn publish(&self, game: &mut Game) -> Option<()> {
        let mirrored = game.sim.server_mut().mirror(&self.server.snapshot(), None);
        game.accept(mirrored)
    }

    fn change(&mut self, game: &mut Game) -> Option<()> {
        let handle = game.dice.pick(self.mirrors.iter().copied())?;
        let entity = game.model[handle].id;
        let refused = game.sim.world_mut().despawn(entity);
        game.accept_if(false, refused);
        let world = self.server.world_mut();
        let changed = if game.dice.chance(0.7) { write(game, world, handle) } else { reshape(game, world, handle) }?;
        game.accept(changed).and_then(|()| self.publish(game))
    }
}

/// Changes an entity on the other server, and mirrors it again.
pub(super) fn change(game: &mut Game) -> Option<()> {
    let index = game.dice.pick((0..game.away.len()).filter(|index| game.away[*index].home.is_some()))?;
    let mut home = game.away[index].home.take()?;
    let changed = home.change(game);
    game.away[index].home = Some(home);
    changed
}

fn write(game: &mut Game, home: &mut World, handle: Handle) -> Option<Result<(), Error>> {
    let fields = game.model[handle].state.cells().map(|cell| cell.field);
    let field = game.dice.pick(fields.filter(|field| game.model.fields[field].ty != Type::Trigger))?;
    let (entity, mut source) = (game.model[handle].id, game.source_for(handle, field));
    source.entities.retain(|named| home.contains(*named));
    let (value, name) = (source.fresh(&game.model.fields[&field].ty), title(game.sim.world().schema(), field));
    game.tell(format_args!("set {field:?} of the original of {entity} to {}", brief(&value)));
    game.model.write(handle, field, &value);
    Some(home.set_field(entity, &*name, value))
}

fn reshape(game: &mut Game, home: &mut World, handle: Handle) -> Option<Result<(), Error>> {
    let (entity, component) = (game.model[handle].id, game.dice.pick(game.model.components.keys().copied())?);
    let def = game.sim.world().schema().component(component)?.clone();
    let theirs = game.accept(home.add_component(def))?;
    game.tell(format_args!("add or remove {component:?} of the original of {entity}"));
    Some(if game.model[handle].state.part(component).is_some() {
        game.model.remove(handle, component);
        home.remove_component(entity, theirs)
    } else {
        game.model.insert(handle, component, &[]);
        home.insert_values(entity, theirs, &Value::Record(Vec::new()))
    })
}
