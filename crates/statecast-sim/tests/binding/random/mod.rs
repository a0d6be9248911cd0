//! Random games on lossy links, whose clients take up to 30 frames over each object.

mod scene;

use std::collections::{BTreeMap, BTreeSet};

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use scene::{FIRST_PLACED, Scene, Tally, name_of, objects_of};
use statecast::{
    BindEvent, Client, ClientEvent, ClientId, ClientSettings, EntityId, ErrorKind, ServerBinder, To, Visibility, World,
};
use statecast_sim::{Probe, Sim};

use crate::support::*;

struct Scenes(BTreeMap<ClientId, Scene>);

impl Probe for Scenes {
    fn handled(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) {
        self.0.get_mut(&id).unwrap().read(client.world(), events);
    }
}

struct Run {
    sim: Sim,
    binder: ServerBinder<u32>,
    scenes: Scenes,
    dice: SplitMix64,
    /// The server's objects.
    objects: BTreeSet<u32>,
    made: u32,
    level: u32,
}

impl Run {
    fn roll(&mut self, sides: usize) -> usize {
        self.dice.next_u64() as usize % sides
    }

    fn pick(&mut self) -> Option<EntityId> {
        let index = self.roll(self.objects.len().max(1));
        self.binder.entity(self.objects.iter().nth(index)?)
    }

    fn join(&mut self, limit: usize) {
        let id = self.sim.add_client_with(watchful(ClientSettings::default()), rough());
        self.sim.client_mut(id).world_mut().watch::<Horn>();
        self.scenes.0.insert(id, Scene::new(self.dice.next_u64(), limit));
    }

    fn act(&mut self) -> Outcome {
        let (Some(entity), other) = (self.pick(), self.pick()) else { return self.spawn() };
        let (action, number, client) = (self.roll(22), self.roll(1000) as u32, self.roll(3));
        let client = self.sim.server().clients().nth(client);
        let server = self.sim.server_mut();
        let world = server.world_mut();
        match action {
            0 | 1 => self.spawn(),
            2 if number.is_multiple_of(2) => world.despawn(entity),
            2..=4 => world.insert(entity, Health(number)),
            5 | 6 => world.list_insert(entity, Bag::ITEMS, number as usize % 2, number),
            7 => world.list_remove(entity, Bag::ITEMS, 0).map(drop),
            8 => world.insert(entity, Bag { items: vec![number, 1] }),
            9 => world.remove::<Bag>(entity),
            10 => world.force(entity, Horn::HONK),
            11 => world.insert(entity, Follow { target: other, speed: number }),
            12 => world.set_parent(entity, other.filter(|_| !number.is_multiple_of(3))),
            13 => server.set_visibility(entity, Visibility::Hidden),
            14 | 15 => server.set_visibility(entity, Visibility::Always),
            16 => server.call_on(entity, &Bang(number)).map(drop),
            17 => server.call(To::All, &Point(number, other)).map(drop),
            18 => server.call(To::All, &Chat(number)).map(drop),
            19 => server.set_authority(entity, client),
            20 => client.filter(|_| number < 200).map_or(Ok(()), |client| server.resync(client)),
            _ => client.map_or(Ok(()), |client| server.possess(client, entity)),
        }
    }

    fn spawn(&mut self) -> Outcome {
        let (parent, object) = (self.pick().filter(|_| self.made.is_multiple_of(3)), self.made);
        let entity = self.binder.spawn(self.sim.world_mut(), object, (Health(1), Bag::default(), Horn::default()))?;
        self.objects.insert(object);
        self.made += 1;
        self.sim.world_mut().set_parent(entity, parent)
    }

    fn place_level(&mut self) -> Outcome {
        self.objects.extend(objects_of(self.level));
        objects_of(self.level).try_for_each(|object| {
            self.binder.place(self.sim.world_mut(), &name_of(object), object, (Health(1), Horn::default())).map(drop)
        })
    }

    fn change_level(&mut self) -> Outcome {
        let mut keep: Vec<_> = [self.pick(), self.pick(), self.pick()].into_iter().flatten().collect();
        keep.retain(|entity| self.sim.world().contains(*entity));
        self.level += 1;
        self.sim.server_mut().change_level(&self.level.to_string(), &keep)?;
        self.place_level()
    }

    fn frame(&mut self) {
        for id in self.sim.clients().collect::<Vec<_>>() {
            if self.roll(3) == 0 && self.scenes.0.get_mut(&id).unwrap().enter_level() {
                self.sim.client_mut(id).ready().unwrap();
            }
        }
        self.scenes.0.values_mut().for_each(Scene::load);
        self.sim.step_with(&mut self.scenes);
        self.scenes.0.iter_mut().for_each(|(id, scene)| scene.read(self.sim.client(*id).world(), &[]));
        let mut events = self.sim.take_server_events().into_iter();
        while let Some(event) = self.binder.poll_with(self.sim.server_mut(), |_| events.next()) {
            match event {
                BindEvent::Spawn { entity, .. } => self.binder.skip(entity),
                BindEvent::Unbound { object, .. } => assert!(self.objects.remove(&object)),
                _ => {}
            }
        }
        self.sim.clear_logs();
    }
}

fn play(seed: u64, tally: &mut Tally) -> Outcome {
    let (sim, dice, scenes) = (Sim::new(seed), SplitMix64::seed_from_u64(seed), Scenes(BTreeMap::new()));
    let mut run =
        Run { sim, binder: ServerBinder::default(), scenes, dice, objects: BTreeSet::new(), made: 0, level: 0 };
    run.sim.world_mut().register::<Bag>()?;
    run.place_level()?;
    for frame in 0..200 {
        if frame % 70 == 0 {
            let limit = [16 << 20, 16 << 20, 6000, 1000][run.roll(4)];
            run.join(limit);
        }
        if seed % 2 == 1 && run.roll(50) == 0 {
            run.change_level()?;
        }
        for _ in 0..run.roll(6) {
            use ErrorKind::{Cycle, NoComponent, NoEntity, OutOfRange};
            run.act().or_else(|error| match error.kind() {
                NoEntity | NoComponent | OutOfRange | Cycle => Ok(()),
                _ => Err(error),
            })?;
        }
        run.frame();
    }
    run.sim.clients().collect::<Vec<_>>().into_iter().for_each(|id| run.sim.set_link(id, clean()));
    (0..120).for_each(|_| run.frame());

    assert!(run.objects.iter().all(|object| run.binder.entity(object).is_some_and(|id| run.sim.world().contains(id))));
    for (id, scene) in &run.scenes.0 {
        scene.check_at_rest(run.sim.client(*id).world());
        let level = objects_of(run.level);
        assert!(
            scene.objects.range(level.clone()).eq(run.objects.range(level.clone())),
            "client {id} has the wrong level"
        );
        for (entity, object) in scene.binder.objects().filter(|bound| *bound.1 >= FIRST_PLACED) {
            assert_eq!(run.binder.object(entity), Some(object), "client {id} bound the wrong placed object");
        }
        let is_stray = |object: &&u32| !level.contains(object) && scene.binder.entity(object).is_none();
        assert_eq!(scene.objects.iter().find(is_stray), None, "client {id} has an object that no entity has");

        let mut heir = server();
        heir.restore(&run.sim.client(*id).world().snapshot())?;
        assert_has_all_of(heir.world(), run.sim.client(*id).world());
        scene.tally.iter().for_each(|(what, times)| *tally.entry(what).or_default() += times);
    }
    let mut heir = server();
    heir.restore(&run.sim.server().snapshot())?;
    assert_has_all_of(heir.world(), run.sim.world());
    assert_eq!(heir.world().len(), run.sim.world().len());
    Ok(())
}

#[track_caller]
fn assert_has_all_of(copy: &World, original: &World) {
    let describe = |world: &World, entity| {
        let fields = world.components(entity).flat_map(|component| world.schema().fields_of(component));
        let values: Vec<_> = fields.map(|field| (field, world.get_field(entity, field))).collect();
        (world.contains(entity), world.parent(entity), world.owner(entity), values)
    };
    original.entities().for_each(|entity| assert_eq!(describe(copy, entity), describe(original, entity)));
}

/// `BINDING_SEEDS=5000 cargo test --test binding random` tries more. A failure prints its seed last.
#[test]
fn l4_l5_objects_built_from_events_match_their_entities_in_random_games() -> Outcome {
    let (seeds, mut tally) = (std::env::var("BINDING_SEEDS").map_or(40, |seeds| seeds.parse().unwrap()), Tally::new());
    // In 163, an entity of the old level reaches a joiner after the change, and without its roster.
    for seed in (0..seeds).chain([163]) {
        println!("seed {seed}");
        play(seed, &mut tally)?;
    }
    for what in ["cancelled", "kept", "gone", "stranded", "over the limit", "resolved", "loaded", "in another level"] {
        assert!(tally.get(what) >= Some(&10), "too few were {what}: {tally:?}");
    }
    Ok(())
}
