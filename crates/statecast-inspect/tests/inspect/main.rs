//! The inspector of a real server, asked over real HTTP.

mod figures;
mod guards;
mod playback;
mod support;
mod world;
