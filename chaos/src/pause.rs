//! How long a player is paused: from the last change to its pawn that one shard sends, until the next shard sends it.

use std::time::{Duration, Instant};

use statecast_net::Clock;

use crate::Result;
use crate::game::{Pulse, Travel};
use crate::players::Player;
use crate::processes::Site;

const TICK_RATE: f64 = 30.0;
const FRAME_RATE: f64 = 60.0;
const TARGET: f64 = 10.0;

pub(crate) fn run(handovers: usize, json: bool) -> Result<()> {
    let (mut site, mut player, mut clock) = (Site::new(TICK_RATE)?, Player::new(0), Clock::new(FRAME_RATE)?);
    site.rest();
    // The last pulse, with when it came and after how many moves; and when to ask for the next move.
    let (mut pauses, mut last, mut next) = (Vec::new(), None::<(u32, Instant, u64)>, Instant::now());
    let mut progress = Instant::now();
    while pauses.len() < handovers {
        clock.wait();
        site.tend()?;
        if progress.elapsed() > Duration::from_secs(120) {
            return Err("the player is not being handed over".into());
        }
        if site.shards.iter().any(|status| status.address.is_none()) {
            continue;
        }
        player.frame(&site)?;
        let (follows, now) = (player.follows, Instant::now());
        let Some(client) = player.playing() else { continue };
        let Pulse(pulse) = client.world().get(client.pawn().unwrap_or_default())?;
        if let Some((_, since, _)) = last.filter(|last| last.2 != follows) {
            pauses.push((now - since).as_secs_f64() * TICK_RATE);
            // Off the beat, so that handovers meet the shards' ticks at every phase.
            (next, progress) = (now + Duration::from_millis(fastrand::u64(100..200)), now);
        }
        last = last.filter(|last| (last.0, last.2) == (pulse, follows)).or(Some((pulse, now, follows)));
        if now >= next {
            client.call(&Travel)?;
            next = now + Duration::from_secs(1);
        }
    }
    pauses.sort_by(f64::total_cmp);
    let (median, worst) = (pauses[handovers / 2], pauses[handovers - 1]);
    if json {
        let row = serde_json::json!({
            "workload": "handover", "library": "statecast", "handovers": handovers,
            "pause_ticks": median, "worst_pause_ticks": worst,
        });
        println!("[{row}]");
    } else {
        let verdict = if worst < TARGET { "met" } else { "MISSED" };
        println!(
            "{handovers} handovers paused the player for {median:.1} ticks in the median, and {worst:.1} at worst."
        );
        println!("The target of under {TARGET} is {verdict}.");
    }
    site.close()
}
