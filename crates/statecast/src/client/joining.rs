//! The client's front for joining, resuming, levels and resyncs.

use super::Client;
use super::connection::Stage;
use crate::base::limits::{MAX_CREDENTIALS, MAX_ROOM_CODE};
use crate::base::{Credentials, Error, ErrorKind};
use crate::wire::{Control, Hello, ResumeKey};

/// Joining. These go in the hello, which the client repeats from its first tick until the server answers. The server
/// reads only the first hello that reaches it, so a transport that sets them later must not have sent the earlier ones.
impl Client {
    /// Sets what the server's game is shown when it decides whether to admit this client, such as a join token.
    pub fn set_credentials(&mut self, credentials: &[u8]) -> Result<(), Error> {
        if credentials.len() > MAX_CREDENTIALS {
            let text =
                format_args!("the credentials are {} bytes, and the limit is {MAX_CREDENTIALS}", credentials.len());
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        self.hello("credentials").map(|hello| hello.credentials = Credentials(credentials.to_vec()))
    }

    /// Sets the code of the room to join, where one address has several.
    pub fn set_room(&mut self, room: &str) -> Result<(), Error> {
        if room.len() > MAX_ROOM_CODE || room.contains(char::is_control) {
            let text = format_args!("a room code has at most {MAX_ROOM_CODE} bytes and no control characters");
            return Err(Error::new(ErrorKind::Invalid, text));
        }
        self.hello("a room").map(|hello| hello.room = room.into())
    }

    /// For a transport that can connect again: lets this client resume. The key must be random, and is a secret: whoever
    /// has it can take this client's place.
    pub fn set_resume_key(&mut self, key: [u8; 16]) -> Result<(), Error> {
        self.hello("a resume key").map(|hello| hello.key = Some(ResumeKey(key)))
    }

    /// For a [`LocalLink`](crate::LocalLink).
    pub(crate) fn connect_locally(&mut self) {
        self.connection.socket.is_local = true;
    }

    fn hello(&mut self, what: &str) -> Result<&mut Hello, Error> {
        match self.connection.stage {
            Stage::Silent | Stage::Greeting => Ok(self.connection.change_hello()),
            _ => Err(Error::new(ErrorKind::NotAllowed, format_args!("set {what} before the client joins"))),
        }
    }

    /// Whether it has been [interrupted](crate::ClientEvent::Interrupted), and is trying to come back.
    ///
    /// Meanwhile its transport must open a new connection whenever the last has closed or
    /// [`poll_close`](Self::poll_close) has ended it.
    pub fn is_resuming(&self) -> bool {
        self.connection.outage.is_some()
    }

    /// The address of the server that it is [moving](crate::ClientEvent::Moving) to, until that one welcomes it.
    ///
    /// Meanwhile its transport must connect there whenever the last connection has closed or
    /// [`poll_close`](Self::poll_close) has ended it.
    pub fn destination(&self) -> Option<&str> {
        self.connection.destination.as_deref()
    }
}

/// Levels and resyncs.
impl Client {
    /// The level that the server last changed to.
    pub fn level(&self) -> Option<&str> {
        self.connection.level.name.as_deref()
    }

    /// Tells the server that the game has loaded the [level](crate::ClientEvent::LevelChanged) that it was last told of.
    /// The level's entities and calls follow, and then [`Loaded`](crate::ClientEvent::Loaded).
    pub fn ready(&mut self) -> Result<(), Error> {
        self.check_connected()?;
        let connection = &mut self.connection;
        if std::mem::replace(&mut connection.calls.ready_for, connection.announced) < connection.announced {
            connection.messages.send_control(&Control::Ready(connection.announced));
        }
        Ok(())
    }

    /// Asks the server for all that this client may see afresh. Only what differs raises events, and then
    /// [`Resynced`](crate::ClientEvent::Resynced). The server starts one such resync a second at most.
    pub fn resync(&mut self) -> Result<(), Error> {
        self.check_connected()?;
        self.connection.messages.send_control(&Control::WantResync);
        Ok(())
    }
}
