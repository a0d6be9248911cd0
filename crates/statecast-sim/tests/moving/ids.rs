//! Ids that no run of a server issues twice.

use statecast::{ErrorKind, IdCount};
use statecast_sim::Sim;

use crate::support::*;

#[test]
fn c5_a_server_issues_no_id_beyond_its_limit_or_among_those_it_skipped() -> Outcome {
    let mut server = server(1);
    server.skip_ids(IdCount { made: 100, lent: 0 });
    server.skip_ids(IdCount { made: 50, lent: 0 });
    server.limit_ids(IdCount { made: 102, lent: 0 });
    assert_eq!([(); 2].map(|()| server.world_mut().spawn(()).unwrap().counter()), [100, 101]);
    assert_eq!(server.world_mut().spawn(()).unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!((server.ids_used(), server.world().len()), (IdCount { made: 102, lent: 0 }, 2));
    server.limit_ids(IdCount { made: 103, lent: 0 });
    assert_eq!(server.world_mut().spawn(())?.counter(), 102);
    Ok(())
}

#[test]
fn c5_a_client_waits_for_its_ids_until_the_limit_is_raised() -> Outcome {
    let mut sim = Sim::new(1);
    sim.world_mut().register::<Ball>()?;
    sim.server_mut().limit_ids(IdCount { made: 100, lent: 0 });
    let client = sim.join(slow());
    let offer = |sim: &mut Sim| {
        let ball = sim.client_mut(client).world_mut().spawn(Ball(1))?;
        sim.client_mut(client).replicate(ball)
    };
    sim.run(60);
    assert!(offer(&mut sim).is_err() && sim.server().ids_used().lent == 0);
    sim.server_mut().limit_ids(IdCount { made: 100, lent: 1 << 20 });
    sim.run(60);
    offer(&mut sim).map(drop)
}

#[test]
fn c5_a_server_that_is_handed_an_entity_of_its_earlier_run_does_not_issue_that_id() -> Outcome {
    let (mut earlier, mut later) = (server(1), server(1));
    let ball = earlier.world_mut().spawn(Ball(1))?;
    later.import(&earlier.snapshot(), None)?;
    assert!(later.world_mut().spawn(())? > ball);
    Ok(())
}
