//! A live web page and Prometheus metrics for any statecast [`Server`].
//!
//! ```
//! use statecast::{Server, ServerSettings};
//! use statecast_inspect::Inspector;
//!
//! let mut server = Server::new(ServerSettings::default())?;
//! println!("inspector: {}", Inspector::attach(&mut server, 0)?.url());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The game's loop does not change. Requests are read and answered on threads of their own. What they need of the world
//! is gathered at the end of [`Server::tick`], for a twentieth of a tick's period and at most 2 ms, so a large world is
//! read over several ticks. While no page is open, the inspector only times ticks and notes what is dropped or refused.

mod desk;
mod http;
mod metrics;
mod notes;
mod playback;
mod read;
mod routes;
mod watcher;

use std::io;
use std::sync::Arc;

use desk::Desk;
use http::{Listener, Token};
use playback::Player;
pub use playback::{Playback, PlaybackCommand};
use routes::Routes;
use statecast::Server;
use watcher::Watcher;

/// A handle to a server's inspector, which lives as long as the server does, whatever becomes of the handle.
#[derive(Clone)]
pub struct Inspector {
    url: String,
    player: Arc<Player>,
}

impl Inspector {
    /// Serves an inspector for `server` on that port of 127.0.0.1, or with 0 on any free one, under a new random token.
    pub fn attach(server: &mut Server, port: u16) -> io::Result<Inspector> {
        Inspector::serve(server, port, Token::random()?)
    }

    /// Like [`attach`](Self::attach), with an address that stays the same across restarts, as Prometheus needs. The
    /// token is a secret of 16 to 128 ASCII letters, digits, `-` and `_`.
    pub fn attach_with_token(server: &mut Server, port: u16, token: &str) -> io::Result<Inspector> {
        Inspector::serve(server, port, Token::new(token)?)
    }

    fn serve(server: &mut Server, port: u16, token: Token) -> io::Result<Inspector> {
        let (desk, player) = (Arc::new(Desk::new(server.tick_rate())), Arc::<Player>::default());
        let routes = Routes { desk: desk.clone(), player: player.clone() };
        let listener = Listener::start(port, token.clone(), move |request| routes.answer(request))?;
        let url = format!("http://{}/{}/", listener.address(), token.as_str());
        server.observe(Watcher::new(server, desk, listener));
        Ok(Inspector { url, player })
    }

    /// The page's address, token included. Whoever has it, on this machine, can read the whole world.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The address for Prometheus to scrape.
    pub fn metrics_url(&self) -> String {
        format!("{}metrics", self.url)
    }

    /// For a server that plays a recording: shows controls on the page, in this state. Call it on every tick, and keep
    /// ticking while paused.
    pub fn show_playback(&self, playback: Playback) {
        self.player.show(playback);
    }

    /// The next thing asked for with the [playback controls](Self::show_playback).
    pub fn poll_command(&self) -> Option<PlaybackCommand> {
        self.player.poll()
    }
}

/// The address holds the token, so it is left out.
impl std::fmt::Debug for Inspector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inspector").finish_non_exhaustive()
    }
}

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// At most `bytes` of a text, and an ellipsis if that is not all.
fn cut(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes));
        text.push('…');
    }
    text
}
