//! Random games on lossy links, whose clients take up to 30 frames over each object.

mod scene;

use std::collections::{BTreeMap, BTreeSet};

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use scene::{Scene, Tally};
use statecast::{
    BindEvent, Client, ClientEvent, ClientId, ClientSettings, EntityId, ErrorKind, ServerBinder, To, Visibility,
};
use statecast_sim::{Probe, Sim};

use crate::support::*;

const PLACED: u32 = 12;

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
        self.scenes.0.insert(id, Scene::new(self.dice.next_u64(), PLACED, limit));
    }

    fn act(&mut self) -> Outcome {
        let (Some(entity), other) = (self.pick(), self.pick()) else { return self.spawn() };
        let (action, number, client) = (self.roll(20), self.roll(1000) as u32, self.roll(3));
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

    fn frame(&mut self) {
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
    let (sim, dice, objects) = (Sim::new(seed), SplitMix64::seed_from_u64(seed), (0..PLACED).collect());
    let mut run =
        Run { sim, binder: ServerBinder::default(), scenes: Scenes(BTreeMap::new()), dice, objects, made: PLACED };
    run.sim.world_mut().register::<Bag>()?;
    for object in 0..PLACED {
        run.binder.place(run.sim.world_mut(), &object.to_string(), object, (Health(1), Horn::default()))?;
    }
    for frame in 0..200 {
        if frame % 70 == 0 {
            let limit = [16 << 20, 16 << 20, 6000, 1000][run.roll(4)];
            run.join(limit);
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
        assert!(scene.objects.range(..PLACED).eq(run.objects.range(..PLACED)), "client {id} has the wrong level");
        let bound = scene.binder.objects().filter(|(_, object)| **object >= PLACED).count();
        assert_eq!(scene.objects.range(PLACED..).count(), bound, "client {id} has objects that no entity has");
        scene.tally.iter().for_each(|(what, times)| *tally.entry(what).or_default() += times);
    }
    Ok(())
}

/// `BINDING_SEEDS=5000 cargo test --test binding random` tries more. A failure prints its seed last.
#[test]
fn l4_l5_objects_built_from_events_match_their_entities_in_random_games() -> Outcome {
    let (seeds, mut tally) = (std::env::var("BINDING_SEEDS").map_or(40, |seeds| seeds.parse().unwrap()), Tally::new());
    for seed in 0..seeds {
        println!("seed {seed}");
        play(seed, &mut tally)?;
    }
    for what in ["cancelled", "kept", "gone", "stranded", "over the limit", "resolved", "loaded"] {
        assert!(tally.get(what) >= Some(&10), "too few were {what}: {tally:?}");
    }
    Ok(())
}
