//! The checker that users run has no false alarm in games whose clients make, hold and keep entities.

use statecast::{Client, ClientSettings, ServerEvent, ServerSettings};
use statecast_sim::{Noticed, Sim};

use crate::support::*;

/// Steps, and accepts every request but each third.
fn judge(sim: &mut Sim, steps: u64, count: &mut u32) -> Outcome {
    for _ in 0..steps {
        sim.step();
        for event in sim.take_server_events() {
            let ServerEvent::Request(request) = event else { continue };
            *count += 1;
            if count.is_multiple_of(3) {
                sim.server_mut().refuse(request.id, "no")?;
            } else if sim.server_mut().accept(request.id).is_ok() {
                sim.server_mut().set_authority(request.entity, Some(request.sender))?;
            }
        }
    }
    Ok(())
}

#[test]
fn c7_spawns_drafts_and_local_values_on_them_pass() -> Outcome {
    let (mut sim, mut count) = (game(ServerSettings::default(), 1), 0);
    sim.check_contract();
    let [maker, other] = [(); 2].map(|()| sim.join(rough()));
    sim.client_mut(maker).world_mut().spawn(Ball(-1))?;
    for turn in 0..12 {
        let ball = sim.client_mut(maker).world_mut().spawn(Ball(turn))?;
        sim.client_mut(maker).replicate(ball)?;
        sim.client_mut(maker).world_mut().insert(ball, Chest::default())?;
        judge(&mut sim, 30, &mut count)?;
        if sim.client(maker).has_authority(ball) {
            let world = sim.client_mut(maker).world_mut();
            world.remove::<Ball>(ball).and(world.insert(ball, Chest::default()))?;
            world.set_local(ball, Chest::GOLD, 5)?;
            judge(&mut sim, 10, &mut count)?;
            sim.client_mut(maker).release_authority(ball)?;
        }
    }
    judge(&mut sim, 90, &mut count)?;
    sim.converge();
    assert!(count > 20 && sim.client(other).world().len() > 4);
    Ok(())
}

#[test]
fn c8_sync_that_is_off_a_successor_a_level_and_a_kept_world_pass() -> Outcome {
    let mut sim = game(ServerSettings::default(), 1);
    sim.check_contract();
    let heir = sim.add_client_with(Client::new(ClientSettings::default().keep_world(true)), rough());
    let host = sim.add_local_client(Client::new(ClientSettings::default()));
    let ball = sim.world_mut().spawn((Ball(0), Chest { gold: 9, ..Chest::default() }))?;
    let component = sim.world_mut().register::<Ball>()?;
    sim.converge();
    for tick in 1..200 {
        sim.world_mut().set(ball, Ball(tick))?;
        match tick {
            20 | 80 => sim.server_mut().set_sync(ball, component, tick == 80)?,
            40 => sim.server_mut().resync(host)?,
            60 => sim.server_mut().set_successor(Some(heir))?,
            100 => sim.server_mut().change_level("caves", &[ball])?,
            _ => {}
        }
        sim.step();
    }
    sim.converge();
    sim.cut(heir, Noticed::ByBoth);
    sim.converge();
    assert!(ending(&sim, heir).is_some());
    assert_eq!([heir, host].map(|id| sim.client(id).world().get_field(ball, Chest::GOLD)), [Ok(9), Ok(0)]);
    Ok(())
}
