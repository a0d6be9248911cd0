//! Figures over time, for all clients or for one. Every list has a number for each second, the oldest first.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::desk::Desk;
use crate::http::{Failure, Request, Response};
use crate::notes::{Sample, Series, Sort};

/// The fields that cost least, beyond this many, are summed.
const MAX_FIELDS: usize = 200;

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    series: Series,
    values: Vec<f32>,
}

#[derive(Clone, Serialize)]
struct ClientLine {
    sent: Vec<u32>,
    received: Vec<u32>,
}

/// Times are in milliseconds. Round trip and loss are the mean and the worst among the clients.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    tick_rate: Vec<f32>,
    tick_time: MeanAndWorst,
    own_time: MeanAndWorst,
    round_trip: MeanAndWorst,
    loss: MeanAndWorst,
    clients: BTreeMap<u64, ClientLine>,
    lines: Vec<Line>,
}

#[derive(Default, Serialize)]
struct MeanAndWorst {
    mean: Vec<f32>,
    worst: Vec<f32>,
}

impl MeanAndWorst {
    fn push(&mut self, sum: f32, count: f32, worst: f32) {
        self.mean.push(sum / count.max(1.0));
        self.worst.push(worst);
    }

    fn push_all(&mut self, values: impl Iterator<Item = f32> + Clone) {
        self.push(values.clone().sum(), values.clone().count() as f32, values.fold(0.0, f32::max));
    }
}

fn millis(time: Duration) -> f32 {
    time.as_secs_f32() * 1e3
}

pub(crate) fn history(desk: &Desk, request: &Request) -> Result<Response, Failure> {
    let only = request.number::<u64>("client")?;
    let (samples, series) = desk.ask(|server, notes| {
        let history = notes.keep_history(server);
        Ok((history.samples.clone(), history.series.clone()))
    })?;
    let (mut figures, seconds) = (Figures::default(), samples.len());
    let mut lines = BTreeMap::<u32, Vec<f32>>::new();
    for (second, sample) in samples.iter().enumerate() {
        let Sample { ticks, tick_times, own_times, .. } = **sample;
        figures.tick_rate.push(ticks as f32 / sample.seconds as f32);
        figures.tick_time.push(millis(tick_times.sum), ticks as f32, millis(tick_times.longest));
        figures.own_time.push(millis(own_times.sum), ticks as f32, millis(own_times.longest));
        let clients = sample.clients.iter().filter(|client| only.is_none_or(|only| client.id == only));
        figures.round_trip.push_all(clients.clone().map(|client| millis(client.round_trip)));
        figures.loss.push_all(clients.clone().map(|client| client.loss));
        for client in clients {
            let empty = || ClientLine { sent: vec![0; seconds], received: vec![0; seconds] };
            let line = figures.clients.entry(client.id).or_insert_with(empty);
            (line.sent[second], line.received[second]) = (client.sent.round() as u32, client.received.round() as u32);
            for (index, rate) in &client.rates {
                lines.entry(*index).or_insert_with(|| vec![0.0; seconds])[second] += rate;
            }
        }
    }
    let lines = lines.into_iter().map(|(index, values)| Line { series: series[index as usize].clone(), values });
    figures.lines = fold_cheap_fields(lines.collect(), seconds);
    Ok(Response::json(&figures))
}

fn fold_cheap_fields(lines: Vec<Line>, seconds: usize) -> Vec<Line> {
    let (mut fields, mut others): (Vec<_>, Vec<_>) =
        lines.into_iter().partition(|line| line.series.sort == Sort::Field);
    fields.sort_by_cached_key(|line| std::cmp::Reverse(line.values.iter().sum::<f32>() as u64));
    if let Some(cheap) = fields.get(MAX_FIELDS..).filter(|cheap| !cheap.is_empty()) {
        let values = (0..seconds).map(|second| cheap.iter().map(|line| line.values[second]).sum()).collect();
        let series = Series { sort: Sort::Overhead, component: String::new(), name: "other fields".into() };
        others.push(Line { series, values });
    }
    fields.into_iter().take(MAX_FIELDS).chain(others).collect()
}
