//! The results, as JSON rows and as tables.

mod plot;
mod table;
mod targets;

use serde::Serialize;

use crate::library::Library;
pub use plot::plot;
use table::{figure, table};

/// One library on one workload. For a join, the time and the bytes are those of the whole join.
#[derive(Debug, Serialize)]
pub struct Row {
    pub workload: &'static str,
    pub library: Library,
    pub server_ms_per_tick: f64,
    /// Absent where nothing changes.
    pub bits_per_update: Option<f64>,
    pub bytes_per_client_tick: f64,
    pub peak_mb: Option<f64>,
    /// How many ticks were timed.
    pub ticks: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wall_ms_per_tick: Option<f64>,
    /// One client's time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_ms_per_tick: Option<f64>,
    #[serde(flatten)]
    pub per_room: Option<PerRoom>,
    #[serde(flatten)]
    pub packets: Option<Packets>,
}

/// What a live workload's clients handed to their sockets, and what the server got of it.
#[derive(Debug, Serialize)]
pub struct Packets {
    pub client_packets_sent: u64,
    pub client_packets_received: u64,
}

/// One room's share, where a process holds many.
#[derive(Debug, Serialize)]
pub struct PerRoom {
    pub rooms: usize,
    pub us_per_room_tick: f64,
    pub kb_per_room: Option<f64>,
}

/// One library on one trace.
#[derive(Debug, Serialize)]
pub struct TraceRow {
    pub trace: String,
    pub library: Library,
    pub ticks: usize,
    pub kbit_per_client: f64,
}

pub fn workloads(rows: &[Row]) -> String {
    let optional = |value: Option<f64>| value.map_or_else(|| "-".to_owned(), figure);
    let cells = rows.iter().map(|row| {
        [
            row.workload.to_owned(),
            row.library.to_string(),
            figure(row.server_ms_per_tick),
            optional(row.bits_per_update),
            figure(row.bytes_per_client_tick),
            optional(row.peak_mb),
            optional(row.client_ms_per_tick),
            row.ticks.to_string(),
        ]
    });
    let header = [
        "workload",
        "library",
        "server ms/tick",
        "bits/update",
        "bytes/client/tick",
        "peak MB",
        "client ms/tick",
        "ticks",
    ];
    let mut text = table(header, 2, cells);
    if rows.iter().any(|row| row.workload == "join") {
        text += "For join, the time and the bytes are those of the whole join.\n";
    }
    for (library, room) in rows.iter().filter_map(|row| Some((row.library, row.per_room.as_ref()?))) {
        let (time, memory) = (figure(room.us_per_room_tick), optional(room.kb_per_room));
        text += &format!("Each of {library}'s {} rooms takes {time} µs a tick and {memory} kB.\n", room.rooms);
    }
    for (row, packets) in rows.iter().filter_map(|row| Some((row, row.packets.as_ref()?))) {
        let Packets { client_packets_sent: sent @ 1.., client_packets_received: received } = packets else { continue };
        text += &format!("On {}, {} received {received} of its clients' {sent} packets.\n", row.workload, row.library);
    }
    text + &targets::describe(rows)
}

pub fn traces(rows: &[TraceRow]) -> String {
    let cells = rows.iter().map(|row| {
        [
            row.trace.escape_debug().to_string(),
            row.library.to_string(),
            row.ticks.to_string(),
            figure(row.kbit_per_client),
        ]
    });
    table(["trace", "library", "ticks", "kbit/s"], 2, cells)
}
