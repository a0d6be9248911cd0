//! The congestion window: Cubic's, under a [`Ceiling`], with two exceptions for a window that is full.
//!
//! - In an outage QUIC probes at doubling intervals, so a link that is back after five seconds can stay unused for five
//!   more, and the connection times out. Here silence lets one more packet out every [`PROBE`].
//! - quinn holds the close message back while datagrams wait for the window, and reads no acknowledgements once closed,
//!   so the reason would never leave. Here a closed connection, which sends nothing else, has no window.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use quinn_proto::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn_proto::{Connection, RttEstimator};

use super::ceiling::Ceiling;

pub(super) const PROBE: Duration = Duration::from_millis(250);

pub(super) struct WindowFactory;

impl ControllerFactory for WindowFactory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        let cubic = Arc::new(CubicConfig::default()).build(now, mtu);
        Box::new(Window {
            cubic,
            ceiling: Ceiling::NONE,
            mtu,
            in_flight: 0,
            silent_since: None,
            lifted: Arc::default(),
        })
    }
}

/// Takes the window off a connection that has been closed.
pub(super) fn lift(connection: &Connection) {
    // quinn lends no mutable controller, but a clone shares the flag.
    if let Ok(window) = connection.congestion_state().clone_box().into_any().downcast::<Window>() {
        window.lifted.store(true, Relaxed);
    }
}

struct Window {
    cubic: Box<dyn Controller>,
    ceiling: Ceiling,
    mtu: u16,
    /// The bytes in flight after the last acknowledgement. A loss can leave Cubic's window far below this.
    in_flight: u64,
    /// Since when packets have been in flight with none acknowledged.
    silent_since: Option<Instant>,
    lifted: Arc<AtomicBool>,
}

impl Controller for Window {
    fn window(&self) -> u64 {
        if self.lifted.load(Relaxed) {
            return u64::MAX;
        }
        let window = self.cubic.window().min(self.ceiling.bytes);
        match self.silent_since.map_or(0, |since| since.elapsed().div_duration_f32(PROBE) as u64) {
            0 => window,
            probes => window.max(self.in_flight) + probes * u64::from(self.mtu),
        }
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet: u64) {
        self.silent_since.get_or_insert(now);
        self.cubic.on_sent(now, bytes, last_packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.ceiling.on_ack(now, sent, bytes, 2 * u64::from(self.mtu));
        self.cubic.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest_acked: Option<u64>) {
        self.in_flight = in_flight;
        self.silent_since = (in_flight > 0).then_some(now);
        self.cubic.on_end_acks(now, in_flight, app_limited, largest_acked);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost_bytes: u64) {
        self.cubic.on_congestion_event(now, sent, persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.mtu = mtu;
        self.cubic.on_mtu_update(mtu);
    }

    fn initial_window(&self) -> u64 {
        self.cubic.initial_window()
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Window { cubic: self.cubic.clone_box(), lifted: self.lifted.clone(), ..*self })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_widens_the_window_until_an_acknowledgement_comes() {
        let start = Instant::now();
        let mut window = Arc::new(WindowFactory).build(start, 1200);
        let usual = window.window();
        window.on_sent(start, usual, 10);
        std::thread::sleep(2 * PROBE);
        assert!(window.window() >= usual + 2 * 1200);
        window.on_end_acks(Instant::now(), 0, false, Some(10));
        assert_eq!(window.window(), usual);
    }
}
