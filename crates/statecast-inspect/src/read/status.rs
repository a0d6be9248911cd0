//! The server and its clients, now.

use serde::Serialize;
use serde_json::json;
use statecast::{ClientId, Server};

use super::catalog::Catalog;
use crate::desk::Desk;
use crate::http::{Failure, Response};
use crate::playback::Player;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Client {
    id: u64,
    name: Option<String>,
    user: Option<String>,
    pawn: Option<String>,
    state: &'static str,
    /// In milliseconds.
    round_trip: f64,
    loss: f32,
    calls_dropped: u64,
    inputs: u64,
    late_inputs: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    tick: u64,
    tick_rate: f64,
    entities: usize,
    level: Option<String>,
    problems: u64,
    clients: Vec<Client>,
    playback: Option<serde_json::Value>,
}

pub(crate) fn status(desk: &Desk, player: &Player) -> Result<Response, Failure> {
    let mut status = desk.ask(|server, notes| {
        notes.keep_history(server);
        let catalog = Catalog::new(server);
        Ok(Status {
            tick: notes.tick,
            tick_rate: server.tick_rate(),
            entities: server.world().len(),
            level: server.level().map(Into::into),
            problems: notes.problems.faults(),
            clients: server.clients().map(|id| client(server, &catalog, id)).collect(),
            playback: None,
        })
    })?;
    status.playback = player.playback().map(|it| {
        let [first, last, tick] = [it.first, it.last, it.tick].map(|tick| tick.get());
        json!({ "first": first, "last": last, "tick": tick, "speed": it.speed, "isPaused": it.is_paused })
    });
    Ok(Response::json(&status))
}

fn client(server: &Server, catalog: &Catalog, id: ClientId) -> Client {
    let stats = server.stats(id).unwrap_or_default();
    Client {
        id: id.get(),
        name: catalog.client_name(server, id),
        user: server.user(id).map(Into::into),
        pawn: server.pawn(id).map(|pawn| pawn.to_string()),
        state: match () {
            () if server.is_interrupted(id) => "cut off",
            () if !server.is_ready(id) => "loading the level",
            () => "playing",
        },
        round_trip: stats.round_trip.as_secs_f64() * 1e3,
        loss: stats.loss,
        calls_dropped: stats.calls_dropped,
        inputs: stats.inputs,
        late_inputs: stats.late_inputs,
    }
}
