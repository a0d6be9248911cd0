//! Compares what clients hold with the trace itself. It reads nothing from the server's world, and does its own
//! arithmetic, so a fault in the store or the quantiser shows too.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::f64::consts::{PI, TAU};

use statecast::{Client, ClientEvent, ClientId, EntityId, Tick, WorldEvent};

use super::player::{Body, Life, Player};
use crate::motion::Row;

/// Half a centimetre and half of a 10-bit step, with a little for the floats' own rounding.
const POSITION_TOLERANCE: f64 = 0.005 + 1e-6;
const YAW_TOLERANCE: f64 = PI / 1024.0 + 1e-6;
const MAX_EXAMPLES: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Audit {
    clients: BTreeMap<ClientId, Lives>,
    pub(super) findings: Findings,
}

/// What one client's events say.
#[derive(Debug, Default)]
struct Lives {
    /// The entities that it has, each with the tick last confirmed and the step that this shows.
    here: HashMap<EntityId, Option<(Tick, u64)>>,
    /// Clients see everything, so no entity may appear twice.
    appeared: HashSet<EntityId>,
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) states_checked: u64,
    pub(super) violations: u64,
    /// The first few violations, in words.
    pub(super) examples: Vec<String>,
}

impl Findings {
    fn violation(&mut self, client: ClientId, what: String) {
        self.violations += 1;
        if self.examples.len() < MAX_EXAMPLES {
            self.examples.push(format!("client {client}: {what}"));
        }
    }
}

impl Audit {
    /// Checks a client that has just handled a datagram. Returns the states that are new to it, by step and entity.
    pub(super) fn check(&mut self, player: &Player, id: ClientId, client: &Client, events: &[ClientEvent]) -> Vec<Row> {
        let (lives, findings) = (self.clients.entry(id).or_default(), &mut self.findings);
        for event in events {
            if let Err(what) = lives.follow(player, event) {
                findings.violation(id, what);
            }
        }
        let (mut held, mut applied) = (0, Vec::new());
        for (entity, body) in client.world().iter::<Body>() {
            findings.states_checked += 1;
            let (Some(life), Some(confirmed)) = (player.life(entity), lives.here.get_mut(&entity)) else {
                findings.violation(id, format!("holds entity {entity}, which never appeared"));
                continue;
            };
            held += 1;
            let tick = client.confirmed_tick(entity);
            let Some((tick, step)) = tick.and_then(|tick| Some((tick, player.step_at(tick)?))) else {
                findings.violation(id, format!("holds entity {entity} with no tick of the trace"));
                continue;
            };
            let before = confirmed.replace((tick, step));
            let problem = match before {
                Some((earlier, _)) if tick < earlier => Some("comes after a later tick".into()),
                _ => difference(player, life, step, &body),
            };
            if let Some(problem) = problem {
                findings.violation(id, format!("{} {problem}", player.motion.describe(step, life.entity)));
            }
            if before.is_none_or(|(_, earlier)| step != earlier) {
                let Body { position: [x, y, z], yaw } = body;
                applied.push(Row { step, entity: life.entity, position: [x, y, z], yaw: yaw.into() });
            }
        }
        if held < lives.here.len() {
            findings.violation(id, "an entity went with no event".into());
            lives.here.retain(|&entity, _| client.world().get::<Body>(entity).is_ok());
        }
        applied.sort_unstable_by_key(|row| (row.step, row.entity));
        applied
    }

    /// Whether a client holds the latest step's entities, confirmed at that step, and no others.
    pub(super) fn has_caught_up(&self, player: &Player, id: ClientId) -> bool {
        let here = self.clients.get(&id).map(|lives| &lives.here);
        let confirmed = |entity| Some((*here?.get(&entity)?)?.1);
        here.map_or(0, HashMap::len) == player.present().len()
            && player.present().all(|entity| confirmed(entity) == Some(player.latest_step()))
    }

    /// For when the client has had its time to catch up.
    pub(super) fn check_end(&mut self, player: &Player, id: ClientId) {
        if !self.has_caught_up(player, id) {
            let tick = player.motion.tick(player.latest_step());
            self.findings.violation(id, format!("never reached the state of the last tick, {tick}"));
        }
    }
}

impl Lives {
    /// An entity appears once, and disappears once, after its rows have ended.
    fn follow(&mut self, player: &Player, event: &ClientEvent) -> Result<(), String> {
        let (entity, appears) = match event {
            ClientEvent::Disconnected { reason, .. } => return Err(format!("was disconnected: {reason}")),
            ClientEvent::World(WorldEvent::Appeared { entity, .. }) => (*entity, true),
            ClientEvent::World(WorldEvent::Disappeared { entity, .. }) => (*entity, false),
            _ => return Ok(()),
        };
        // A client's controller is no part of the trace.
        let Some(life) = player.life(entity) else { return Ok(()) };
        let problem = if appears {
            self.here.insert(entity, None);
            (!self.appeared.insert(entity)).then_some("appeared twice")
        } else if self.here.remove(&entity).is_none() {
            Some("disappeared without having appeared")
        } else {
            (life.last == player.latest_step()).then_some("disappeared while the trace still has it")
        };
        problem.map_or(Ok(()), |problem| Err(format!("{} {problem}", player.motion.describe(life.last, life.entity))))
    }
}

/// How a client's state differs from the trace's at that step, beyond rounding.
fn difference(player: &Player, life: Life, step: u64, body: &Body) -> Option<String> {
    let row = player.motion.row(step, life.entity).filter(|_| (life.first..=life.last).contains(&step));
    let Some(row) = row else { return Some("is outside its life in the trace".into()) };
    let position = body.position;
    let turn = (f64::from(body.yaw) - row.yaw + PI).rem_euclid(TAU) - PI;
    let close = position.iter().zip(row.position).all(|(held, real)| (held - real).abs() <= POSITION_TOLERANCE);
    let same = close && turn.abs() <= YAW_TOLERANCE;
    (!same).then(|| {
        format!("is at {position:.2?}, yaw {:.3}, but the trace has {:?}, yaw {}", body.yaw, row.position, row.yaw)
    })
}
