//! Several Bevy apps on lossy links.

mod calls;
mod components;
mod links;
mod loading;
mod modes;
mod moving;
mod prediction;
mod random;
mod references;
mod requests;
mod smoothing;
mod support;
