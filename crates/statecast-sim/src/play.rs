//! Runs a game's own tick, step and frame on the simulator.

use std::collections::BTreeMap;

use statecast::{
    Cause, Client, ClientEvent, ClientId, EntityId, Error, FieldId, Next, Server, ServerEvent, Step, Tick, Time, Value,
};

use crate::Probe;

/// A game that has inputs or predicts, for [`Sim::play`](crate::Sim::play). One value plays the server and every client.
///
/// An error fails the test with its text.
///
/// ```
/// use statecast::{Client, Error, Replicate, Server, Step, World};
/// use statecast_sim::{Game, LinkSettings, Sim};
///
/// #[derive(Replicate, Default)]
/// struct Place(i32);
/// #[derive(Replicate, Default)]
/// struct Stride(i8);
///
/// fn walk(world: &mut World, step: &Step, stride: &Stride) -> Result<(), Error> {
///     step.pawn.map_or(Ok(()), |pawn| world.update(pawn, |place: &mut Place| place.0 += i32::from(stride.0)))
/// }
///
/// struct Walking;
///
/// impl Game for Walking {
///     fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
///         server.inputs()?.iter().try_for_each(|(step, stride)| walk(server.world_mut(), step, stride))
///     }
///
///     fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
///         client.set_input(&Stride(1))?;
///         let stride = client.input()?;
///         walk(client.world_mut(), step, &stride)
///     }
/// }
///
/// let mut sim = Sim::new(7);
/// sim.server_mut().add_input::<Stride>()?;
/// let pawn = sim.world_mut().spawn(Place(0))?;
/// let player = sim.join(LinkSettings::default().delay(std::time::Duration::from_millis(75)));
/// sim.server_mut().possess(player, pawn)?;
/// sim.check_replays();
/// sim.play(&mut Walking, 100);
/// assert!(sim.client(player).world().get::<Place>(pawn)?.0 > sim.world().get::<Place>(pawn)?.0);
/// # Ok::<(), Error>(())
/// ```
pub trait Game {
    /// The server's work before each of its ticks: taking the inputs, and running the step function. The simulator has
    /// polled its events, and given them to [`server_event`](Self::server_event).
    fn tick(&mut self, server: &mut Server) -> Result<(), Error>;

    /// A client's [step](Next::Step), new or replayed.
    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error>;

    /// A client's [rollback](Next::Rollback).
    fn roll_back(&mut self, _client: &mut Client, _to: Tick, _cause: Cause) -> Result<(), Error> {
        Ok(())
    }

    /// An event in the log of the server's, once, before the next [`tick`](Self::tick).
    fn server_event(&mut self, _server: &mut Server, _event: &ServerEvent) -> Result<(), Error> {
        Ok(())
    }

    /// A client's event. It is in the simulator's log as well.
    fn client_event(&mut self, _id: ClientId, _client: &Client, _event: &ClientEvent) -> Result<(), Error> {
        Ok(())
    }

    /// The end of a client's frame: this is what its player sees.
    fn draw(&mut self, _client: &Client, _now: Time) -> Result<(), Error> {
        Ok(())
    }
}

pub(crate) struct Player<'a, G> {
    pub(crate) game: &'a mut G,
    pub(crate) checks_replays: bool,
}

/// Every field of every predicted entity, in order. A component is there as its entity's and its name's entry too.
type Outcome = BTreeMap<(EntityId, String, Option<FieldId>), Value>;

fn outcome(client: &Client) -> Result<Outcome, Error> {
    let (world, mut outcome) = (client.world(), Outcome::new());
    // A stand-in that the step spawned is predicted before it is listed.
    for entity in world.entities().filter(|entity| client.is_predicted(*entity)) {
        for component in world.components(entity) {
            let name = world.schema().component(component).map(|def| def.name.to_string()).unwrap_or_default();
            for field in world.schema().fields_of(component) {
                outcome.insert((entity, name.clone(), Some(field)), world.get_field(entity, field)?);
            }
            outcome.insert((entity, name, None), Value::Bool(true));
        }
    }
    Ok(outcome)
}

impl<G: Game> Player<'_, G> {
    fn run_frame(&mut self, id: ClientId, client: &mut Client, now: Time) -> Result<(), Error> {
        let mut first: Option<Outcome> = None;
        while let Some(next) = client.next_step(now) {
            let step = match next {
                Next::Step(step) => step,
                Next::Rollback { to, cause, .. } => {
                    self.game.roll_back(client, to, cause)?;
                    continue;
                }
                _ => continue,
            };
            self.game.step(client, &step)?;
            // One tick is replayed at once, since by the next frame what is not predicted may have changed.
            if let Some(first) = first.take() {
                compare(id, client, &step, &first, &outcome(client)?);
            } else if self.checks_replays && !step.is_replay {
                first = Some(outcome(client)?);
                client.roll_back(Tick::new(step.tick.get() - 1));
            }
        }
        Ok(())
    }
}

fn compare(id: ClientId, client: &Client, step: &Step, first: &Outcome, second: &Outcome) {
    let Some(key) = first.keys().chain(second.keys()).filter(|key| first.get(key) != second.get(key)).min() else {
        return;
    };
    let (entity, component, field) = key;
    let difference = match field.and_then(|field| client.world().schema().field(field)) {
        Some((_, def)) => {
            format!(
                "field `{component}.{}`: the step gave {:?}, and its replay {:?}",
                def.name, first[key], second[key]
            )
        }
        None if first.contains_key(key) => {
            format!("component `{component}`: it is there after the step, not its replay")
        }
        None => format!("component `{component}`: it is there after the replay, not the step"),
    };
    panic!(
        "a replay differs: client {id}, tick {}, entity {entity}, {difference}. A step may use only its input, the \
         world, and state that the game rolls back",
        step.tick
    );
}

impl<G: Game> Probe for Player<'_, G> {
    fn handled(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) {
        events.iter().for_each(|event| succeed(self.game.client_event(id, client, event)));
    }

    fn frame(&mut self, id: ClientId, client: &mut Client, now: Time) {
        succeed(self.run_frame(id, client, now));
    }

    fn drawn(&mut self, _: ClientId, client: &Client, now: Time) {
        succeed(self.game.draw(client, now));
    }
}

pub(crate) fn succeed(result: Result<(), Error>) {
    if let Err(error) = result {
        panic!("the game failed: {error}");
    }
}
