//! A game with one player who draws 60 frames a second.

use std::time::Duration;

use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, EntityId, Error, Moment, Replicate, Server, ServerSettings,
    ShownEvent, Tick, Time,
};
use statecast_sim::{Direction, Fate, LinkSettings, Probe, Sim};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Body {
    #[net(precision = 0.01, interpolate)]
    pub(crate) x: f64,
}

pub(crate) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A host's own player.
pub(crate) fn instant() -> LinkSettings {
    LinkSettings::default()
}

pub(crate) fn steady() -> LinkSettings {
    instant().delay(ms(75))
}

pub(crate) fn poor() -> LinkSettings {
    steady().jitter(ms(20)).loss(0.05)
}

/// Calls a function on each frame that any client draws.
pub(crate) struct Watcher<F>(pub(crate) F);

impl<F: FnMut(ClientId, &Client, Time)> Probe for Watcher<F> {
    fn drawn(&mut self, id: ClientId, client: &Client, now: Time) {
        self.0(id, client, now);
    }
}

/// One frame of one entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) moment: Moment,
    pub(crate) x: f64,
    pub(crate) is_starved: bool,
}

pub(crate) struct Game {
    pub(crate) sim: Sim,
    pub(crate) player: ClientId,
}

impl Game {
    pub(crate) fn new(link: LinkSettings) -> Game {
        Game::with(ServerSettings::default(), ClientSettings::default(), link)
    }

    pub(crate) fn with(server: ServerSettings, client: ClientSettings, link: LinkSettings) -> Game {
        let mut sim = Sim::with_server(Server::new(server).unwrap(), 1);
        sim.check_contract();
        let player = sim.add_client_with(Client::new(client), link);
        sim.set_frame_rate(player, Some(60.0));
        sim.settle();
        Game { sim, player }
    }

    pub(crate) fn client(&self) -> &Client {
        self.sim.client(self.player)
    }

    /// The tick that writes belong to.
    pub(crate) fn tick(&self) -> Tick {
        self.sim.server().current_tick()
    }

    /// Spawns a body at zero, and waits until it is shown and the delay has settled.
    pub(crate) fn spawn(&mut self) -> EntityId {
        let body = self.sim.world_mut().spawn(Body::default()).unwrap();
        self.sim.run(90);
        body
    }

    /// Runs some ticks. `write` comes before each, with its number from 1, and `look` on each frame.
    pub(crate) fn film<T>(
        &mut self,
        ticks: u32,
        mut write: impl FnMut(&mut Sim, u32) -> Outcome,
        mut look: impl FnMut(&Client) -> T,
    ) -> Vec<T> {
        let (mut frames, player) = (Vec::new(), self.player);
        for tick in 1..=ticks {
            write(&mut self.sim, tick).unwrap();
            let keep = |id, client: &Client, _| frames.extend((id == player).then(|| look(client)));
            self.sim.step_with(&mut Watcher(keep));
        }
        frames
    }

    /// Moves a body by `step` on each of some ticks.
    pub(crate) fn walk(&mut self, body: EntityId, step: f64, ticks: u32) -> Vec<Frame> {
        self.film(ticks, |sim, _| sim.world_mut().update(body, |body: &mut Body| body.x += step), frame_of(body))
    }

    /// Runs `story` while all that the server sends is lost.
    pub(crate) fn unheard<T>(&mut self, story: impl FnOnce(&mut Game) -> T) -> T {
        self.sim.filter(self.player, Direction::ToClient, |_| Fate::Drop);
        let result = story(self);
        self.sim.release(self.player, Direction::ToClient);
        result
    }

    pub(crate) fn shown_events(&self) -> Vec<ShownEvent> {
        let shown =
            |event: &ClientEvent| if let ClientEvent::Shown(event) = event { Some(event.clone()) } else { None };
        self.sim.events(self.player).iter().filter_map(shown).collect()
    }
}

pub(crate) fn frame_of(body: EntityId) -> impl Fn(&Client) -> Frame {
    move |client| Frame {
        moment: client.shown_moment_of(body).unwrap(),
        x: client.shown::<Body>(body).unwrap().x,
        is_starved: client.is_starved(body),
    }
}

/// The furthest that any frame is from `path`, which is given the ticks since `origin`.
pub(crate) fn worst_error(frames: &[Frame], origin: Tick, path: impl Fn(f64) -> f64) -> f64 {
    assert!(!frames.is_empty());
    frames.iter().map(|frame| (frame.x - path(frame.moment.ticks_after(origin))).abs()).fold(0.0, f64::max)
}

pub(crate) fn longest_stride(frames: &[Frame]) -> f64 {
    frames.windows(2).map(|pair| (pair[1].x - pair[0].x).abs()).fold(0.0, f64::max)
}

pub(crate) fn starved_share(frames: &[Frame]) -> f64 {
    frames.iter().filter(|frame| frame.is_starved).count() as f64 / frames.len() as f64
}

/// A walk of 1 a tick whose first step is on the origin.
pub(crate) fn walk_of(steps: f64) -> impl Fn(f64) -> f64 {
    move |ticks| (ticks + 1.0).clamp(0.0, steps)
}
