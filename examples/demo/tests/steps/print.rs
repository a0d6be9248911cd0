//! Prints the map, and then a line of JSON for each of many steps: the pawn before, the input, and the pawn after.

use serde_json::{Value, json};
use statecast::{Client, EntityId, Error, Server, Step, World};
use statecast_demo::body::Body;
use statecast_demo::cart::Cart;
use statecast_demo::door::Door;
use statecast_demo::game;
use statecast_demo::map::{Land, Map};
use statecast_demo::shoot::Gun;
use statecast_demo::step::{Controls, step};
use statecast_sim::{Game, LinkSettings, Sim};

/// Its one client sends inputs, so that the server has steps to run.
struct Idle;

impl Game for Idle {
    fn tick(&mut self, _: &mut Server) -> Result<(), Error> {
        Ok(())
    }

    fn step(&mut self, client: &mut Client, _: &Step) -> Result<(), Error> {
        client.set_input(&Controls::default())
    }
}

fn describe(world: &World, entity: EntityId) -> Value {
    let Body { position, facing } = world.get(entity).unwrap();
    let mut components = json!({ "Body": { "position": position, "facing": facing } });
    if let Ok(cart) = world.get::<Cart>(entity) {
        components["Cart"] = json!({ "velocity": cart.velocity });
    }
    if let Ok(gun) = world.get::<Gun>(entity) {
        components["Gun"] = json!({ "cooldown": gun.cooldown });
    }
    if let Ok(door) = world.get::<Door>(entity) {
        components["Door"] = json!({ "is_open": door.is_open });
    }
    components
}

fn main() -> Result<(), Error> {
    let mut sim = Sim::with_server(game::new_server(Land::Island)?, 1);
    let client = sim.add_client(LinkSettings::default());
    sim.run(3);
    sim.server_mut().admit(client, None)?;
    sim.play(&mut Idle, 1);
    let (mut now, _) = sim.server().inputs::<Controls>()?[0];

    let (world, mut dice) = (sim.world_mut(), fastrand::Rng::with_seed(1));
    let doors: Vec<_> = world.iter::<Door>().map(|(door, _)| describe(world, door)).collect();
    println!("{}", json!({ "rows": world.iter::<Map>().next().unwrap().1.rows, "doors": doors }));

    let pawns = [world.spawn((Body::default(), Gun::default()))?, world.spawn((Body::default(), Cart::default()))?];
    let starts: Vec<_> = Land::Island.find(":_").collect();
    for pawn in pawns.into_iter().cycle().take(200) {
        world.set(pawn, Body::at(starts[dice.usize(..starts.len())]))?;
        let direction = [(); 2].map(|()| f64::from(dice.i8(-100..=100)) / 100.0);
        for _ in 0..40 {
            (now.pawn, now.is_missing) = (Some(pawn), dice.u8(..10) == 0);
            let controls = Controls { direction, aim: dice.f64() * 6.0 - 3.0, fire: dice.bool() };
            let before = describe(world, pawn);
            let has_fired = step(world, &now, &controls)?.has_fired;
            let line = json!({
                "before": before,
                "now": { "seconds": f64::from(now.seconds), "isMissing": now.is_missing },
                "controls": { "direction": direction, "aim": controls.aim, "fire": controls.fire },
                "after": describe(world, pawn),
                "hasFired": has_fired,
            });
            println!("{line}");
        }
    }
    Ok(())
}
