//! The run with kills.

use std::time::{Duration, Instant};

use crate::Result;
use crate::audit::Audit;
use crate::players::Player;
use crate::processes::{NATS, Site};

const PLAYERS: usize = 24;
const TICK_RATE: f64 = 100.0;
/// How long the run may go without a handover, and how long it may take to settle.
const PATIENCE: Duration = Duration::from_secs(180);

fn millis(range: std::ops::Range<u64>) -> Duration {
    Duration::from_millis(fastrand::u64(range))
}

fn frame(site: &mut Site, players: &mut [Player]) -> Result<()> {
    std::thread::sleep(Duration::from_millis(10));
    site.tend()?;
    players.iter_mut().try_for_each(|player| player.frame(site))
}

pub(crate) fn run(handovers: u64, json: bool) -> Result<()> {
    let (mut site, mut players) = (Site::new(TICK_RATE)?, (0..PLAYERS).map(Player::new).collect::<Vec<_>>());
    let (mut kills, mut victims, mut progress) = ([0_u64; NATS + 1], Vec::new(), (0, Instant::now()));
    // Each kill also waits for some handovers, so that a slow machine is not kept from making any.
    let mut next_kill = (Instant::now(), 10);
    while progress.0 < handovers || kills.contains(&0) {
        frame(&mut site, &mut players)?;
        let arrived = site.shards.iter().map(|status| status.arrived).sum();
        if arrived > progress.0 {
            progress = (arrived, Instant::now());
        } else if progress.1.elapsed() > PATIENCE {
            return Err(format!("the handovers have stopped, at {arrived}").into());
        }
        if Instant::now() >= next_kill.0 && arrived >= next_kill.1 {
            if victims.is_empty() {
                victims.extend(0..=NATS);
                fastrand::shuffle(&mut victims);
            }
            for victim in victims.split_off(victims.len().saturating_sub(fastrand::usize(2..5) / 2)) {
                kills[victim] += u64::from(site.kill(victim, millis(0..400)));
            }
            next_kill = (Instant::now() + millis(100..2500), arrived + fastrand::u64(1..100));
        }
    }

    site.rest();
    let start = Instant::now();
    while site.shards.iter().any(|status| status.quiet < 20)
        || players.iter_mut().any(|player| player.playing().is_none())
    {
        frame(&mut site, &mut players)?;
        if start.elapsed() > PATIENCE {
            let absent: Vec<_> =
                players.iter_mut().filter_map(|it| it.playing().is_none().then_some(&it.user)).collect();
            return Err(format!("the game did not settle; without a player: {absent:?}").into());
        }
    }
    site.close()?;

    let users: Vec<_> = players.iter().map(|player| player.user.clone()).collect();
    let Audit { handovers, calls, lost, duplicated } = Audit::of(site.folder(), &users, &site.made)?;
    let (kills, follows) = (kills.iter().sum::<u64>(), players.iter().map(|player| player.follows).sum::<u64>());
    let counts = (lost.len(), duplicated.len());
    if json {
        let (lost, duplicated) = counts;
        let row = serde_json::json!({
            "handovers": handovers, "kills": kills, "lost": lost, "duplicated": duplicated, "calls": calls, "follows": follows,
        });
        println!("{row}");
    } else {
        println!("{handovers} handovers, {calls} calls and {kills} kills: {} lost, {} duplicated.", counts.0, counts.1);
        println!("Clients followed their players {follows} times.");
    }
    if counts == (0, 0) { Ok(()) } else { Err(format!("lost: {lost:?}; duplicated: {duplicated:?}").into()) }
}
