//! What is measured: the workloads, and how long each is sampled.

/// Ticks a second, in every workload.
pub const TICK_RATE: f64 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Workload {
    pub name: &'static str,
    /// Independent servers in one process. Each has all the clients and entities given here.
    pub rooms: usize,
    pub clients: usize,
    pub entities: usize,
    /// The side of the square that holds the entities, in metres.
    pub side: f32,
    /// Every how-manieth entity moves, if any does.
    pub mover_stride: Option<usize>,
    /// Each client follows a mover and sees this far over the ground. Without it, everything is visible.
    pub view_radius: Option<f32>,
    pub timed: Timed,
    /// How many threads make packets while the server is timed.
    pub threads: usize,
    /// The workload that this is a larger or a threaded form of. Peers run only the original.
    pub original: Option<&'static str>,
}

/// The part of a run that a row describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timed {
    /// The mean tick, once every client has loaded.
    Ticks,
    /// Everything from connecting until the server has heard that the world arrived.
    Join,
    /// The mean tick of a whole server process, with encrypted sockets and clients in another process.
    Live,
}

const IDLE: Workload = Workload {
    name: "idle",
    rooms: 1,
    clients: 100,
    entities: 100_000,
    side: 2_000.0,
    mover_stride: None,
    view_radius: None,
    timed: Timed::Ticks,
    threads: 1,
    original: None,
};
const ARENA: Workload = Workload { name: "arena", entities: 1_000, side: 150.0, mover_stride: Some(1), ..IDLE };
const SPARSE: Workload = Workload { name: "sparse", mover_stride: Some(100), ..IDLE };
const JOIN: Workload = Workload { name: "join", clients: 1, timed: Timed::Join, ..IDLE };
const WORLD: Workload = Workload {
    name: "world",
    clients: 1_000,
    entities: 50_000,
    mover_stride: Some(5),
    view_radius: Some(100.0),
    ..IDLE
};

pub const WORKLOADS: [Workload; 15] = [
    ARENA,
    SPARSE,
    IDLE,
    Workload { name: "idle-1000", entities: 1_000, ..IDLE },
    JOIN,
    WORLD,
    Workload { name: "world-threads", threads: 2, original: Some(WORLD.name), ..WORLD },
    Workload { name: "live-arena", timed: Timed::Live, ..ARENA },
    Workload { name: "live-world", timed: Timed::Live, clients: 300, ..WORLD },
    Workload { name: "rooms", rooms: 1_000, clients: 4, entities: 100, side: 50.0, mover_stride: Some(5), ..IDLE },
    ARENA.grown("arena-x10"),
    SPARSE.grown("sparse-x10"),
    IDLE.grown("idle-x10"),
    JOIN.grown("join-x10"),
    WORLD.grown("world-x10"),
];

impl Workload {
    /// Ten times the entities, at the same density.
    const fn grown(self, name: &'static str) -> Self {
        const ROOT_OF_TEN: f32 = 3.162_277_7;
        Self { name, entities: 10 * self.entities, side: ROOT_OF_TEN * self.side, original: Some(self.name), ..self }
    }

    pub fn named(name: &str) -> Result<Self, String> {
        WORKLOADS.into_iter().find(|workload| workload.name == name).ok_or_else(|| {
            format!("there is no such workload; choose from {}", WORKLOADS.map(|workload| workload.name).join(", "))
        })
    }

    /// This workload, and those that its targets are measured against.
    pub fn with_baselines(self) -> Vec<Self> {
        let baseline = self.original.or((self.name == "idle").then_some("idle-1000"));
        WORKLOADS.into_iter().filter(|other| other.name == self.name || Some(other.name) == baseline).collect()
    }
}

/// How long one library is watched on one workload.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Ticks of motion between loading and measuring.
    pub warm_up: u32,
    pub measured: u32,
    /// Ticks without motion before the comparison, in which losses are repaired.
    pub settle: u32,
    /// Timed runs, of which the median is reported.
    pub replays: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_brings_the_small_world_that_it_is_judged_against() {
        let names = |name| Workload::named(name).unwrap().with_baselines().iter().map(|w| w.name).collect::<Vec<_>>();
        assert_eq!(names("idle"), ["idle", "idle-1000"]);
        assert_eq!(names("arena"), ["arena"]);
        assert_eq!(names("join-x10"), ["join", "join-x10"]);
    }

    #[test]
    fn an_unknown_workload_lists_the_known_ones() {
        assert!(Workload::named("arna").unwrap_err().contains("arena, sparse"));
    }
}
