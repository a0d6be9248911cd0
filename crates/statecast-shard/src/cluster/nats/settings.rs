use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use super::unreachable;
use crate::Error;
use crate::message::check_name;

/// How to reach a NATS server that has JetStream.
#[derive(Clone)]
#[must_use]
pub struct NatsSettings {
    urls: String,
    pub(super) game: String,
    pub(super) replicas: usize,
    credentials: Option<PathBuf>,
    nkey: Option<PathBuf>,
    roots: Option<PathBuf>,
    certificate: Option<(PathBuf, PathBuf)>,
}

impl NatsSettings {
    /// One server's URL, or several with commas between them: `nats://host:4222`, or `tls://` to insist on TLS. The
    /// first may have `user:password@` or `token@` before its host.
    pub fn new(urls: &str) -> NatsSettings {
        let (credentials, nkey, roots, certificate) = Default::default();
        NatsSettings { urls: urls.into(), game: "game".into(), replicas: 1, credentials, nkey, roots, certificate }
    }

    /// Keeps this game apart from others on the same server. The default is `game`.
    pub fn game(self, name: &str) -> NatsSettings {
        NatsSettings { game: name.into(), ..self }
    }

    /// How many of a NATS cluster's servers keep each stream, if this makes it. The default is 1.
    pub fn replicas(self, replicas: usize) -> NatsSettings {
        NatsSettings { replicas, ..self }
    }

    /// Logs in with a `.creds` file.
    pub fn credentials(self, path: impl Into<PathBuf>) -> NatsSettings {
        NatsSettings { credentials: Some(path.into()), ..self }
    }

    /// Logs in with a file that holds an NKey's seed.
    pub fn nkey(self, path: impl Into<PathBuf>) -> NatsSettings {
        NatsSettings { nkey: Some(path.into()), ..self }
    }

    /// Insists on TLS, and trusts the authorities in this PEM file.
    pub fn roots(self, path: impl Into<PathBuf>) -> NatsSettings {
        NatsSettings { roots: Some(path.into()), ..self }
    }

    /// Insists on TLS, and shows the server the certificate in these PEM files.
    pub fn certificate(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> NatsSettings {
        NatsSettings { certificate: Some((certificate.into(), key.into())), ..self }
    }

    fn servers(&self) -> Result<Vec<ServerAddr>, Error> {
        // The text is left out, since it may hold a password.
        let parse = |url: &str| url.trim().parse().map_err(|_| Error::invalid("a NATS URL is like nats://host:4222"));
        self.urls.split(',').map(parse).collect()
    }

    /// The servers without their credentials.
    pub(super) fn hosts(&self) -> String {
        let servers = self.servers().unwrap_or_default();
        servers.iter().map(|server| format!("{}:{}", server.host(), server.port())).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn options(&self) -> Result<(ConnectOptions, Vec<ServerAddr>), Error> {
        check_name(&self.game)?;
        let (servers, text) = (self.servers()?, |part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let mut options = ConnectOptions::new().name("statecast").ping_interval(Duration::from_secs(2));
        options = match servers.first().and_then(|server| Some((server.username()?, server.password()))) {
            Some((user, Some(password))) => options.user_and_password(text(user), text(password)),
            Some((token, None)) => options.token(text(token)),
            None => options,
        };
        let read =
            |path: &PathBuf| std::fs::read_to_string(path).map_err(|it| Error::invalid(format_args!("{path:?}: {it}")));
        if let Some(path) = &self.credentials {
            options = options.credentials(&read(path)?).map_err(|error| unreachable(error).during(path.display()))?;
        }
        if let Some(path) = &self.nkey {
            options = options.nkey(read(path)?.trim().into());
        }
        if let Some(path) = &self.roots {
            options = read(path).map(|_| options.add_root_certificates(path.clone()).require_tls(true))?;
        }
        if let Some((certificate, key)) = &self.certificate {
            read(certificate).and(read(key))?;
            options = options.add_client_certificate(certificate.clone(), key.clone()).require_tls(true);
        }
        Ok((options, servers))
    }
}

impl fmt::Debug for NatsSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NatsSettings").field("hosts", &self.hosts()).field("game", &self.game).finish_non_exhaustive()
    }
}
