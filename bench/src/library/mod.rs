//! The libraries under test, behind one pair of traits so that one harness drives them all.

pub mod colyseus;
#[cfg(feature = "bevy")]
pub mod replicon;
pub mod statecast;
#[cfg(feature = "bevy")]
pub mod statecast_bevy;

use std::{fmt, time::Duration};

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::{
    scene::{Pose, State},
    workload::{Sampling, TICK_RATE, Timed, Workload},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Library {
    Statecast,
    #[serde(rename = "statecast-bevy")]
    #[value(name = "statecast-bevy")]
    StatecastBevy,
    BevyReplicon,
    #[serde(rename = "colyseus-shared")]
    #[value(name = "colyseus-shared")]
    ColyseusShared,
    #[serde(rename = "colyseus-views")]
    #[value(name = "colyseus-views")]
    ColyseusViews,
}

/// Something to do with whichever library the command line chose.
pub trait Job {
    type Output;
    fn run<S: Server>(self) -> Result<Self::Output>;
}

impl Library {
    /// The Rust libraries in this build.
    pub fn built() -> Vec<Self> {
        let all = [Self::Statecast, Self::StatecastBevy, Self::BevyReplicon];
        all.into_iter().filter(|library| cfg!(feature = "bevy") || *library == Self::Statecast).collect()
    }

    pub const COLYSEUS: [Self; 2] = [Self::ColyseusShared, Self::ColyseusViews];

    /// Whether the harness can make it play a workload.
    pub fn can_run(self, workload: &Workload) -> bool {
        match self {
            Self::Statecast => true,
            _ if workload.rooms > 1 || workload.original.is_some() => false,
            Self::StatecastBevy | Self::BevyReplicon => workload.timed != Timed::Live,
            Self::ColyseusShared => workload.view_radius.is_none(),
            // Without a radius its views only cost. The arena shows how much.
            Self::ColyseusViews => workload.view_radius.is_some() || workload.name == "arena",
        }
    }

    pub fn run<J: Job>(self, job: J) -> Result<J::Output> {
        match self {
            Self::Statecast => job.run::<statecast::StatecastServer>(),
            #[cfg(feature = "bevy")]
            Self::StatecastBevy => job.run::<statecast_bevy::BevyServer>(),
            #[cfg(feature = "bevy")]
            Self::BevyReplicon => job.run::<replicon::RepliconServer>(),
            #[cfg(not(feature = "bevy"))]
            Self::StatecastBevy | Self::BevyReplicon => {
                anyhow::bail!("this build leaves {self} out; turn the feature `bevy` on")
            }
            Self::ColyseusShared | Self::ColyseusViews => {
                anyhow::bail!("{self} runs only the workloads, and has no tape")
            }
        }
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no library is hidden").get_name())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub tick_rate: f64,
    pub clients: usize,
    pub view_radius: Option<f32>,
    pub threads: usize,
}

impl Setup {
    pub const LONE_CLIENT: Self = Self { tick_rate: TICK_RATE, clients: 1, view_radius: None, threads: 1 };

    pub fn of(&Workload { clients, view_radius, threads, .. }: &Workload) -> Self {
        Self { clients, view_radius, threads, ..Self::LONE_CLIENT }
    }
}

/// Bytes that a library hands to its transport. The channel's number is not counted as traffic.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    pub channel: u8,
    pub bytes: &'a [u8],
}

/// A library's server. Clients are numbered from 0 in the order that they connect.
///
/// The same calls must give the same bytes, because the timed run replays a recorded one.
pub trait Server: Sized {
    type Id: Copy;
    type Client: Client<Id = Self::Id>;

    /// A peer's packets are never lost and are acknowledged at once, and it is told who is in whose radius.
    const IS_PEER: bool;

    fn sampling(workload: &Workload) -> Sampling;
    fn new(setup: Setup) -> Result<Self>;
    fn spawn(&mut self, state: State) -> Result<Self::Id>;
    fn despawn(&mut self, entity: Self::Id) -> Result<()>;
    fn write(&mut self, poses: &[(Self::Id, Pose)]) -> Result<()>;
    /// A client that follows an entity sees only what is within the view radius of it.
    fn connect(&mut self, follows: Option<Self::Id>) -> Result<()>;
    /// Gives a peer one change in the result of the radius query. Nothing is in a client's radius at first.
    fn set_in_radius(&mut self, _client: usize, _entity: Self::Id, _inside: bool) {}
    fn receive(&mut self, client: usize, packet: Packet<'_>);
    fn tick(&mut self, now: Duration, send: impl FnMut(usize, Packet<'_>)) -> Result<()>;
    fn state(&self, entity: Self::Id) -> Option<State>;
}

/// A library's real client. Entities are named by the server's ids.
pub trait Client: Sized {
    type Id;

    fn new(setup: Setup) -> Result<Self>;
    fn receive(&mut self, packet: Packet<'_>);
    fn tick(&mut self, now: Duration, send: impl FnMut(Packet<'_>)) -> Result<()>;
    fn state(&self, entity: Self::Id) -> Option<State>;
    /// How many of the scene's entities the client holds.
    fn entities(&self) -> usize;
}
