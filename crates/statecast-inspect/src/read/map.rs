//! Every entity that has a position, packed, since there may be very many.
//!
//! The answer is the length of a JSON [`Legend`], the legend padded to four bytes, and then six words for each entity:
//! the low and high halves of its id, three `f32` coordinates, and its kind's index with its flags in the top byte. All
//! are little-endian.

use std::collections::BTreeMap;

use serde::Serialize;
use statecast::{EntityId, Server};

use super::catalog::Kind;
use super::sweep::{Scope, sweep};
use crate::desk::Desk;
use crate::http::{Failure, Request, Response};

const MAX_POINTS: usize = 500_000;
const MAX_LABELS: usize = 1000;
/// Any further kinds share the last one's colour.
const MAX_KINDS: usize = 1000;

/// The client does not see it; it does, but has yet to acknowledge it; it fails the search; it is a client's pawn.
const HIDDEN: u32 = 1;
const ARRIVING: u32 = 2;
const UNMATCHED: u32 = 4;
const PAWN: u32 = 8;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Legend {
    kinds: Vec<String>,
    /// By the entity's index among the points.
    labels: Vec<(usize, String)>,
    ranges: Vec<([f64; 3], f64)>,
    left_out: usize,
}

#[derive(Default)]
struct Map {
    legend: Legend,
    kinds: BTreeMap<Kind, u32>,
    points: Vec<[u32; 6]>,
}

impl Map {
    fn new(server: &Server, scope: &Scope) -> Map {
        let ranges = scope.client.into_iter().flat_map(|client| server.view_ranges(client)).collect();
        let points = Vec::with_capacity(server.world().len().min(MAX_POINTS));
        Map { legend: Legend { ranges, ..Legend::default() }, kinds: BTreeMap::new(), points }
    }

    fn add(&mut self, server: &Server, scope: &Scope, entity: EntityId) {
        let (world, Some(position)) = (server.world(), server.position(entity)) else { return };
        if self.points.len() == MAX_POINTS {
            self.legend.left_out += 1;
            return;
        }
        let pawn_of = world.owning_client(entity).filter(|client| server.pawn(*client) == Some(entity));
        let label = match pawn_of {
            Some(client) => scope.catalog.client_name(server, client).or_else(|| Some(format!("client {client}"))),
            None if self.legend.labels.len() < MAX_LABELS => scope.catalog.label(world, entity),
            None => None,
        };
        self.legend.labels.extend(label.map(|label| (self.points.len(), label)));

        let sight = match scope.client {
            Some(client) if !server.sees(client, entity) => HIDDEN,
            Some(client) if server.acknowledged(client, entity).is_none() => ARRIVING,
            _ => 0,
        };
        let flags = sight | (UNMATCHED * u32::from(!scope.matches(server, entity))) | pawn_of.map_or(0, |_| PAWN);
        let (kind, id) = (self.kind(server, scope.catalog.kind(world, entity)), entity.to_bits());
        let [x, y, z] = position.map(|part| (part as f32).clamp(f32::MIN, f32::MAX).to_bits());
        self.points.push([id as u32, (id >> 32) as u32, x, y, z, kind | flags << 24]);
    }

    fn kind(&mut self, server: &Server, kind: Kind) -> u32 {
        let names = &mut self.legend.kinds;
        if names.len() == MAX_KINDS {
            return self.kinds.get(&kind).copied().unwrap_or(MAX_KINDS as u32 - 1);
        }
        *self.kinds.entry(kind).or_insert_with_key(|kind| {
            names.push(if names.len() + 1 < MAX_KINDS { kind.name(server.world()) } else { "others".into() });
            names.len() as u32 - 1
        })
    }
}

pub(crate) fn map(desk: &Desk, request: &Request) -> Result<Response, Failure> {
    let Map { legend, points, .. } = sweep(desk, request, Map::new, Map::add)?;
    let mut legend = serde_json::to_vec(&legend).expect("a legend has no maps");
    legend.resize(legend.len().next_multiple_of(4), b' ');
    let mut body = Vec::with_capacity(4 + legend.len() + size_of_val(&points[..]));
    body.extend((legend.len() as u32).to_le_bytes());
    body.extend(legend);
    points.as_flattened().iter().for_each(|word| body.extend_from_slice(&word.to_le_bytes()));
    Ok(Response::new("application/octet-stream", body))
}
