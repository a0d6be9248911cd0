//! A small multiplayer game that shows statecast's features, one to a file.
//!
//! Start with [`game`], which puts the others together, and then read them in any order. Each has a namesake in
//! `web/features`, which is the browser's side of it.
//!
//! | Module | Feature |
//! |---|---|
//! | [`player`] | Joining, and resuming after a reload |
//! | [`walk`], [`step`] | Inputs and prediction |
//! | [`door`] | A call through the controller |
//! | [`cart`] | Possession |
//! | [`bag`] | An entity that only its owner is sent |
//! | [`marker`] | A request to spawn |
//! | [`ball`] | Authority |
//! | [`shoot`] | Lag compensation |
//! | [`chat`] | Calls in both directions |
//! | [`view`] | Visibility by distance |
//! | [`portal`], [`realm`] | Handover to another shard |
//! | [`day`] | An entity published to every shard |

pub mod bag;
pub mod ball;
pub mod body;
pub mod bot;
pub mod cart;
pub mod chat;
pub mod day;
pub mod door;
pub mod game;
pub mod home;
pub mod map;
pub mod marker;
#[cfg(feature = "mods")]
pub mod mods;
pub mod player;
pub mod portal;
pub mod realm;
pub mod shoot;
pub mod step;
pub mod verdict;
pub mod view;
pub mod walk;
