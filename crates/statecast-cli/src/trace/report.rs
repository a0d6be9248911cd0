//! Turns a run's counts into what it would cost, as text or JSON.

use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::args::{Args, Transport};
use super::replay::{Flow, Measured};
use crate::motion::Motion;

/// An estimate per datagram: IPv4 20, UDP 8, and QUIC 28 (flags, connection id, packet number, frame and tag).
const HEADER_BYTES: u64 = 56;

/// The field names are the JSON keys.
#[derive(Debug, Serialize)]
pub(super) struct Report {
    ticks: u64,
    rate: f64,
    seconds: f64,
    mean_entities: f64,
    appearances: usize,
    clients: u16,
    transport: Transport,
    rtt_ms: f64,
    jitter_ms: f64,
    loss_percent: f64,
    link: Option<String>,
    seed: u64,
    kbit_per_client: f64,
    kbit_per_client_with_headers: f64,
    upstream_kbit_per_client: f64,
    upstream_kbit_per_client_with_headers: f64,
    datagrams_per_client_second: f64,
    gb_per_player_hour: f64,
    server_ms_per_tick: f64,
    breakdown: Vec<Part>,
    states_checked: u64,
    violations: u64,
    first_violations: Vec<String>,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Part {
    name: String,
    /// Of the bits that the first client received, from 0 to 1.
    share: f64,
    /// That share of `kbit_per_client`.
    kbit: f64,
}

impl Report {
    pub(super) fn new(args: &Args, motion: &Motion, measured: Measured) -> Report {
        let Measured { ticks, appearances, down, up, bits, server_time, findings } = measured;
        let seconds = ticks as f64 / args.rate;
        let per_client_second = |count: u64| count as f64 / f64::from(args.clients) / seconds;
        let kbit = |bytes: u64| per_client_second(bytes) * 8.0 / 1000.0;
        let with_headers = |flow: Flow| flow.bytes + flow.datagrams * HEADER_BYTES;
        let all_bits = bits.iter().map(|(_, bits)| bits).sum::<u64>().max(1);
        let part = |(name, bits)| {
            let share = bits as f64 / all_bits as f64;
            Part { name, share, kbit: share * kbit(down.bytes) }
        };
        Report {
            ticks,
            rate: args.rate,
            seconds,
            mean_entities: (0..ticks).map(|step| motion.at(step).len()).sum::<usize>() as f64 / ticks as f64,
            appearances,
            clients: args.clients,
            transport: args.transport,
            rtt_ms: args.rtt(),
            jitter_ms: args.jitter,
            loss_percent: args.loss,
            link: args.link.as_ref().map(|path| path.to_string_lossy().into()),
            seed: args.seed,
            kbit_per_client: kbit(down.bytes),
            kbit_per_client_with_headers: kbit(with_headers(down)),
            upstream_kbit_per_client: kbit(up.bytes),
            upstream_kbit_per_client_with_headers: kbit(with_headers(up)),
            datagrams_per_client_second: per_client_second(down.datagrams),
            gb_per_player_hour: per_client_second(with_headers(down)) * 3600.0 / 1e9,
            server_ms_per_tick: server_time.as_secs_f64() * 1000.0 / ticks as f64,
            breakdown: bits.into_iter().map(part).collect(),
            states_checked: findings.states_checked,
            violations: findings.violations,
            first_violations: findings.examples,
            notes: motion.notes().to_vec(),
        }
    }

    pub(super) fn verdict(&self) -> Result<()> {
        ensure!(
            self.violations == 0,
            "{}: the clients did not get what the trace holds. This is a fault in statecast; please report it with \
             the trace and this command",
            count(self.violations, "violation"),
        );
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { rate, seconds, mean_entities, transport, rtt_ms, jitter_ms, loss_percent, .. } = self;
        let (ticks, appearances) = (count(self.ticks, "tick"), count(self.appearances as u64, "appearance"));
        writeln!(
            f,
            "Trace    {ticks} at {rate} Hz ({seconds:.1} s), {mean_entities:.1} entities on average, {appearances}"
        )?;
        write!(f, "Network  {} over {transport}: {rtt_ms} ms round trip", count(self.clients.into(), "client"))?;
        if let Some(link) = &self.link {
            write!(f, " plus {link:?}")?;
        }
        writeln!(f, ", {jitter_ms} ms jitter, {loss_percent}% loss")?;

        writeln!(f, "\nCost per client, at 1 cm and 10 bits of yaw")?;
        let rates = [
            ("Download", self.kbit_per_client, self.kbit_per_client_with_headers),
            ("Upload", self.upstream_kbit_per_client, self.upstream_kbit_per_client_with_headers),
        ];
        for (name, own, all) in rates {
            writeln!(f, "  {name:<14}{own:>9.2} kbit/s, about {all:.1} with QUIC, UDP and IP headers")?;
        }
        writeln!(f, "  {:<14}{:>9.4} GB per player-hour, with headers", "Server egress", self.gb_per_player_hour)?;
        let (ms, busy) = (self.server_ms_per_tick, self.server_ms_per_tick * rate / 10.0);
        writeln!(
            f,
            "\nServer time, for all clients and without sockets\n  {ms:.4} ms per tick, {busy:.2}% of one core"
        )?;

        writeln!(f, "\nWhere the download goes")?;
        for Part { name, share, kbit } in &self.breakdown {
            writeln!(f, "  {name:<14}{kbit:>9.2} kbit/s {:>5.1}%", share * 100.0)?;
        }
        let (states, violations) = (count(self.states_checked, "client state"), count(self.violations, "violation"));
        writeln!(f, "\nCompared {states} with the trace: {violations}")?;
        self.first_violations.iter().try_for_each(|violation| writeln!(f, "  {violation}"))
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use clap::Parser;

    use super::super::audit::Findings;
    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: Args,
    }

    /// Two clients for two seconds.
    fn report(findings: Findings) -> Report {
        let measured = Measured {
            ticks: 20,
            appearances: 1,
            down: Flow { bytes: 5000, datagrams: 40 },
            up: Flow { bytes: 200, datagrams: 40 },
            bits: vec![("headers".into(), 100), ("x".into(), 300)],
            server_time: Duration::from_millis(10),
            findings,
        };
        let motion = crate::motion::parse(b"tick,entity,x,y\n0,a,1,2").unwrap();
        Report::new(&Line::parse_from(["trace", "file", "--rate=10", "--clients=2"]).args, &motion, measured)
    }

    #[test]
    fn rates_are_per_client_and_second_of_trace() {
        let report = report(Findings::default());
        assert_eq!((report.kbit_per_client, report.kbit_per_client_with_headers), (10.0, 14.48));
        assert_eq!((report.upstream_kbit_per_client, report.server_ms_per_tick), (0.4, 0.5));
        assert_eq!((report.gb_per_player_hour, report.breakdown[1].kbit), (0.006516, 7.5));
        assert!(report.verdict().is_ok());
    }

    #[test]
    fn a_violation_is_shown_and_fails_the_run() {
        let report = report(Findings { states_checked: 9, violations: 1, examples: vec!["client 1: torn".into()] });
        assert!(report.to_string().ends_with("with the trace: 1 violation\n  client 1: torn\n"));
        assert!(report.verdict().is_err());
    }
}
