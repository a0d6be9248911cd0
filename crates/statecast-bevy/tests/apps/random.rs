//! Random games on a host or a server, after which each player's Bevy world must be the server's, as far as it may see.

use fastrand::Rng;

use crate::support::*;

struct Game {
    sim: AppSim,
    server: AppId,
    players: Vec<AppId>,
    dice: Rng,
}

#[derive(Component, Replicate, Clone, PartialEq)]
#[require(Loading)]
struct Model;

/// Some entities take a while to load, some are drawn smoothly, and the server accepts two requests in three.
fn game() -> App {
    let mut app = app();
    app.replicate::<Model>().register_required_components::<Hunter, Smooth>().watch::<Health>();
    app.add_systems(Update, |loading: Query<Entity, With<Loading>>, mut frames: Local<u32>, mut commands: Commands| {
        *frames += 1;
        loading.iter().filter(|_| frames.is_multiple_of(20)).for_each(|it| _ = commands.entity(it).remove::<Loading>());
    });
    app.add_observer(|requested: On<Requested>, mut count: Local<u32>, mut commands: Commands| {
        *count += 1;
        if count.is_multiple_of(3) { commands.refuse(&requested, "no") } else { _ = commands.accept(&requested) }
    });
    app
}

impl Game {
    fn pick<C: Component>(&mut self, app: AppId) -> Option<Entity> {
        let mut all = self.sim.all::<C>(app);
        let world = self.sim.world(app);
        all.retain(|it| {
            !world.entity(*it).contains::<Controller>() && !world.entity(*it).contains::<LocalController>()
        });
        self.dice.choice(all)
    }

    /// Gives an entity a random value, or takes one away.
    fn write(&mut self, app: AppId, entity: Entity) {
        let (prey, number) = (self.pick::<NetId>(app), self.dice.u8(..));
        let mut entity = self.sim.world_mut(app).entity_mut(entity);
        match self.dice.u8(..7) {
            0 | 1 => entity.insert(Health(number)),
            2 | 3 => entity.insert(Hunter { prey, arrows: number }),
            4 => entity.insert(Transform::from_xyz(number.into(), 0.0, 0.0)),
            5 => entity.remove::<Health>(),
            _ => entity.remove::<(Hunter, Transform)>(),
        };
    }

    fn move_on_server(&mut self) -> Option<()> {
        let server = self.server;
        match self.dice.u8(..12) {
            0 => _ = self.sim.spawn(server, Model),
            1 | 2 => _ = self.sim.spawn(server, Health(0)),
            _ => {}
        }
        let (entity, other) = self.pick::<Replicated>(server).zip(self.pick::<Replicated>(server))?;
        let controller = self.sim.controller(*self.dice.choice(&self.players)?, server)?;
        let world = self.sim.world(server);
        let above = std::iter::successors(Some(other), |it| world.get::<ChildOf>(*it).map(ChildOf::parent));
        let is_cycle = above.into_iter().any(|ancestor| ancestor == entity);
        let mut subject = self.sim.world_mut(server).entity_mut(entity);
        match self.dice.u8(..20) {
            0 | 1 => subject.despawn(),
            2 => _ = subject.remove::<Replicated>(),
            3 | 4 if !is_cycle => _ = subject.insert(ChildOf(other)),
            5 => _ = subject.remove::<ChildOf>(),
            6 => _ = subject.insert(NetVisibility::Clients(vec![controller])),
            7 => _ = subject.remove::<NetVisibility>(),
            8 => _ = subject.insert(Owner(controller)),
            9 => _ = subject.insert(PawnOf(controller)),
            10 | 11 => _ = subject.insert(Authority(controller)),
            12 => _ = subject.insert(AutoAccept),
            _ => self.write(server, entity),
        }
        Some(())
    }

    fn move_on_client(&mut self) -> Option<()> {
        let player = *self.dice.choice(&self.players).filter(|player| **player != self.server)?;
        let (any, held) = (self.pick::<Replica>(player), self.pick::<HasAuthority>(player));
        match self.dice.u8(..12) {
            0 => _ = self.sim.spawn(player, Health(1)),
            1 => self.sim.command(player, |commands| any.map(|it| _ = commands.entity(it).request_authority()))?,
            2 => self.sim.command(player, |commands| held.map(|it| _ = commands.entity(it).release_authority()))?,
            3 => _ = self.sim.world_mut(player).despawn(held?),
            _ => self.write(player, held?),
        }
        Some(())
    }

    fn may_see(&self, controller: Entity, entity: Entity) -> bool {
        let entity = self.sim.world(self.server).entity(entity);
        let parent = entity.get::<ChildOf>().filter(|it| self.sim.world(self.server).get::<Replicated>(it.0).is_some());
        let is_allowed = match entity.get::<NetVisibility>() {
            Some(NetVisibility::Clients(players)) => players.contains(&controller),
            _ => !entity.contains::<Controller>() || entity.id() == controller,
        };
        is_allowed && parent.is_none_or(|parent| self.may_see(controller, parent.0))
    }

    /// Returns how many entities it compared.
    fn check(&mut self, player: AppId) -> usize {
        let (server, mut visible) = (self.server, self.sim.all::<Replicated>(self.server));
        let controller = self.sim.controller(player, server).unwrap();
        visible.retain(|entity| self.may_see(controller, *entity));
        assert!(player == server || self.sim.all::<Replicated>(player).len() == visible.len(), "it has other entities");
        let (sim, here, there) = (&self.sim, self.sim.world(server), self.sim.world(player));
        for &entity in &visible {
            let (truth, copy) = (here.entity(entity), there.entity(sim.seen(server, entity, player)));
            let map = |entity: Entity| sim.counterpart(server, entity, player);
            let owns = truth.get::<Owner>() == Some(&Owner(controller)) || entity == controller;
            assert_eq!(copy.contains::<Owned>(), owns, "{entity}");
            assert_eq!(copy.contains::<Possessed>(), truth.get() == Some(&PawnOf(controller)), "{entity}");
            assert_eq!(copy.contains::<HasAuthority>(), truth.get() == Some(&Authority(controller)), "{entity}");
            if player != server {
                assert_eq!(
                    copy.get::<ChildOf>().map(|it| it.0),
                    truth.get::<ChildOf>().and_then(|it| map(it.0)),
                    "{entity}"
                );
                assert_eq!(
                    copy.get::<Owner>().map(|it| it.0),
                    truth.get::<Owner>().and_then(|it| map(it.0)),
                    "{entity}"
                );
                assert_eq!(copy.get::<Health>(), truth.get(), "{entity}");
                assert_eq!(
                    copy.get::<Transform>().map(|it| it.translation),
                    truth.get::<Transform>().map(|it| it.translation),
                    "{entity}"
                );
                let hunter =
                    copy.get::<Hunter>().map(|it| (it.arrows, it.prey.filter(|it| there.get_entity(*it).is_ok())));
                assert_eq!(hunter, truth.get::<Hunter>().map(|it| (it.arrows, it.prey.and_then(map))), "{entity}");
            }
        }
        visible.len()
    }
}

fn play(seed: u64) -> usize {
    let mut sim = AppSim::new(seed);
    let server = if seed.is_multiple_of(2) { sim.host(game()) } else { sim.serve(game()) };
    let players = Vec::from_iter(seed.is_multiple_of(2).then_some(server));
    let (mut game, mut compared) = (Game { sim, server, players, dice: Rng::with_seed(seed) }, 0);
    for _ in 0..2 {
        game.players.push(game.sim.join(self::game(), server, lossy()));
        for _ in 0..150 {
            game.move_on_server();
            game.move_on_client();
            game.sim.step();
        }
        game.sim.rest();
        // A field may name an entity that has lost its mark.
        assert_eq!(game.sim.errors(server).into_iter().find(|error| !error.contains("mark it `Replicated`")), None);
        compared += game.players.clone().into_iter().map(|player| game.check(player)).sum::<usize>();
    }
    compared
}

#[test]
fn c1_c3_c5_c7_and_c10_every_bevy_world_ends_as_the_servers() {
    // `STATECAST_SEEDS=100..200` makes another search.
    let seeds = std::env::var("STATECAST_SEEDS").unwrap_or("0..20".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|seed| seed.parse::<u64>().unwrap());
    let compared: usize = (first..end).inspect(|seed| println!("seed {seed}")).map(play).sum();
    assert!(compared > 20 * (end - first) as usize, "only {compared} entities were compared");
}
