//! Prometheus's text format. Every label is one of a fixed few, so clients cannot add series, and a scrape does not
//! start the counting of bytes by field.

use std::fmt::{Display, Write};

use statecast::{Server, Stats};

use crate::desk::Desk;
use crate::http::{Failure, Response};
use crate::notes::{Counts, Histogram, Kind, Notes};

struct Figures {
    entities: usize,
    interrupted: usize,
    clients: Vec<Stats>,
    total: Stats,
    ticks: Histogram,
    problems: Counts,
    is_open: bool,
}

pub(crate) fn answer(desk: &Desk) -> Result<Response, Failure> {
    let figures = desk.ask(|server, notes| Ok(Figures::read(server, notes)))?;
    Ok(Response::new("text/plain; version=0.0.4; charset=utf-8", figures.write().into_bytes()))
}

#[derive(Default)]
struct Text(String);

impl Text {
    /// Each sample is what follows the name, such as a suffix or labels, and a value.
    fn family<V: Display>(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, V)>,
    ) {
        _ = writeln!(self.0, "# HELP statecast_{name} {help}\n# TYPE statecast_{name} {kind}");
        samples.into_iter().for_each(|(rest, value)| _ = writeln!(self.0, "statecast_{name}{rest} {value}"));
    }

    fn one(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help, [(String::new(), value)]);
    }

    fn among_clients(&mut self, name: &str, help: &str, values: impl Iterator<Item = f64>) {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let ranks = [("median", 50), ("p95", 95), ("worst", 100)].into_iter().filter(|_| !values.is_empty());
        let at = |percent: usize| values[(values.len() * percent).div_ceil(100) - 1];
        self.family(name, "gauge", help, ranks.map(|(rank, percent)| (format!("{{client=\"{rank}\"}}"), at(percent))));
    }
}

impl Figures {
    fn read(server: &Server, notes: &Notes) -> Figures {
        Figures {
            entities: server.world().len(),
            interrupted: server.clients().filter(|client| server.is_interrupted(*client)).count(),
            clients: server.clients().filter_map(|client| server.stats(client)).collect(),
            total: server.total_stats(),
            ticks: notes.ticks.clone(),
            problems: notes.problems.counts.clone(),
            is_open: notes.history.is_some(),
        }
    }

    fn write(&self) -> String {
        let (mut text, total) = (Text::default(), &self.total);
        text.one("entities", "Entities in the world.", self.entities);
        text.one("clients", "Clients that have joined and not left.", self.clients.len());
        text.one("clients_interrupted", "Those of them that are cut off and may resume.", self.interrupted);
        text.one("inspector_open", "1 while a page is open and bytes are counted by field.", u8::from(self.is_open));

        let buckets = self.ticks.buckets().map(|(most, count)| (format!("_bucket{{le=\"{most}\"}}"), count as f64));
        let sums = [("_sum".into(), self.ticks.sum.as_secs_f64()), ("_count".into(), self.ticks.count() as f64)];
        text.family("tick_seconds", "histogram", "How long Server::tick takes.", buckets.chain(sums));

        let round_trips = self.clients.iter().map(|stats| stats.round_trip.as_secs_f64());
        text.among_clients("round_trip_seconds", "Clients' smoothed round trips.", round_trips);
        let losses = self.clients.iter().map(|stats| stats.loss.into());
        text.among_clients("loss_ratio", "The share of recent packets that clients did not get in time.", losses);

        text.one("sent_bytes_total", "Bytes handed to transports.", total.bytes_sent);
        text.one("received_bytes_total", "Bytes taken from transports.", total.bytes_received);
        text.one("sent_datagrams_total", "Datagrams handed to transports.", total.datagrams_sent);
        text.one("received_datagrams_total", "Datagrams taken from transports.", total.datagrams_received);
        text.one("inputs_total", "Ticks on which a client was sending inputs.", total.inputs);
        text.one("late_inputs_total", "Those of them whose input did not arrive in time.", total.late_inputs);

        for (kind, name, help) in [
            (Kind::Call, "dropped_calls_total", "Calls that did not run, or may not have."),
            (Kind::Request, "refused_requests_total", "Requests that were refused."),
            (Kind::Desync, "desyncs_total", "Entities that did not match their checksums on a client."),
            (Kind::Interruption, "interruptions_total", "Links that failed, whose clients could resume."),
            (Kind::Departure, "departures_total", "Clients that have gone."),
        ] {
            let counts = self.problems.iter().filter(|((of, _), _)| *of == kind);
            text.family(
                name,
                "counter",
                help,
                counts.map(|((_, why), count)| (format!("{{reason=\"{why}\"}}"), count)),
            );
        }
        text.0
    }
}
