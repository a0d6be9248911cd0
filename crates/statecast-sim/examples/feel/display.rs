//! A recorded Quake match, replicated to a player who draws 60 frames a second, beside what really happened.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Read;
use std::path::Path;

use statecast::{Client, ClientId, EntityId, Replicate, Server, ServerSettings, Tick, Time};
use statecast_sim::{LinkSettings, LinkTrace, Probe, Sim};

use crate::plot::{self, Axis, Panel};
use crate::{Row, poor_link};

const TICK_RATE: f64 = 28.6;
/// A move of more than this many metres in a tick is a teleporter or a respawn, and the server says so.
const TELEPORT: f64 = 3.0;

type Point = [f64; 3];

#[derive(Replicate, Default)]
struct Body {
    #[net(precision = 0.01, interpolate)]
    position: Point,
}

fn distance(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

fn unzip(path: &Path) -> Result<String, Box<dyn Error>> {
    let mut text = String::new();
    let read = std::fs::File::open(path).and_then(|file| flate2::read::GzDecoder::new(file).read_to_string(&mut text));
    read.map(|_| text).map_err(|error| format!("cannot read {path:?}: {error}").into())
}

/// Each tick's entities, from rows of `tick,entity,x,y,z,yaw` in the order of their ticks.
fn parse(text: &str) -> Result<Vec<BTreeMap<u64, Point>>, String> {
    let mut ticks: Vec<BTreeMap<u64, Point>> = Vec::new();
    for (index, line) in text.lines().enumerate().skip(1) {
        let numbers: Result<Vec<f64>, _> = line.split(',').map(str::parse).collect();
        let Ok(&[tick @ 0.0..1e6, entity, x, y, z, _]) = numbers.as_deref() else {
            return Err(format!("line {} of the motion trace is not tick,entity,x,y,z,yaw", index + 1));
        };
        ticks.resize_with(ticks.len().max(tick as usize + 1), BTreeMap::new);
        ticks[tick as usize].insert(entity as u64, [x, y, z]);
    }
    Ok(ticks)
}

/// What a player saw over one link.
#[derive(Default)]
struct Viewing {
    /// Each entity's first tick, and its place on every tick from then, as recorded and not rounded.
    paths: BTreeMap<EntityId, (Tick, Vec<Point>)>,
    /// In metres, for each frame of each entity that was moving or was shown out of place. Sorted once it is over.
    distances: Vec<f64>,
    /// Each frame's second and delay in milliseconds.
    delays: Vec<(f64, f64)>,
    starved_frames: u32,
}

impl Probe for Viewing {
    fn drawn(&mut self, _: ClientId, client: &Client, now: Time) {
        let mut is_starved = false;
        for (entity, shown) in client.shown_iter::<Body>() {
            let Some(((born, path), moment)) = self.paths.get(&entity).zip(client.shown_moment_of(entity)) else {
                continue;
            };
            let ticks = moment.ticks_after(*born);
            let [from, to] = [0, 1].map(|next| path[(ticks as usize + next).min(path.len() - 1)]);
            let share = if distance(from, to) > TELEPORT { 0.0 } else { ticks.fract() };
            let off = distance(shown.position, [0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * share));
            // Most entities rest, and would flatter the figures. Rounding alone is up to 0.87 cm.
            self.distances.extend((from != to || off > 0.01).then_some(off));
            is_starved |= client.is_starved(entity);
        }
        self.starved_frames += u32::from(is_starved);
        self.delays.push((now.as_micros() as f64 / 1e6, client.interpolation_delay().as_secs_f64() * 1e3));
    }
}

impl Viewing {
    /// Plays the match `rounds` times over.
    fn of(ticks: &[BTreeMap<u64, Point>], rounds: usize, link: LinkSettings) -> Result<Viewing, statecast::Error> {
        let mut sim = Sim::with_server(Server::new(ServerSettings::default().tick_rate(TICK_RATE))?, 1);
        sim.world_mut().register::<Body>()?;
        let player = sim.join(link);
        sim.set_frame_rate(player, Some(60.0));
        let (mut viewing, mut living) = (Viewing::default(), BTreeMap::<u64, EntityId>::new());
        for places in ticks.iter().cycle().take(rounds * ticks.len()) {
            let (now, world) = (sim.server().current_tick(), sim.world_mut());
            living
                .extract_if(.., |id, _| !places.contains_key(id))
                .try_for_each(|(_, entity)| world.despawn(entity))?;
            for (&id, &position) in places {
                let entity = living.get(&id).map_or_else(|| world.spawn(Body::default()), |entity| Ok(*entity))?;
                living.insert(id, entity);
                world.set(entity, Body { position })?;
                let (_, path) = viewing.paths.entry(entity).or_insert((now, Vec::new()));
                if path.last().is_some_and(|last| distance(*last, position) > TELEPORT) {
                    world.teleport(entity)?;
                }
                path.push(position);
            }
            sim.step_with(&mut viewing);
            sim.clear_logs();
        }
        viewing.distances.sort_by(f64::total_cmp);
        Ok(viewing)
    }

    /// The distance in centimetres that this share of all are within.
    fn within(&self, share: f64) -> f64 {
        self.distances
            .get((self.distances.len().saturating_sub(1) as f64 * share) as usize)
            .map_or(f64::NAN, |it| 100.0 * it)
    }

    fn rows(&self, prefix: &str, link: &str) -> [Row; 6] {
        let frames = self.delays.len() as f64;
        let row = |name, value, note| Row::new(format!("{prefix}{name}"), value, format!("Quake, {link}: {note}"));
        let mean = 100.0 * self.distances.iter().sum::<f64>() / self.distances.len() as f64;
        [
            row("starved_frames_percent", 100.0 * f64::from(self.starved_frames) / frames, "any entity out of samples"),
            row("path_distance_mean_cm", mean, "moving entities, from their true path"),
            row("path_distance_median_cm", self.within(0.5), "half are nearer"),
            row("path_distance_p99_cm", self.within(0.99), "99% are nearer"),
            row("path_distance_max_cm", self.within(1.0), "the furthest"),
            row("interpolation_delay_ms", self.delays.iter().map(|delay| delay.1).sum::<f64>() / frames, "the mean"),
        ]
    }
}

fn plot(viewings: [(&str, &Viewing); 2]) -> String {
    let beyond = |viewing: &Viewing| {
        let shares = (0..=160).map(|step| 10f64.powf(f64::from(step) / -40.0));
        shares.map(|share| (viewing.within(1.0 - share), 100.0 * share)).collect()
    };
    let greatest = |second: &[(f64, f64)]| (second[0].0, second.iter().map(|delay| delay.1).fold(0.0, f64::max));
    let delays = |viewing: &Viewing| viewing.delays.chunks(60).map(greatest).collect();
    let seconds = viewings.iter().filter_map(|it| it.1.delays.last()).map(|last| last.0).fold(1.0, f64::max);
    plot::svg(&[
        Panel {
            title: "Moving entities shown further than this from their true path",
            x: Axis::Log("cm", -1..=4),
            y: Axis::Log("%", -2..=2),
            lines: viewings.map(|(name, viewing)| (name, beyond(viewing))).into(),
        },
        Panel {
            title: "The delay, as it adapts",
            x: Axis::Linear("s", (seconds / 50.0).ceil() * 50.0),
            y: Axis::Linear("ms", 500.0),
            lines: viewings.map(|(name, viewing)| (name, delays(viewing))).into(),
        },
    ])
}

/// The figures and their plot, from the recordings in a folder.
pub(crate) fn measure(traces: &Path) -> Result<(Vec<Row>, String), Box<dyn Error>> {
    let ticks = parse(&unzip(&traces.join("quake_4on4.csv.gz"))?)?;
    let recorded = LinkTrace::parse(&unzip(&traces.join("link_5g_weak.txt.gz"))?)?;
    // The match is shorter than the link's recording, all of whose stalls should count.
    let rounds = (recorded.duration().as_secs_f64() * TICK_RATE / ticks.len().max(1) as f64).ceil() as usize;
    let poor = Viewing::of(&ticks, rounds, poor_link())?;
    let weak = Viewing::of(&ticks, rounds, LinkSettings::default().recorded(recorded))?;
    let rows = poor.rows("", "150 ms").into_iter().chain(weak.rows("weak_5g_", "weak 5G")).collect();
    Ok((rows, plot([("150 ms, jitter, 5% loss", &poor), ("weak 5G", &weak)])))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_cut_link_starves_frames_and_leaves_the_path_where_a_perfect_one_does_neither() {
        let place = |tick| BTreeMap::from([(7, [f64::from(tick) / 2.0 + f64::from(tick / 100) * 50.0, 0.0, 0.0])]);
        let ticks: Vec<_> = (0..300).map(place).collect();
        let perfect = Viewing::of(&ticks, 1, LinkSettings::default()).unwrap();
        assert!(perfect.starved_frames == 0 && perfect.within(1.0) < 1e-6 && perfect.distances.len() > 500);
        let second = std::time::Duration::from_secs(1);
        let cut = Viewing::of(&ticks, 1, LinkSettings::default().outage(Time::from(5 * second), second)).unwrap();
        assert!((55..70).contains(&cut.starved_frames) && cut.within(1.0) > 1000.0, "{:?}", cut.rows("", ""));
    }

    #[test]
    fn a_bad_row_is_refused_by_its_line() {
        assert_eq!(parse("tick,entity,x,y,z,yaw\n2,1,0,0,0,0").unwrap().len(), 3);
        assert!(parse("tick,entity,x,y,z,yaw\n0,1,0,0,0,0\n1,1,far,0,0,0").unwrap_err().contains("line 3"));
    }

    #[test]
    fn under_one_frame_in_a_hundred_of_the_quake_trace_is_starved_at_150_ms() {
        let Some(traces) = std::env::var_os("STATECAST_TRACES") else {
            // Written past the test harness, which hides what a passing test prints.
            writeln!(std::io::stderr(), "the Quake trace's frames: skipped, since STATECAST_TRACES is not set").ok();
            return;
        };
        let (rows, _) = measure(traces.as_ref()).unwrap();
        let value = |name: &str| rows.iter().find(|row| row.name == name).unwrap().value;
        assert!(value("starved_frames_percent") < 1.0 && value("path_distance_median_cm") < 0.87, "{rows:#?}");
    }
}
