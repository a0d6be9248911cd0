//! The settings file of `serve` and `simulate`. `docs/mods.md` lists its keys.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use statecast::{Admission, LeavePolicy, ServerSettings};
use statecast_lua::ModSettings;
use statecast_net::{Doorkeeper, Identity, ListenerSettings, TokenKey};
use statecast_save::SaveSettings;

use super::certificate::Certificate;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) listen: Option<String>,
    pub(super) public_host: Option<String>,
    pub(super) public_port: Option<u16>,
    pub(super) inspector_port: Option<u16>,
    identity: Option<PathBuf>,
    certificate: Option<PathBuf>,
    certificate_key: Option<PathBuf>,
    allow_origins: Vec<String>,
    trust_proxies: Vec<IpAddr>,
    password: Option<String>,
    token_key: Option<PathBuf>,
    player_keys: Option<bool>,
    tick_rate: Option<f64>,
    send_rate: Option<f64>,
    max_clients: Option<usize>,
    max_users: Option<usize>,
    threads: Option<usize>,
    view_radius: Option<f64>,
    budget: Option<u64>,
    call_rate: Option<f64>,
    timeout: Option<f64>,
    grace: Option<f64>,
    leave_policy: Option<Leave>,
    script_seconds: Option<f64>,
    script_mebibytes: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Leave {
    Despawn,
    Keep,
    ToServer,
}

/// What becomes of a player who leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Players {
    Kept,
    Forgotten,
}

/// Sets a builder's option if the file gives it.
fn with<B, T>(builder: B, value: Option<T>, set: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}

fn duration(key: &str, seconds: Option<f64>) -> Result<Option<Duration>> {
    let convert = |seconds| Some(seconds).filter(|seconds| (0.0..=1e9).contains(seconds)).map(Duration::from_secs_f64);
    seconds.map(|seconds| convert(seconds).with_context(|| format!("`{key}` must be a number of seconds"))).transpose()
}

impl Settings {
    pub(super) fn read(path: Option<&Path>) -> Result<Settings> {
        let Some(path) = path else { return Ok(Settings::default()) };
        let read = || -> Result<Settings> {
            let text = String::from_utf8(crate::input::read(path)?).context("it is not UTF-8")?;
            let mut settings: Settings = toml::from_str(&text)?;
            let Settings { identity, certificate, certificate_key, token_key, .. } = &mut settings;
            for named in [identity, certificate, certificate_key, token_key].into_iter().flatten() {
                *named = path.with_file_name(&named);
            }
            statecast::Server::new(settings.server()?)?;
            settings.mods().map(|_| settings)
        };
        read().with_context(|| format!("cannot use the settings in {path:?}"))
    }

    /// Those that let anyone in.
    pub(super) fn server(&self) -> Result<ServerSettings> {
        ensure!(self.budget != Some(0), "`budget` must be above zero");
        let mut server = ServerSettings::default().send_rate(self.send_rate);
        server = with(server, self.tick_rate, ServerSettings::tick_rate);
        server = with(server, self.max_clients, ServerSettings::max_clients);
        server = with(server, self.threads, ServerSettings::threads);
        server = with(server, self.view_radius, ServerSettings::view_radius);
        server = with(server, self.budget.map(Some), ServerSettings::budget);
        server = with(server, self.call_rate, ServerSettings::call_rate);
        server = with(server, duration("timeout", self.timeout)?, ServerSettings::timeout);
        server = with(server, duration("grace", self.grace)?, ServerSettings::grace);
        let policy = self.leave_policy.map(|policy| match policy {
            Leave::Despawn => LeavePolicy::Despawn,
            Leave::Keep => LeavePolicy::Keep,
            Leave::ToServer => LeavePolicy::ToServer,
        });
        Ok(with(server, policy, ServerSettings::leave_policy))
    }

    pub(super) fn save(&self) -> SaveSettings {
        with(SaveSettings::default(), self.max_users, SaveSettings::max_users)
    }

    /// A server that keeps players needs their user ids, so it takes player keys unless it has been told otherwise.
    pub(super) fn door(&self, players: Players) -> Result<(Admission, Doorkeeper)> {
        let takes_keys = self.player_keys.unwrap_or(players == Players::Kept && self.token_key.is_none());
        let mut door = if takes_keys { Doorkeeper::default().player_keys() } else { Doorkeeper::default() };
        door = with(door, self.token_key.as_ref().map(TokenKey::from_file).transpose()?, Doorkeeper::token_key);
        if let Some(password) = &self.password {
            door = door.password(password)?;
        }
        let asks = takes_keys || self.token_key.is_some() || self.password.is_some();
        Ok((if asks { Admission::Ask } else { Admission::Open }, door))
    }

    pub(super) fn has_certificate(&self) -> bool {
        self.certificate.is_some()
    }

    pub(super) fn certificate(&self) -> Result<Option<Certificate>> {
        let Some(chain) = self.certificate.clone() else {
            ensure!(self.certificate_key.is_none(), "`certificate_key` needs `certificate`");
            return Ok(None);
        };
        ensure!(self.identity.is_none(), "give `certificate` or `identity`, not both");
        let key = self.certificate_key.clone().unwrap_or_else(|| chain.clone());
        Ok(Some(Certificate::read(chain, key).context("cannot use `certificate` and `certificate_key`")?))
    }

    pub(super) fn listener(&self, certificate: Option<&Certificate>) -> Result<ListenerSettings> {
        let identity = self.identity.as_ref().map(Identity::load_or_create).transpose()?;
        let identity = identity.or(certificate.map(|certificate| certificate.identity.clone()));
        let listener = with(ListenerSettings::default(), identity, ListenerSettings::identity);
        let listener = self.trust_proxies.iter().fold(listener, |listener, proxy| listener.trust_proxy(*proxy));
        Ok(self.allow_origins.iter().try_fold(listener, |listener, origin| listener.allow_origin(origin))?)
    }

    pub(super) fn mods(&self) -> Result<ModSettings> {
        let is_time = self.script_seconds.is_none_or(|seconds| (0.001..=3600.0).contains(&seconds));
        ensure!(is_time, "`script_seconds` must be from 0.001 to 3,600");
        ensure!(self.script_mebibytes.is_none_or(|size| size >= 4), "`script_mebibytes` must be at least 4");
        let mods =
            with(ModSettings::default(), duration("script_seconds", self.script_seconds)?, ModSettings::time_limit);
        Ok(with(mods, self.script_mebibytes.map(|size| (size as usize) << 20), ModSettings::memory_limit))
    }
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    /// The error for an unknown key or word names the known ones, each in backquotes, after the unknown one.
    fn known(text: &str) -> Vec<String> {
        let error = toml::from_str::<Settings>(text).unwrap_err();
        error.message().split('`').skip(3).step_by(2).map(String::from).collect()
    }

    #[test]
    fn the_keys_of_a_settings_file_are_as_listed() {
        let words = known("leave_policy = 'x'").into_iter().map(|word| format!("leave_policy = {word:?}"));
        let now: String = known("x = 1").into_iter().chain(words).map(|line| line + "\n").collect();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../api/statecast-settings.txt");
        if env::var_os("UPDATE_API").is_some() {
            fs::write(path, &now).unwrap();
        }
        let listed = fs::read_to_string(path).unwrap().replace('\r', "");
        assert_eq!(now, listed, "if this breaks no released file, run this test with UPDATE_API=1");
    }
}
