//! The part of the inspector that lives in the server.

use std::sync::Arc;
use std::time::Instant;

use statecast::{Observer, Server, ServerEvent, Time};

use crate::desk::Desk;
use crate::http::Listener;
use crate::notes::Notes;

pub(crate) struct Watcher {
    desk: Arc<Desk>,
    notes: Notes,
    tick_started: Instant,
    _listener: Listener,
}

impl Watcher {
    pub(crate) fn new(server: &Server, desk: Arc<Desk>, listener: Listener) -> Watcher {
        let notes = Notes { tick: server.current_tick().get(), ..Notes::default() };
        Watcher { desk, notes, tick_started: Instant::now(), _listener: listener }
    }
}

impl Observer for Watcher {
    fn before_tick(&mut self) {
        self.tick_started = Instant::now();
    }

    fn after_tick(&mut self, server: &Server, now: Time) {
        let (start, notes) = (Instant::now(), &mut self.notes);
        let took = start - self.tick_started;
        (notes.tick, notes.now) = (server.current_tick().get(), now);
        notes.ticks.add(took);
        if let Some(history) = &mut notes.history {
            history.tick(server, now, took);
        }
        self.desk.work(server, notes, start);
        notes.history.take_if(|history| history.is_forgotten(now));
        if let Some(history) = &mut notes.history {
            history.add_own_time(start.elapsed());
        }
    }

    fn event(&mut self, event: &ServerEvent) {
        self.notes.problems.hear(self.notes.tick, event);
    }

    fn wants_traffic(&self) -> bool {
        self.notes.history.is_some()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.desk.close();
    }
}
