//! A game of walking, driving and shooting along a line, which logs all that it is asked to do.

use std::time::Duration;

use statecast::{Cause, Client, ClientId, EntityId, Error, Replicate, Server, ServerSettings, Step, Tick, Time, World};
use statecast_sim::{Game, LinkSettings, Sim};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Body {
    #[net(precision = 0.01, interpolate)]
    pub(crate) x: f32,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Gun {
    pub(crate) cooldown: u8,
    pub(crate) fired: u32,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Shot {
    pub(crate) by: EntityId,
    pub(crate) life: u8,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Seat(pub(crate) EntityId);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Riding(pub(crate) EntityId);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Health(pub(crate) u32);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Move {
    #[net(range = -1.0..=1.0, precision = 0.01)]
    pub(crate) speed: f32,
    pub(crate) fire: bool,
    pub(crate) board: EntityId,
}

pub(crate) const STILL: Move = Move { speed: 0.0, fire: false, board: EntityId::NONE };
pub(crate) const RIGHT: Move = Move { speed: 1.0, ..STILL };
pub(crate) const FIRE: Move = Move { fire: true, ..STILL };

/// Another input on every tick, so that a late one cannot go unnoticed.
pub(crate) fn weaving(tick: u64) -> Move {
    Move { speed: (tick % 201 * 37 % 201) as f32 / 100.0 - 1.0, ..STILL }
}

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn slow() -> LinkSettings {
    LinkSettings::default().delay(ms(75))
}

pub(crate) fn poor() -> LinkSettings {
    slow().jitter(ms(20)).loss(0.05)
}

/// The step function. Returns whether to play the sound of a shot.
pub(crate) fn play(world: &mut World, step: &Step, input: &Move, shot_life: u8) -> Result<bool, Error> {
    let Some(pawn) = step.pawn.filter(|pawn| world.has::<Body>(*pawn)) else { return Ok(false) };
    let shots: Vec<_> =
        world.iter::<Shot>().filter(|(id, shot)| shot.by == pawn && step.may_write(world, *id)).collect();
    for (id, shot) in shots {
        world.update(id, |body: &mut Body| body.x += 2.0)?;
        if shot.life == 0 { world.despawn(id)? } else { world.set(id, Shot { life: shot.life - 1, ..shot })? }
    }
    if step.may_write(world, input.board) && world.get::<Seat>(input.board).is_ok_and(|seat| seat == Seat::default()) {
        world.set(input.board, Seat(pawn))?;
        world.insert(pawn, Riding(input.board))?;
    }
    let vehicle =
        world.get::<Riding>(pawn).ok().map(|riding| riding.0).filter(|vehicle| step.may_write(world, *vehicle));
    for mover in vehicle.into_iter().chain([pawn]) {
        world.update(mover, |body: &mut Body| body.x += input.speed)?;
    }
    let Ok(gun) = world.get::<Gun>(pawn) else { return Ok(false) };
    if !input.fire || gun.cooldown > 0 {
        return world.set(pawn, Gun { cooldown: gun.cooldown.saturating_sub(1), ..gun }).map(|()| false);
    }
    world.set(pawn, Gun { cooldown: 2, fired: gun.fired + 1 })?;
    step.spawn(world, 0, (world.get::<Body>(pawn)?, Shot { by: pawn, life: shot_life }))?;
    Ok(step.once(world, 0))
}

pub(crate) struct Arena {
    /// What every player presses on a tick.
    pub(crate) script: Box<dyn FnMut(u64) -> Move>,
    /// What only the server knows of: a wall that stops pawns, and a ban on shooting.
    pub(crate) wall: f32,
    pub(crate) is_truce: bool,
    pub(crate) shot_life: u8,
    /// Each step with its input, and where it left the pawn.
    pub(crate) served: Vec<(Step, Move, f32)>,
    pub(crate) stepped: Vec<(Step, Move, f32)>,
    pub(crate) rollbacks: Vec<(Tick, Cause)>,
    pub(crate) sounds: Vec<Tick>,
    /// The pawn on each frame.
    pub(crate) drawn: Vec<f32>,
}

impl Arena {
    pub(crate) fn new() -> Arena {
        Arena {
            script: Box::new(|_| STILL),
            wall: f32::MAX,
            is_truce: false,
            shot_life: 30,
            served: Vec::new(),
            stepped: Vec::new(),
            rollbacks: Vec::new(),
            sounds: Vec::new(),
            drawn: Vec::new(),
        }
    }

    pub(crate) fn press(&mut self, input: Move) {
        self.script = Box::new(move |_| input);
    }

    /// Presses something on the next tick, and then nothing.
    pub(crate) fn tap(&mut self, input: Move) {
        let mut input = Some(input);
        self.script = Box::new(move |_| input.take().unwrap_or(STILL));
    }

    pub(crate) fn forget(&mut self) {
        self.served.clear();
        self.stepped.clear();
        self.rollbacks.clear();
        self.sounds.clear();
        self.drawn.clear();
    }

    pub(crate) fn missing(&self) -> usize {
        self.served.iter().filter(|served| served.0.is_missing).count()
    }

    pub(crate) fn fresh(&self) -> impl Iterator<Item = &(Step, Move, f32)> {
        self.stepped.iter().filter(|stepped| !stepped.0.is_replay)
    }
}

pub(crate) fn x(world: &World, entity: impl Into<Option<EntityId>>) -> f32 {
    entity.into().and_then(|entity| world.get::<Body>(entity).ok()).map_or(f32::NAN, |body| body.x)
}

impl Game for Arena {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        for (step, input) in server.inputs::<Move>()? {
            let world = server.world_mut();
            let is_blocked = x(world, step.pawn) + input.speed > self.wall;
            let speed = if is_blocked { 0.0 } else { input.speed };
            play(world, &step, &Move { speed, fire: input.fire && !self.is_truce, ..input }, self.shot_life)?;
            self.served.push((step, input, x(world, step.pawn)));
        }
        Ok(())
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        if !step.is_replay {
            client.set_input(&(self.script)(step.tick.get()))?;
        }
        let input = client.input()?;
        self.sounds.extend(play(client.world_mut(), step, &input, self.shot_life)?.then_some(step.tick));
        self.stepped.push((*step, input, x(client.world(), step.pawn)));
        Ok(())
    }

    fn roll_back(&mut self, _: &mut Client, to: Tick, cause: Cause) -> Result<(), Error> {
        self.rollbacks.push((to, cause));
        Ok(())
    }

    fn draw(&mut self, client: &Client, _: Time) -> Result<(), Error> {
        self.drawn.extend(client.pawn().and_then(|pawn| client.shown::<Body>(pawn).ok()).map(|body| body.x));
        Ok(())
    }
}

pub(crate) fn empty(settings: ServerSettings, seed: u64) -> Sim {
    let mut server = Server::new(settings).unwrap();
    server.add_input::<Move>().unwrap();
    let world = server.world_mut();
    let types = [world.register::<Body>(), world.register::<Gun>(), world.register::<Shot>()];
    let more = [world.register::<Seat>(), world.register::<Riding>(), world.register::<Health>()];
    assert!(types.iter().chain(&more).all(Result::is_ok));
    Sim::with_server(server, seed)
}

pub(crate) fn enter(sim: &mut Sim, link: LinkSettings) -> (ClientId, EntityId) {
    let client = sim.join(link);
    let pawn = sim.world_mut().spawn((Body::default(), Gun::default(), Health(100))).unwrap();
    sim.server_mut().possess(client, pawn).unwrap();
    (client, pawn)
}

/// One player who has been standing still for a while, and empty logs.
pub(crate) fn start_with(settings: ServerSettings, link: LinkSettings) -> (Sim, Arena, ClientId, EntityId) {
    start_from(5, settings, link)
}

pub(crate) fn start_from(seed: u64, settings: ServerSettings, link: LinkSettings) -> (Sim, Arena, ClientId, EntityId) {
    let (mut sim, mut game) = (empty(settings, seed), Arena::new());
    let (client, pawn) = enter(&mut sim, link);
    sim.play(&mut game, 200);
    assert!(sim.client(client).is_predicted(pawn));
    sim.clear_logs();
    game.forget();
    (sim, game, client, pawn)
}

pub(crate) fn start(link: LinkSettings) -> (Sim, Arena, ClientId, EntityId) {
    start_with(ServerSettings::default(), link)
}

/// How many ticks the client is ahead of the server's next.
pub(crate) fn lead(sim: &Sim, client: ClientId) -> i64 {
    sim.client(client).predicted_tick().unwrap().get() as i64 - sim.server().current_tick().get() as i64
}
