//! Plays captured changes into a server's world, for its clients to watch.

use super::{Server, To};
use crate::base::{EntityId, Error, ErrorKind, Slot};
use crate::calls::DynamicCall;
use crate::schema::{
    Audience, Definition, FIRST_OWN_FIELD, FieldId, HOLDER, OWNER, PAWN, Recorded, Schema, Stored, Type,
};
use crate::snapshot::{Changes, Known, Op, Patch, Signal};
use crate::world::{Departure, Side, State};

/// Replaying.
impl Server {
    /// Makes changes happen in this server's world, which must have no schema or entities but those that it has played,
    /// and an origin that the changes do not use. `statecast-save` has a whole player.
    ///
    /// Every client is sent every entity, every field but those `to = server`, and every call that is not private. An
    /// entity that has left can enter again, and reaches each client once that has acknowledged its end.
    ///
    /// It fails, perhaps part of the way, if the changes do not follow those played so far, or if the world's values
    /// would take more than `memory_limit` bytes.
    pub fn play(&mut self, changes: &Changes, memory_limit: usize) -> Result<(), Error> {
        self.play_definitions(changes)?;
        changes.check(self.world.schema())?;
        if let Some((_, name)) = &changes.level {
            self.change_level(name, &self.world.entities().collect::<Vec<_>>())?;
        }
        for patch in &changes.patches {
            let played = play_patch(&mut self.world.state, patch, memory_limit);
            played.map_err(|error| error.about(format_args!("entity {}", patch.id)))?;
        }
        self.play_parents(changes)?;
        let state = &mut self.world.state;
        for &Signal { entity, field, times } in &changes.signals {
            match state.store.cell(state.slot(entity)?, field) {
                Some(cell) if times > 0 => state.fire(cell, times),
                Some(cell) => state.store.force(cell),
                None => {}
            }
        }
        for call in changes.calls.iter().filter(|call| !call.is_private) {
            let info = &self.world.schema().calls[call.index.0 as usize];
            let made =
                DynamicCall::new(info.def.namespace.clone(), info.def.name.clone(), info.args.load_bytes(&call.args));
            self.call(call.entity.filter(|entity| self.world.contains(*entity)).map_or(To::All, To::Viewers), &made)?;
        }
        self.play_departures(changes)
    }

    /// After a jump back, the schema already has those that come again.
    fn play_definitions(&mut self, changes: &Changes) -> Result<(), Error> {
        let (own, mut next) = (Known::of(self.world.schema()), changes.known);
        let mut is_in_order =
            own.components >= next.components && own.prefabs >= next.prefabs && own.calls >= next.calls;
        for definition in &changes.definitions {
            let (index, next) = match definition.clone() {
                Definition::Component(mut def) => {
                    for field in &mut def.fields {
                        if field.audience != Audience::Server || field.recorded == Recorded::Only {
                            (field.audience, field.recorded) = (Audience::Everyone, Recorded::Usual);
                        }
                    }
                    (self.world.add_component(def)?.0 - Schema::BUILT_IN, &mut next.components)
                }
                Definition::Prefab(def) => (self.world.add_prefab(def)?.0, &mut next.prefabs),
                Definition::Call(def) => (self.world.extend_schema(|schema| schema.add_call(def))?.0, &mut next.calls),
            };
            is_in_order &= index as usize == std::mem::replace(next, *next + 1);
        }
        if !is_in_order {
            let text = "the changes follow another schema than this server's; play them all, on a new server";
            return Err(Error::new(ErrorKind::Invalid, text));
        }
        Ok(())
    }

    /// Old links go first, so that no ring forms on the way.
    fn play_parents(&mut self, changes: &Changes) -> Result<(), Error> {
        let linked = changes.patches.iter().filter_map(|patch| Some((patch.id, patch.links?.parent)));
        let moved: Vec<_> = linked.filter(|(child, parent)| self.world.parent(*child) != *parent).collect();
        moved.iter().try_for_each(|(child, _)| self.world.set_parent(*child, None))?;
        for (child, parent) in moved {
            // The parent of an entity that lived within one tick may not have been captured.
            self.world.set_parent(child, parent.filter(|parent| self.world.contains(*parent)))?;
        }
        Ok(())
    }

    fn play_departures(&mut self, changes: &Changes) -> Result<(), Error> {
        let state = &mut self.world.state;
        let slots = changes.left.iter().map(|left| played_slot(state, left.0)).collect::<Result<Vec<_>, _>>()?;
        for (&slot, &(entity, why)) in slots.iter().zip(&changes.left) {
            // A client would keep an entity that was torn off as its own, and could then not be sent it again.
            state.end(slot, if why == Departure::TornOff { Departure::OutOfView } else { why });
            self.replicator.returns.expect(entity, slot);
        }
        let children = slots.iter().flat_map(|slot| state.graph.parents.below(*slot));
        for orphan in children.filter(|child| state.store.pages.alive.contains(*child)).collect::<Vec<_>>() {
            state.link_parent(orphan, None);
        }
        Ok(())
    }
}

/// The server's own origin is for its clients' controllers, which changes must not touch.
fn check_origin(state: &State, entity: EntityId) -> Result<(), Error> {
    if matches!(state.side, Side::Server { next, .. } if next.origin() == entity.origin()) {
        return Err(Error::new(ErrorKind::Invalid, "it has this server's origin; play on a server with another"));
    }
    Ok(())
}

fn played_slot(state: &State, entity: EntityId) -> Result<Slot, Error> {
    check_origin(state, entity).and_then(|()| state.slot(entity))
}

fn check_memory(state: &State, limit: usize) -> Result<(), Error> {
    if state.store.footprint() > limit {
        return Err(Error::new(ErrorKind::TooLarge, format_args!("the world would take more than {limit} bytes")));
    }
    Ok(())
}

fn play_patch(state: &mut State, patch: &Patch, memory_limit: usize) -> Result<(), Error> {
    // A replay hides nothing, so it has no use for the policy, which comes before the game's first presence.
    let ops = || patch.ops.iter().filter(|op| op.0.0 + 1 >= FIRST_OWN_FIELD.0);
    if let Some(prefab) = patch.birth {
        check_origin(state, patch.id)?;
        if state.store.pages.slot(patch.id).is_some() {
            return Err(Error::new(ErrorKind::Invalid, "it enters, but is here already"));
        }
        let slot = state.place(prefab, ops().next().map(|op| op.0))?;
        state.store.pages.occupy(slot, patch.id, prefab);
        state.lives.born.push(slot);
        // Clients start from the prefab, and can be told that a component is missing only if it has rows.
        for (field, _) in prefab.iter().flat_map(|prefab| &state.schema.prefabs[prefab.0 as usize].values) {
            state.store.cell_or_make(slot, *field);
            check_memory(state, memory_limit)?;
        }
    }
    let slot = played_slot(state, patch.id)?;
    if let Some(links) = patch.links {
        if links.is_controller {
            state.mark_controller(slot);
        }
        // No client of a replay owns or writes anything, so these are only values. They may name what is not here.
        for (field, target) in [(OWNER, links.owner), (PAWN, links.pawn), (HOLDER, links.authority)] {
            state.set_link(slot, field, target);
        }
    }
    for (field, op) in ops() {
        let (info, is_presence) = (state.schema.info(*field), state.schema.is_presence(*field));
        match op {
            Op::Set(value) if is_presence => state.write(slot, *field, value),
            Op::Unset if state.store.cell(slot, *field).is_none() || info.def.ty == Type::Trigger => {}
            Op::Unset => put(state, slot, *field, &info.default.clone())?,
            Op::Set(value) => put(state, slot, *field, value)?,
            Op::Edit(edits) => state.edit(state.cell(slot, *field)?, edits.clone()),
        }
        check_memory(state, memory_limit)?;
    }
    Ok(())
}

/// Unlike a write, it keeps a list's places, which later edits name.
fn put(state: &mut State, slot: Slot, field: FieldId, value: &Stored) -> Result<(), Error> {
    let cell = state.cell(slot, field)?;
    if !state.store.column(field).holds(cell.row, value) {
        state.store.put(cell, value);
    }
    Ok(())
}
