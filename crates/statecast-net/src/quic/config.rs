//! QUIC's settings for a game.

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{AckFrequencyConfig, ClientConfig, Endpoint, ServerConfig, TransportConfig};

use super::window::WindowFactory;
use crate::{Error, limits};

pub(super) fn server(tls: rustls::ServerConfig) -> Result<ServerConfig, Error> {
    let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).map_err(Error::system)?));
    let mut transport = transport();
    // Which protocol a client speaks is not known in time, so all get HTTP/3's streams: one for the session, three
    // that it demands, and a few that browsers open to keep servers tolerant.
    transport
        .max_concurrent_bidi_streams(1u8.into())
        .max_concurrent_uni_streams(8u8.into())
        .stream_receive_window((limits::MAX_BROWSER_REQUEST as u32).into())
        .receive_window((2 * limits::MAX_BROWSER_REQUEST as u32).into());
    config.transport_config(Arc::new(transport));
    Ok(config)
}

pub(super) fn client(tls: rustls::ClientConfig) -> Result<ClientConfig, Error> {
    let mut config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(Error::system)?));
    config.transport_config(Arc::new(transport()));
    Ok(config)
}

pub(super) fn endpoint(server: Option<ServerConfig>) -> Endpoint {
    Endpoint::new(Arc::default(), server.map(Arc::new), false, None)
}

fn transport() -> TransportConfig {
    // Acknowledging every other packet costs the server a tenth or more of its time. The threshold stays under the
    // first window of ten packets, so that a burst does not wait for the acknowledgement timer.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(7u8.into());
    // Longer than a tick at 30 Hz, so that they ride on the game's packets. quinn allows that up to the round trip.
    acks.max_ack_delay(Some(Duration::from_millis(40)));

    let mut config = TransportConfig::default();
    config
        .ack_frequency_config(Some(acks))
        .congestion_controller_factory(Arc::new(WindowFactory))
        // A lost first packet is sent again after three times this: four tries fit the default time to connect.
        .initial_rtt(Duration::from_millis(100))
        // The core keeps connections alive and times them out. A second timeout here could only undercut the game's.
        .max_idle_timeout(None)
        // When a discovered size stops working, quinn drops the queued datagrams that no longer fit, and does not tell.
        .mtu_discovery_config(None)
        .max_concurrent_bidi_streams(0u8.into())
        .max_concurrent_uni_streams(0u8.into())
        // `Backlog` keeps this queue to about two ticks, and always under this size.
        .datagram_send_buffer_size(2 * limits::MAX_SEND_QUEUE)
        // Emptied after every packet.
        .datagram_receive_buffer_size(Some(64 << 10));
    config
}
