//! The flags that say how to reach NATS. Their environment variables are the `nats` tool's.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use statecast_shard::{Cluster, NatsSettings};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "NATS")]
#[group(id = "nats_args")]
pub(crate) struct Args {
    /// A NATS server with JetStream, such as nats://host:4222 or tls://host:4222; or several, with commas [env: NATS_URL]
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Keeps this game's shards apart from other games' on that server
    #[arg(long, value_name = "NAME", default_value = "game")]
    game: String,
    /// A user name, or with no password a token
    #[arg(long, value_name = "USER", env = "NATS_USER", hide_env_values = true)]
    nats_user: Option<String>,
    /// That user's password
    #[arg(long, value_name = "PASSWORD", env = "NATS_PASSWORD", hide_env_values = true)]
    nats_password: Option<String>,
    /// A .creds file
    #[arg(long, value_name = "FILE", env = "NATS_CREDS")]
    nats_creds: Option<PathBuf>,
    /// A file with an NKey's seed
    #[arg(long, value_name = "FILE", env = "NATS_NKEY")]
    nats_nkey: Option<PathBuf>,
    /// The authorities to trust for TLS, as PEM
    #[arg(long, value_name = "FILE", env = "NATS_CA")]
    nats_tlsca: Option<PathBuf>,
    /// A certificate to show the server, as PEM
    #[arg(long, value_name = "FILE", env = "NATS_CERT")]
    nats_tlscert: Option<PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, value_name = "FILE", env = "NATS_KEY")]
    nats_tlskey: Option<PathBuf>,
}

impl Args {
    /// Whether `--nats` was typed. `NATS_URL` may be set for other programs' sake, so it does not count.
    pub(crate) fn is_asked(&self) -> bool {
        self.nats.is_some()
    }

    /// `None` if no server is named.
    pub(crate) fn cluster(&self) -> Result<Option<Cluster>> {
        let from_environment = || std::env::var("NATS_URL").ok().filter(|urls| !urls.is_empty());
        let Some(urls) = self.nats.clone().or_else(from_environment) else { return Ok(None) };
        ensure!(self.nats_user.is_some() || self.nats_password.is_none(), "`--nats-password` needs `--nats-user`");
        let is_paired = self.nats_tlscert.is_some() == self.nats_tlskey.is_some();
        ensure!(is_paired, "give both `--nats-tlscert` and `--nats-tlskey`, or neither");

        let mut settings = NatsSettings::new(&self.with_login(&urls)).game(&self.game);
        settings = self.nats_creds.iter().fold(settings, NatsSettings::credentials);
        settings = self.nats_nkey.iter().fold(settings, NatsSettings::nkey);
        settings = self.nats_tlsca.iter().fold(settings, NatsSettings::roots);
        if let Some((certificate, key)) = self.nats_tlscert.as_ref().zip(self.nats_tlskey.as_ref()) {
            settings = settings.certificate(certificate, key);
        }
        Ok(Some(Cluster::nats(settings)))
    }

    /// A login in the first URL goes before that of the flags.
    fn with_login(&self, urls: &str) -> String {
        let has_login = urls.split(',').next().is_some_and(|first| first.contains('@'));
        if has_login || self.nats_user.is_none() {
            return urls.into();
        }
        let parts = [&self.nats_user, &self.nats_password].into_iter().flatten();
        let login: Vec<_> = parts.map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string()).collect();
        let (scheme, rest) = urls.split_once("://").filter(|parts| !parts.0.contains(',')).unwrap_or(("nats", urls));
        format!("{scheme}://{}@{rest}", login.join(":"))
    }
}
