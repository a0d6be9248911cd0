//! What a tool hears of a server, and the figures that it can read.

use super::view::Phase;
use super::{Server, ServerEvent};
use crate::base::{ClientId, EntityId, Stats, Tick, Time};
use crate::schema::CallDef;
use crate::wire::{CallTraffic, Traffic};

/// A tool that watches a [`Server`] without the game's loop knowing of it, as the inspector does.
///
/// It can change nothing, and the bytes that clients are sent are the same with and without it.
///
/// ```
/// use statecast::{Observer, Server, ServerSettings, Time};
///
/// struct Census;
///
/// impl Observer for Census {
///     fn after_tick(&mut self, server: &Server, _now: Time) {
///         println!("{} entities", server.world().len());
///     }
/// }
///
/// let mut server = Server::new(ServerSettings::default())?;
/// server.observe(Census);
/// server.tick(Time::ZERO);
/// # Ok::<(), statecast::Error>(())
/// ```
pub trait Observer: Send + Sync + 'static {
    /// [`Server::tick`] is about to do its work.
    fn before_tick(&mut self) {}

    /// [`Server::tick`] has done its work, and returns when this does.
    fn after_tick(&mut self, _server: &Server, _now: Time) {}

    /// The game is being given this event. An observer also gets [`Refused`](ServerEvent::Refused) for
    /// what the game refuses itself.
    fn event(&mut self, _event: &ServerEvent) {}

    /// Whether to count [`Server::traffic`] and [`Server::call_traffic`], which costs time. It is asked on each tick.
    fn wants_traffic(&self) -> bool {
        false
    }
}

/// For tools.
impl Server {
    /// Adds an observer, which lives as long as the server.
    pub fn observe(&mut self, observer: impl Observer) {
        self.observers.push(Box::new(observer));
    }

    /// Where the bits made for a client went, since an observer came to [want](Observer::wants_traffic) that; `None`
    /// while none does. Lost packets count too, and nothing counts as [`wasted`](Traffic::wasted).
    pub fn traffic(&self, client: ClientId) -> Option<&Traffic> {
        Some(&self.peers.session(client).ok()?.flow.meter.as_ref()?.traffic)
    }

    /// The calls that have passed between the server and a client, over the same time as [`traffic`](Self::traffic).
    pub fn call_traffic(&self, client: ClientId) -> impl Iterator<Item = (&CallDef, CallTraffic)> {
        let meter = self.peers.session(client).ok().and_then(|session| session.flow.meter.as_ref());
        let calls = meter.into_iter().flat_map(|meter| &meter.calls);
        calls.map(|(call, traffic)| (&self.world.schema().calls[*call as usize].def, *traffic))
    }

    /// The counts of [`stats`](Self::stats), summed over every connection that there has been. Its round trip and loss
    /// are zero.
    pub fn total_stats(&self) -> Stats {
        self.peers.all.iter().fold(self.peers.ended, |total, (_, peer)| total.plus(&peer.socket.stats))
    }

    /// Whether a client [`sees`](Self::sees) an entity and has acknowledged it, and if so as of which tick.
    pub fn acknowledged(&self, client: ClientId, entity: EntityId) -> Option<Tick> {
        let (view, slot) = (&self.peers.session(client).ok()?.view, self.world.state.store.pages.slot(entity)?);
        match view.visible.contains(slot).then(|| view.baselines.standing(slot))? {
            Some(standing) => (standing.phase != Phase::Entering).then_some(standing.ticks[0]),
            None => Some(view.baselines.horizon()),
        }
    }

    /// An entity's place as distance is measured: its `#[net(position)]` field, through its parents if that is a
    /// [`Transform`](crate::Transform). Where only two coordinates [count](crate::Space), they come first and the third
    /// is zero. A component that is new to the schema counts from the next tick.
    pub fn position(&self, entity: EntityId) -> Option<[f64; 3]> {
        self.replicator.interest.grid.position(&self.world.state, self.world.state.store.pages.slot(entity)?)
    }

    /// The [position](Self::position) and the radius of each viewpoint that a client saw from at the last tick.
    #[doc(hidden)]
    pub fn view_ranges(&self, client: ClientId) -> impl Iterator<Item = ([f64; 3], f64)> {
        let interest = &self.replicator.interest;
        let viewer = interest.viewers.index(client).map(|index| interest.viewers.eyes(index).through);
        viewer.into_iter().flat_map(|viewer| interest.grid.view_ranges(viewer))
    }

    pub(super) fn tell_observers(&mut self, event: &ServerEvent) {
        self.observers.iter_mut().for_each(|observer| observer.event(event));
    }

    pub(super) fn tick_observed(&mut self, now: Time) {
        let mut observers = std::mem::take(&mut self.observers);
        observers.iter_mut().for_each(|observer| observer.before_tick());
        let is_metered = observers.iter().any(|observer| observer.wants_traffic());
        if self.replicator.set_metered(is_metered) || is_metered {
            for (_, session, _) in self.peers.sessions_mut() {
                session.flow.meter = is_metered.then(|| session.flow.meter.take().unwrap_or_default());
            }
        }
        self.run_tick(now);
        observers.iter_mut().for_each(|observer| observer.after_tick(self, now));
        self.observers = observers;
    }
}
