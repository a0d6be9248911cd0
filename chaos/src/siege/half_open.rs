//! QUIC handshakes that are begun and never finished.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::crypto::rustls::QuicClientConfig;
use quinn_proto::{ClientConfig, Connection, DatagramEvent, Endpoint};

use crate::Result;

/// The first byte of a Retry, by which a server asks for proof of an address, is at least this.
const RETRY: u8 = 0xf0;

pub(super) struct HalfOpener {
    socket: UdpSocket,
    config: ClientConfig,
    server: SocketAddr,
}

impl HalfOpener {
    /// It has an address of its own on loopback, where the system gives one.
    pub(super) fn new(server: SocketAddr) -> Result<HalfOpener> {
        let socket = UdpSocket::bind("127.0.0.2:0").or_else(|_| UdpSocket::bind("127.0.0.1:0"))?;
        socket.set_read_timeout(Some(Duration::from_millis(2)))?;
        let mut tls = rustls::ClientConfig::builder_with_provider(Arc::new(provider()))
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(rustls::RootCertStore::empty())
            .with_no_client_auth();
        tls.alpn_protocols = vec![b"h3".to_vec()];
        Ok(HalfOpener { socket, config: ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?)), server })
    }

    /// Begins that many, answers each Retry and nothing else, and returns how many it answered.
    pub(super) fn open(&self, count: usize) -> Result<u64> {
        let (mut endpoint, mut connections) = (Endpoint::new(Arc::default(), None, false, None), Vec::new());
        for _ in 0..count {
            let (_, mut connection) =
                endpoint.connect(Instant::now(), self.config.clone(), self.server, "localhost")?;
            self.send(&mut connection);
            connections.push(connection);
        }
        let (mut packet, mut retries, start) = ([0; 1500], 0, Instant::now());
        while let Some(len) = self.socket.recv(&mut packet).ok().filter(|_| start.elapsed().as_millis() < 50) {
            let handle =
                |packet: &[u8]| endpoint.handle(Instant::now(), self.server, None, None, packet.into(), &mut vec![]);
            let event = Some(&packet[..len]).filter(|packet| packet.first() >= Some(&RETRY)).and_then(handle);
            if let Some(DatagramEvent::ConnectionEvent(handle, event)) = event {
                connections[handle.0].handle_event(event);
                self.send(&mut connections[handle.0]);
                retries += 1;
            }
        }
        Ok(retries)
    }

    fn send(&self, connection: &mut Connection) {
        let mut packet = Vec::new();
        if let Some(transmit) = connection.poll_transmit(Instant::now(), 1, &mut packet) {
            _ = self.socket.send_to(&packet[..transmit.size], self.server);
        }
    }
}

#[allow(deprecated, reason = "it is the provider that the server has")]
fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
