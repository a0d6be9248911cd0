//! A connection's socket, with or without TLS.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;

use mio::net::TcpStream;
use rustls::{ServerConfig, ServerConnection};

/// What one connection may read before the others have their turns.
const READ_PER_TURN: usize = 64 << 10;
/// The first byte of a TLS handshake, with which no HTTP request begins.
const TLS_HANDSHAKE: u8 = 0x16;

pub(super) struct Stream {
    socket: Metered,
    tls: Option<Box<ServerConnection>>,
}

/// The layers above read in loops of their own, which a peer could keep going for ever. Here those end.
struct Metered {
    tcp: TcpStream,
    allowance: usize,
}

impl Stream {
    pub(super) fn new(tcp: TcpStream) -> Stream {
        Stream { socket: Metered { tcp, allowance: 0 }, tls: None }
    }

    pub(super) fn begin_turn(&mut self) {
        self.socket.allowance = READ_PER_TURN;
    }

    /// Whether reading stopped for the end of the turn, and not for want of bytes.
    pub(super) fn has_more(&self) -> bool {
        self.socket.allowance == 0
    }

    /// Looks at the first byte, and leaves it there.
    pub(super) fn begins_with_tls(&self) -> io::Result<bool> {
        let mut first = [0];
        self.socket.tcp.peek(&mut first)?;
        Ok(first == [TLS_HANDSHAKE])
    }

    pub(super) fn start_tls(&mut self, config: Arc<ServerConfig>) -> io::Result<()> {
        self.tls = Some(Box::new(ServerConnection::new(config).map_err(io::Error::other)?));
        Ok(())
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    /// Tells the peer that nothing more comes. It may be called again after `WouldBlock`.
    pub(super) fn finish(&mut self) -> io::Result<()> {
        if let Some(tls) = &mut self.tls {
            tls.send_close_notify();
        }
        self.flush()?;
        self.socket.tcp.shutdown(Shutdown::Write)
    }

    /// Reads to the end. A socket that is dropped with unread bytes is reset, which can destroy our last words.
    pub(super) fn discard(&mut self) -> io::Result<()> {
        io::copy(&mut self.socket, &mut io::sink()).map(drop)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(tls) => rustls::Stream::new(&mut **tls, &mut self.socket).read(buffer),
            None => self.socket.read(buffer),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(tls) = &mut self.tls else { return self.socket.write(bytes) };
        // TLS takes nothing once its buffer is full, which would read as a closed socket.
        match tls.writer().write(bytes)? {
            0 if !bytes.is_empty() => self.flush().and_then(|()| self.write(bytes)),
            taken => Ok(taken),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            if tls.write_tls(&mut self.socket.tcp)? == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
        }
        Ok(())
    }
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        let most = buffer.len().min(self.allowance);
        self.tcp.read(&mut buffer[..most]).inspect(|length| self.allowance -= length)
    }
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tcp.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
