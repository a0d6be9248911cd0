//! A door that the server owns. No client may call it, so a player asks on its own controller, and the server decides.

use statecast::{Call, EntityId, Error, Replicate, ServerEvent};
use statecast_sim::{LinkSettings, Sim};

#[derive(Replicate, Default)]
struct Door {
    open: bool,
}

#[derive(Call)]
#[net(to = server)]
struct Open {
    door: EntityId,
}

/// Runs the server for a second.
fn serve(sim: &mut Sim) {
    for _ in 0..30 {
        sim.step();
        for event in sim.take_server_events() {
            match event {
                ServerEvent::Call(call) => {
                    if let Some(Open { door }) = call.get() {
                        // The client chose this id, so it may be stale or not a door.
                        sim.world_mut().update(door, |door: &mut Door| door.open = true).ok();
                    }
                }
                ServerEvent::CallDropped(dropped) => println!("{dropped}"),
                _ => {}
            }
        }
    }
}

fn main() -> Result<(), Error> {
    let mut sim = Sim::new(1);
    sim.world_mut().add_call(Open::definition())?;
    let door = sim.world_mut().spawn(Door::default())?;
    let player = sim.join(LinkSettings::default());
    sim.settle();

    sim.client_mut(player).call_on(door, &Open { door })?;
    serve(&mut sim);
    assert!(!sim.client(player).world().get::<Door>(door)?.open);

    sim.client_mut(player).call(&Open { door })?;
    serve(&mut sim);
    assert!(sim.client(player).world().get::<Door>(door)?.open);
    println!("call `Open` on the player's controller opened the door");
    Ok(())
}

#[test]
fn u5_a_client_opens_the_servers_door_by_a_call_on_its_own_controller() -> Result<(), Error> {
    main()
}
