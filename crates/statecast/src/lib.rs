//! Keeps a multiplayer game's state in step between a server and its clients, for any engine.
//!
//! Its goals, in order: promises that hold under any loss; the least CPU and the fewest bytes; errors that say why.
//!
//! This crate has no sockets, clock or threads. A [`Server`] and a [`Client`] take datagrams in and give datagrams out;
//! `statecast-net` carries them over QUIC, and `statecast-sim` over simulated links. Here the link is a loop:
//!
//! ```
//! use std::time::Duration;
//! use statecast::{Client, ClientSettings, Replicate, Server, ServerSettings, Time};
//!
//! #[derive(Replicate, Default)]
//! struct Body {
//!     #[net(precision = 0.01)]
//!     position: [f32; 3],
//! }
//!
//! let mut server = Server::new(ServerSettings::default())?;
//! let mut client = Client::new(ClientSettings::default());
//! let id = server.connect();
//! let ball = server.world_mut().spawn(Body::default())?;
//!
//! for tick in 1..=10 {
//!     let now = Time::from(tick * Duration::from_millis(33));
//!     while server.poll_event().is_some() {}
//!     server.world_mut().update(ball, |body: &mut Body| body.position[0] += 0.5)?;
//!     server.tick(now);
//!     while let Some(datagram) = server.poll_transmit(id) {
//!         client.handle_datagram(datagram);
//!     }
//!     while client.poll_event().is_some() {}
//!     client.tick(now);
//!     while let Some(datagram) = client.poll_transmit() {
//!         server.handle_datagram(id, datagram);
//!     }
//! }
//! assert_eq!(client.world().get::<Body>(ball)?.position, [5.0, 0.0, 0.0]);
//! # Ok::<(), statecast::Error>(())
//! ```
//!
//! # Features
//!
//! - `server` (default): [`Server`]. A client can be built without it.
//! - `serde`: `#[net(serde)]` fields and arguments.

// The layers below `client` serve both halves, and the default build checks them for dead code.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

// The derives name this crate, and the ready components use them.
extern crate self as statecast;

// A module uses only those above it, and `client` and `server` never use each other.
mod base;

mod bits;

mod codec;

mod schema;

mod store;

mod graph;

mod world;

mod snapshot;

mod ready;

mod calls;

mod requests;

mod wire;

mod link;

mod client;
#[cfg(feature = "server")]
mod server;

mod binding;
#[cfg(feature = "server")]
mod local;
#[cfg(all(test, feature = "server"))]
mod rogue;

pub use base::{
    Capacity, ClientId, Credentials, DisconnectReason, EntityId, Error, ErrorKind, FixedStep, Moment, Name, Stats,
    Tick, Time, limits,
};
#[cfg(feature = "server")]
pub use binding::ServerBinder;
pub use binding::{BindEvent, Binder, BoundComponent, ClientBinder, Disposal};
pub use calls::{Call, CallId, Callable, DropReason, DroppedCall, DynamicCall, IncomingCall, Reply};
pub use client::{
    Cause, Client, ClientEvent, ClientSettings, History, InterpolationSettings, Next, Role, Scope, ShownEvent,
};
pub use graph::TieId;
#[cfg(feature = "server")]
pub use local::LocalLink;
pub use ready::{Animator, Clip, Pose, Timer, Transform};
pub use requests::{Change, Refusal, RefusedRequest, Request, RequestId, RequestKind};
#[cfg(feature = "serde")]
pub use schema::Serde;
pub use schema::{
    Audience, CallDef, Codec, Coded, ComponentDef, ComponentId, FieldDef, FieldId, Float, Hints, Interpolation,
    NameHash, PrefabDef, PrefabId, Recorded, Replicate, Route, Schema, Trigger, Type, Value,
};
#[cfg(feature = "server")]
#[doc(hidden)]
pub use server::IdCount;
#[cfg(feature = "server")]
pub use server::{
    Admission, Capture, Forced, LeavePolicy, Limit, Migrate, MissingInput, Observer, Rewind, SecondLogin, Server,
    ServerEvent, ServerSettings, Space, Spectate, Subject, To, Tracker, Viewpoint, Visibility,
};
#[cfg(feature = "server")]
pub use snapshot::Migration;
pub use snapshot::{Changes, Delta, Snapshot};
pub use statecast_derive::{Call, Replicate};
pub use wire::{Access, CallTraffic, Ticket, Traffic};
pub use world::{
    Bundle, Component, Departure, Field, FieldKey, ListField, MapField, SetField, Step, World, WorldEvent,
};

/// What the derives expand to. It is not part of the API.
#[doc(hidden)]
pub mod __derive {
    pub use crate::schema::check::{Floats, Integers, Numbers, Position, Rotations};
    pub use crate::schema::derive_support::{
        DefaultOf, NoDefault, Probe, Via, member, named, unless_recursive, with_defaults,
    };
    pub use crate::world::{Reader, Writer};
}

#[cfg(feature = "server")]
const _: () = {
    const fn can_be_shared<T: Send + Sync>() {}
    can_be_shared::<Server>();
    can_be_shared::<Client>();
};
