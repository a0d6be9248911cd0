//! A sample of the server's figures for each second that a page has been open. Seconds are those of the game's clock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use statecast::{ClientId, FieldId, Name, Server, Time};

const KEPT: usize = 120;
/// With many clients and fields, fewer seconds are kept, so that they hold no more than this many rates.
const KEPT_RATES: usize = 4 << 20;
/// A page asks every second. After this long without, it counts as closed.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Sort {
    /// These two make up all the bytes that are sent.
    Field,
    Overhead,
    BytesOfCallsSent,
    BytesOfCallsReceived,
    CallsSent,
    CallsReceived,
}

/// Something that is counted.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Series {
    pub(crate) sort: Sort,
    /// A field's component.
    pub(crate) component: String,
    pub(crate) name: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Field(FieldId),
    Overhead(&'static str),
    Call(Sort, Name),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    pub(crate) sum: Duration,
    pub(crate) longest: Duration,
}

impl Times {
    fn add(&mut self, time: Duration) {
        (self.sum, self.longest) = (self.sum + time, self.longest.max(time));
    }
}

/// One client's second. Rates are for each second.
#[derive(Debug)]
pub(crate) struct ClientSample {
    pub(crate) id: u64,
    pub(crate) round_trip: Duration,
    pub(crate) loss: f32,
    pub(crate) sent: f32,
    pub(crate) received: f32,
    /// By the index of the series; none that is zero.
    pub(crate) rates: Vec<(u32, f32)>,
}

#[derive(Debug, Default)]
pub(crate) struct Sample {
    pub(crate) seconds: f64,
    pub(crate) ticks: u32,
    pub(crate) tick_times: Times,
    /// What the inspector itself added to those ticks.
    pub(crate) own_times: Times,
    pub(crate) clients: Vec<ClientSample>,
}

/// What a client's counts were at the last sample.
#[derive(Debug, Default)]
struct Last {
    sent: u64,
    received: u64,
    series: BTreeMap<u32, u64>,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(super) asked: Time,
    pub(crate) samples: VecDeque<Arc<Sample>>,
    pub(crate) series: Arc<Vec<Series>>,
    indexes: BTreeMap<Key, u32>,
    last: BTreeMap<ClientId, Last>,
    /// The sample that is being made, and when it began.
    next: (Sample, Time),
    rates_kept: usize,
}

impl History {
    pub(super) fn new(server: &Server, now: Time) -> History {
        let mut history = History { next: (Sample::default(), now), ..History::default() };
        history.sample_clients(server, 1.0);
        history
    }

    pub(crate) fn is_forgotten(&self, now: Time) -> bool {
        now.since(self.asked) > PATIENCE
    }

    pub(crate) fn add_own_time(&mut self, time: Duration) {
        self.next.0.own_times.add(time);
    }

    pub(crate) fn tick(&mut self, server: &Server, now: Time, took: Duration) {
        self.next.0.ticks += 1;
        self.next.0.tick_times.add(took);
        // Half a tick's leeway, so that a second is the same number of ticks each time.
        let seconds = now.since(self.next.1).as_secs_f64();
        if seconds < 1.0 - (0.5 / server.tick_rate()).min(0.5) {
            return;
        }
        let (sample, _) = std::mem::replace(&mut self.next, (Sample::default(), now));
        let sample = Sample { seconds, clients: self.sample_clients(server, seconds), ..sample };
        let size = |sample: &Sample| sample.clients.iter().map(|client| client.rates.len()).sum::<usize>();
        self.rates_kept += size(&sample);
        self.samples.push_back(Arc::new(sample));
        while self.samples.len() > KEPT || self.rates_kept > KEPT_RATES {
            self.rates_kept -= self.samples.pop_front().map_or(0, |oldest| size(&oldest));
        }
    }

    fn sample_clients(&mut self, server: &Server, seconds: f64) -> Vec<ClientSample> {
        let mut before = std::mem::take(&mut self.last);
        let sample = |client: ClientId| {
            let (stats, mut last) = (server.stats(client)?, before.remove(&client).unwrap_or_default());
            let rate =
                |last: &mut u64, now: u64| (now.saturating_sub(std::mem::replace(last, now)) as f64 / seconds) as f32;
            let mut rates = Vec::new();
            for (key, count, unit) in counts(server, client).filter(|count| count.1 > 0) {
                let index = self.index(server, key);
                let rate = rate(last.series.entry(index).or_default(), count) / unit;
                rates.extend((rate > 0.0).then_some((index, rate)));
            }
            let sent = rate(&mut last.sent, server.traffic(client).map_or(0, |traffic| traffic.total)) / 8.0;
            let received = rate(&mut last.received, stats.bytes_received);
            self.last.insert(client, last);
            Some(ClientSample {
                id: client.get(),
                round_trip: stats.round_trip,
                loss: stats.loss,
                sent,
                received,
                rates,
            })
        };
        server.clients().filter_map(sample).collect()
    }

    fn index(&mut self, server: &Server, key: Key) -> u32 {
        *self.indexes.entry(key).or_insert_with_key(|key| {
            let schema = server.world().schema();
            let (sort, component, name) = match key {
                Key::Field(field) => {
                    let found =
                        schema.field(*field).and_then(|(of, def)| Some((&schema.component(of)?.name, &def.name)));
                    found.map_or((Sort::Field, "", ""), |(component, name)| (Sort::Field, component, name))
                }
                Key::Overhead(name) => (Sort::Overhead, "", *name),
                Key::Call(sort, name) => (*sort, "", name.as_str()),
            };
            Arc::make_mut(&mut self.series).push(Series { sort, component: component.into(), name: name.into() });
            self.series.len() as u32 - 1
        })
    }
}

/// Each of a client's counts so far, with how much of it makes a byte or a call.
fn counts(server: &Server, client: ClientId) -> impl Iterator<Item = (Key, u64, f32)> {
    let parts = server.traffic(client).into_iter().flat_map(|traffic| {
        let overheads = [
            ("headers", traffic.headers()),
            ("ids", traffic.ids),
            ("masks", traffic.masks),
            ("spawns", traffic.spawns),
            ("messages", traffic.messages),
        ];
        let fields = traffic.fields().map(|(field, bits)| (Key::Field(field), bits));
        fields.chain(overheads.map(|(name, bits)| (Key::Overhead(name), bits))).map(|(key, bits)| (key, bits, 8.0))
    });
    parts.chain(server.call_traffic(client).flat_map(|(def, call)| {
        let name = def.title();
        [
            (Sort::BytesOfCallsSent, call.bytes_sent),
            (Sort::BytesOfCallsReceived, call.bytes_received),
            (Sort::CallsSent, call.sent),
            (Sort::CallsReceived, call.received),
        ]
        .map(|(sort, count)| (Key::Call(sort, name.clone()), count, 1.0))
    }))
}
