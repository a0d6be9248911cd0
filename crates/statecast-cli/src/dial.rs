//! The arguments of every command that joins a server.

use std::path::PathBuf;

use anyhow::Result;
use statecast_net::{ClientNet, Connection, ConnectionSettings, JoinAddress, Login, PlayerKey};

#[derive(Debug, clap::Args)]
#[group(id = "dial")]
pub(crate) struct Args {
    /// The join address, as the server prints it: host:port#hash, or host:port if it has a public certificate
    pub(crate) address: JoinAddress,
    /// A join token, if the server needs one
    #[arg(long, env = "STATECAST_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The server's password, if it has one
    #[arg(long, env = "STATECAST_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// Trusts the authorities in this PEM file, for a server with a private one's certificate
    #[arg(long, value_name = "FILE")]
    trust_roots: Option<PathBuf>,
}

impl Args {
    pub(crate) fn connect(&self, key: PlayerKey) -> Result<ClientNet> {
        let login = Login::default().key(key).password(self.password.as_deref().unwrap_or_default());
        let login = self.token.iter().fold(login, |login, token| login.token(token));
        let settings =
            self.trust_roots.iter().try_fold(ConnectionSettings::default(), ConnectionSettings::trust_roots)?;
        Ok(ClientNet::new(Connection::open_with(&self.address, settings)?).with_login(login)?)
    }
}
