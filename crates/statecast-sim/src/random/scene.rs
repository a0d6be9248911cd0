//! A client's game that builds its objects from a binder's events alone, and takes many frames over each (L4, L5).

use std::collections::{BTreeMap, BTreeSet};

use statecast::{
    BindEvent, BoundComponent, Client, ClientBinder, ClientEvent, ComponentId, Departure, EntityId, FieldId, Role,
    Value, World, WorldEvent,
};

use super::dice::Dice;
use crate::Violation;
use crate::checker::events::{apply, field_of};
use crate::checker::state::{State, definition, sort};
use crate::checker::{Verdict, brief, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// For that many more frames.
    Loading(usize),
    Skipped,
    Provided,
    Made,
    Active,
    Cancelled,
}

/// What the game has for an entity. Its handle for the object is the entity's id.
#[derive(Debug)]
struct Object {
    stage: Stage,
    parts: BTreeMap<ComponentId, BTreeMap<FieldId, Value>>,
}

#[derive(Debug)]
pub(super) struct Scene {
    binder: ClientBinder<EntityId>,
    holds_little: bool,
    dice: Dice,
    objects: BTreeMap<EntityId, Object>,
    /// Those that the client's own game has written to, so that a batch of events may span several of their steps.
    unfollowed: BTreeSet<EntityId>,
    /// The calls that the client has raised, less those that the binder has.
    held_calls: i64,
    activated: u64,
}

impl Scene {
    pub(super) fn new(mut dice: Dice) -> Scene {
        let holds_little = dice.chance(0.3);
        let binder = ClientBinder::default().hold_limit(if holds_little { 4000 } else { 16 << 20 });
        Scene {
            binder,
            holds_little,
            dice,
            objects: BTreeMap::new(),
            unfollowed: BTreeSet::new(),
            held_calls: 0,
            activated: 0,
        }
    }

    pub(super) fn stop_following(&mut self, entity: EntityId) {
        self.unfollowed.insert(entity);
    }

    /// Lets objects load, and compares them with their entities. Returns how many were activated since the last frame.
    pub(super) fn play_frame(&mut self, client: &Client) -> Result<u64, Violation> {
        for entity in self.objects.keys().copied().collect::<Vec<_>>() {
            self.load(entity)?;
        }
        self.read(client, &[])?;
        let world = client.world();
        for (&entity, object) in self.objects.iter().filter(|it| it.1.stage == Stage::Active) {
            require!(world.contains(entity), WholeLives, "the object of {entity} has outlived it");
            if !self.unfollowed.contains(&entity) {
                let parts = State::read_draft(world, entity).parts.into_iter();
                let has = parts.map(|it| (it.component, it.cells.into_iter().map(|it| (it.field, it.value)).collect()));
                let (has, built) = (has.collect(), &object.parts);
                require!(*built == has, WholeLives, "{entity} has {}, and its object {}", brief(&has), brief(built));
            }
        }
        if !self.objects.values().any(|object| matches!(object.stage, Stage::Loading(_))) {
            let waiting = (world.entities().find(|entity| !self.is_settled(*entity)), self.binder.held_bytes());
            require!(waiting == (None, 0), WholeLives, "nothing is loading, and its binder still has {waiting:?}");
            require!(self.held_calls == 0, Calls, "nothing is loading, and its binder owes {} calls", self.held_calls);
        }
        Ok(std::mem::take(&mut self.activated))
    }

    fn load(&mut self, entity: EntityId) -> Verdict {
        let Some(Object { stage, .. }) = self.objects.get_mut(&entity) else { return Ok(()) };
        *stage = match *stage {
            Stage::Loading(0) if self.dice.chance(0.1) => {
                self.binder.skip(entity);
                Stage::Skipped
            }
            Stage::Loading(0) => {
                let provided = self.binder.provide(entity, entity);
                require!(provided.is_ok(), Api, "its binder refused an object that it had asked for: {provided:?}");
                Stage::Provided
            }
            Stage::Loading(frames) => Stage::Loading(frames - 1),
            stage => stage,
        };
        Ok(())
    }

    fn is_settled(&self, entity: EntityId) -> bool {
        self.objects.get(&entity).is_some_and(|object| matches!(object.stage, Stage::Active | Stage::Skipped))
    }

    /// Passes one packet's events through the binder.
    pub(super) fn read(&mut self, client: &Client, events: &[ClientEvent]) -> Verdict {
        let (world, controller) = (client.world(), client.controller());
        let is_written_here = |entity: &EntityId| {
            client.role(*entity) == Some(Role::Authority)
                || client.is_predicted(*entity)
                || controller.is_some() && world.authority(*entity) == controller
        };
        self.unfollowed.extend(world.entities().filter(is_written_here));
        self.held_calls += events.iter().filter(|event| matches!(event, ClientEvent::Call(_))).count() as i64;
        let mut events = events.iter().cloned();
        while let Some(event) = self.binder.poll_from(world, &mut events) {
            self.handle(world, event)?;
        }
        Ok(())
    }

    /// Takes an entity's object to its next stage, from one that may come before that.
    fn advance(&mut self, entity: EntityId, from: &[Stage], to: Stage) -> Verdict {
        let was = self.objects.get_mut(&entity).map(|object| std::mem::replace(&mut object.stage, to));
        let was = was.map(|was| if let Stage::Loading(_) = was { Stage::Loading(0) } else { was });
        require!(
            was.is_some_and(|was| from.contains(&was)),
            WholeLives,
            "{entity}'s object went from {was:?} to {to:?}"
        );
        Ok(())
    }

    fn handle(&mut self, world: &World, event: BindEvent<EntityId, ClientEvent>) -> Verdict {
        match event {
            BindEvent::Spawn { entity, .. } => {
                let stage = Stage::Loading(self.dice.one_of([0, 1, 1, 5]) * self.dice.count(1..=6));
                let earlier = self.objects.insert(entity, Object { stage, parts: BTreeMap::new() });
                require!(earlier.is_none(), WholeLives, "its binder asked for a second object for {entity}");
                self.load(entity)?;
            }
            BindEvent::Made { entity, .. } => self.advance(entity, &[Stage::Provided], Stage::Made)?,
            BindEvent::ComponentBound { entity, component, .. } => self.bind(world, entity, component)?,
            BindEvent::Activated { entity, .. } => {
                let is_in_turn = world.parent(entity).is_none_or(|it| !world.contains(it) || self.is_settled(it));
                require!(is_in_turn, TrueReferences, "the object of {entity} is active before its parent's");
                self.advance(entity, &[Stage::Made], Stage::Active)?;
                self.activated += 1;
            }
            BindEvent::Cancelled { entity, .. } => {
                self.advance(entity, &[Stage::Loading(0), Stage::Skipped, Stage::Made], Stage::Cancelled)?;
            }
            BindEvent::Unbound { entity, .. } => {
                self.advance(entity, &[Stage::Active, Stage::Cancelled], Stage::Cancelled)?;
            }
            BindEvent::Other(ClientEvent::World(event)) => self.hear(world, &event)?,
            BindEvent::Other(ClientEvent::Call(_)) | BindEvent::Stranded(ClientEvent::Call(_)) => self.held_calls -= 1,
            _ => {}
        }
        Ok(())
    }

    fn bind(&mut self, world: &World, entity: EntityId, component: BoundComponent) -> Verdict {
        let object = self.objects.get_mut(&entity).filter(|it| matches!(it.stage, Stage::Made | Stage::Active));
        require!(object.is_some(), WholeLives, "a component was bound to {entity}, which has no object");
        let value = |field| {
            let def = definition(world.schema(), field);
            let mut value = component.values.member(&def.name).cloned().unwrap_or_default();
            sort(&def.ty, &mut value);
            (field, value)
        };
        let values = world.schema().fields_of(component.id).map(value).collect();
        let earlier = object.and_then(|object| object.parts.insert(component.id, values));
        let is_new = earlier.is_none() || self.unfollowed.contains(&entity);
        require!(is_new, WholeLives, "{:?} was bound to the object of {entity} twice", component.id);
        Ok(())
    }

    fn hear(&mut self, world: &World, event: &WorldEvent) -> Verdict {
        let entity = event.entity();
        match *event {
            WorldEvent::Appeared { .. } => return Ok(()),
            WorldEvent::Disappeared { reason, .. } if reason != Departure::TornOff => {
                let stage = self.objects.remove(&entity).map(|object| object.stage);
                let is_over = matches!(stage, None | Some(Stage::Cancelled | Stage::Skipped));
                require!(is_over, WholeLives, "{entity} went, and its object is {stage:?}");
                return Ok(());
            }
            _ => require!(self.is_settled(entity), WholeLives, "{} came before its object", brief(event)),
        }
        let is_followed = |object: &&mut Object| object.stage == Stage::Active && !self.unfollowed.contains(&entity);
        let Some(Object { parts, .. }) = self.objects.get_mut(&entity).filter(is_followed) else { return Ok(()) };
        let fits = match (event, field_of(event)) {
            (WorldEvent::Removed { component, .. }, _) => parts.remove(component).is_some(),
            // An object that was bound with its newest values may lack the component that fired.
            (WorldEvent::Triggered { .. }, _) if self.holds_little => true,
            (_, Some(field)) => {
                let value = parts.values_mut().find_map(|part| part.get_mut(&field));
                value.is_some_and(|value| apply(&definition(world.schema(), field).ty, value, event))
            }
            _ => true,
        };
        require!(fits, WholeLives, "{} does not follow from what its object has", brief(event));
        Ok(())
    }
}
