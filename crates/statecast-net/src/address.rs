//! Where a server is, and how to recognise it.

use std::fmt;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use rustls::pki_types::DnsName;

use crate::limits;
use crate::rooms::{self, BadCode};

/// All that a client needs to join a server: `host:port`, then perhaps `/` and a room code, then `#` and the hashes of
/// its certificates, with commas between them.
///
/// With hashes, the server must hold one of those certificates. With none, it must hold a publicly trusted
/// certificate for the host.
///
/// ```
/// use statecast_net::JoinAddress;
///
/// let address: JoinAddress = format!("[::1]:4433#{}", "5e".repeat(32)).parse()?;
/// assert_eq!(address.hashes()[0].as_bytes(), &[0x5e; 32]);
/// assert_eq!(address.with_host("game.example")?.without_hashes().to_string(), "game.example:4433");
/// # Ok::<(), statecast_net::AddressError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinAddress {
    /// A name, or an IP address without brackets.
    host: String,
    port: u16,
    room: Option<String>,
    hashes: Vec<CertificateHash>,
}

impl JoinAddress {
    /// The address of a listener on `socket`. No client can dial "any address", so that becomes loopback.
    pub(crate) fn of_listener(socket: SocketAddr, hashes: Vec<CertificateHash>) -> JoinAddress {
        let host = match socket {
            _ if socket.ip().is_unspecified() => Ipv4Addr::LOCALHOST.to_string(),
            SocketAddr::V6(socket) if socket.scope_id() != 0 => format!("{}%{}", socket.ip(), socket.scope_id()),
            _ => socket.ip().to_string(),
        };
        JoinAddress { host, port: socket.port(), room: None, hashes }
    }

    /// The host name, or the IP address without brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The port: of UDP, and of TCP for WebSocket.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The code of the room to join, if the server is one of [`Rooms`](crate::Rooms).
    pub fn room(&self) -> Option<&str> {
        self.room.as_deref()
    }

    /// The certificates that a client accepts. Empty if it goes by public roots and the host name.
    pub fn hashes(&self) -> &[CertificateHash] {
        &self.hashes
    }

    /// The same server under the name or IP address at which players reach it.
    pub fn with_host(self, host: &str) -> Result<JoinAddress, AddressError> {
        let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        Ok(JoinAddress { host: parse_host(bare).map_err(|problem| AddressError::new(host, problem))?, ..self })
    }

    /// The same server at another port, such as one that a router forwards.
    pub fn with_port(self, port: u16) -> Result<JoinAddress, AddressError> {
        match port {
            0 => Err(AddressError::new("0", Problem::Port)),
            _ => Ok(JoinAddress { port, ..self }),
        }
    }

    /// The room with this code, behind the same listener.
    pub fn with_room(self, code: &str) -> Result<JoinAddress, AddressError> {
        Ok(JoinAddress { room: Some(parse_room(code).map_err(|problem| AddressError::new(code, problem))?), ..self })
    }

    /// The same server, to be verified by public roots and its host name. This address outlives the certificate.
    pub fn without_hashes(self) -> JoinAddress {
        JoinAddress { hashes: Vec::new(), ..self }
    }

    /// The host as a certificate names it: without an IPv6 scope.
    pub(crate) fn server_name(&self) -> &str {
        self.host.split_once('%').map_or(&self.host, |(ip, _)| ip)
    }

    /// `host:port`.
    pub(crate) fn place(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }

    /// Blocks while the system looks a name up.
    pub(crate) fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        Ok(self.place().to_socket_addrs()?.collect())
    }
}

impl fmt::Display for JoinAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place())?;
        if let Some(room) = &self.room {
            write!(f, "/{room}")?;
        }
        for (index, hash) in self.hashes.iter().enumerate() {
            write!(f, "{}{hash}", if index == 0 { '#' } else { ',' })?;
        }
        Ok(())
    }
}

/// Space around the address is ignored, since addresses get pasted.
impl FromStr for JoinAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<JoinAddress, AddressError> {
        parse(text.trim()).map_err(|problem| AddressError::new(text, problem))
    }
}

fn parse(text: &str) -> Result<JoinAddress, Problem> {
    let (place, hashes) = match text.split_once('#') {
        Some((place, hashes)) => (place, parse_hashes(hashes)?),
        None => (text, Vec::new()),
    };
    if place.contains("://") {
        return Err(Problem::Scheme);
    }
    let (place, room) = match place.split_once('/') {
        Some((place, code)) => (place, Some(parse_room(code)?)),
        None => (place, None),
    };
    let (host, port) = match place.strip_prefix('[') {
        Some(rest) => {
            let (host, rest) = rest.split_once(']').filter(|(host, _)| host.contains(':')).ok_or(Problem::Brackets)?;
            (host, rest.strip_prefix(':'))
        }
        None if place.matches(':').count() > 1 => return Err(Problem::Brackets),
        None => place.split_once(':').map_or((place, None), |(host, port)| (host, Some(port))),
    };
    let host = parse_host(host)?;
    let port = port.ok_or(Problem::NoPort)?.parse().ok().filter(|&port| port != 0).ok_or(Problem::Port)?;
    Ok(JoinAddress { host, port, room, hashes })
}

fn parse_room(code: &str) -> Result<String, Problem> {
    rooms::check_code(code).map(|()| code.into()).map_err(Problem::Room)
}

fn parse_host(host: &str) -> Result<String, Problem> {
    match host.parse::<IpAddr>() {
        Ok(ip) if ip.is_unspecified() || ip.is_multicast() => Err(Problem::NotOneMachine),
        Ok(ip) => Ok(ip.to_string()),
        Err(_) if host.is_empty() => Err(Problem::NoHost),
        Err(_) if DnsName::try_from(host).is_ok() || format!("[{host}]:1").parse::<SocketAddr>().is_ok() => {
            Ok(host.to_ascii_lowercase())
        }
        Err(_) => Err(Problem::Host),
    }
}

fn parse_hashes(text: &str) -> Result<Vec<CertificateHash>, Problem> {
    if text.split(',').count() > limits::MAX_HASHES {
        return Err(Problem::TooManyHashes);
    }
    let parse = |(index, hash)| CertificateHash::from_hex(hash).ok_or(Problem::Hash(index + 1));
    text.split(',').enumerate().map(parse).collect()
}

/// The SHA-256 of a certificate in DER form. It is shown as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CertificateHash([u8; 32]);

impl CertificateHash {
    pub(crate) fn of(certificate: &[u8]) -> CertificateHash {
        let mut hash = [0; 32];
        hash.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
        CertificateHash(hash)
    }

    fn from_hex(text: &str) -> Option<CertificateHash> {
        if text.len() != 64 {
            return None;
        }
        let mut hash = [0; 32];
        for (index, digit) in text.chars().enumerate() {
            hash[index / 2] = hash[index / 2] << 4 | digit.to_digit(16)? as u8;
        }
        Some(CertificateHash(hash))
    }

    /// Its 32 bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for CertificateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for CertificateHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a text is not a [`JoinAddress`], in words for the player who typed it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("bad join address {text:?}: {problem}")]
pub struct AddressError {
    text: String,
    problem: Problem,
}

impl AddressError {
    /// Enough to show an address with three hashes whole.
    const QUOTED: usize = 265;

    fn new(text: &str, problem: Problem) -> AddressError {
        let end = text.floor_char_boundary(Self::QUOTED);
        AddressError { text: format!("{}{}", &text[..end], if end < text.len() { "..." } else { "" }), problem }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("it has no host. Write host:port#hash, as the server gives it")]
    NoHost,
    #[error("the host is neither an IP address nor a host name")]
    Host,
    #[error("the host does not stand for one machine. Use the address at which the server is reached")]
    NotOneMachine,
    #[error("an IPv6 address, and nothing else, goes in brackets, as in [::1]:4433")]
    Brackets,
    #[error("it takes no scheme. Leave out :// and what comes before it")]
    Scheme,
    #[error("it has no port. Write host:port#hash, as the server gives it")]
    NoPort,
    #[error("the port is not a number from 1 to 65535")]
    Port,
    #[error(transparent)]
    Room(BadCode),
    #[error("hash {0} is not 64 hex digits. Copy the whole address again")]
    Hash(usize),
    #[error("it has more than {} hashes", limits::MAX_HASHES)]
    TooManyHashes,
}
