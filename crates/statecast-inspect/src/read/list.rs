//! One page of the entities that match a search, in the order of their ids.

use serde::Serialize;
use statecast::{ClientId, EntityId};

use super::catalog::{Catalog, Mention};
use super::find_client;
use super::sweep::sweep;
use crate::desk::Desk;
use crate::http::{Failure, Request, Response};

const PAGE: usize = 100;

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    mention: Mention,
    owner: Option<u64>,
    authority: Option<u64>,
    /// By the client that was asked about.
    seen: Option<bool>,
}

#[derive(Serialize)]
struct Page {
    total: usize,
    offset: usize,
    size: usize,
    rows: Vec<Row>,
}

pub(crate) fn entities(desk: &Desk, request: &Request) -> Result<Response, Failure> {
    let (client, offset) = (request.number("client")?, request.number::<usize>("offset")?.unwrap_or(0));
    let mut found = sweep(
        desk,
        request,
        |server, _| Vec::with_capacity(server.world().len()),
        |found, server, scope, entity| found.extend(scope.matches(server, entity).then_some(entity)),
    )?;
    found.sort_unstable();
    // Past the end, as when the world has shrunk, comes the last page.
    let (total, last_page) = (found.len(), found.len().saturating_sub(1) / PAGE * PAGE);
    let offset = if offset < total { offset } else { last_page };
    let page: Vec<EntityId> = found.into_iter().skip(offset).take(PAGE).collect();
    let rows = desk.ask(move |server, _| {
        let (world, catalog, client) = (server.world(), Catalog::new(server), find_client(server, client)?);
        let row = |&entity| Row {
            mention: catalog.mention(server, entity),
            owner: world.owning_client(entity).map(ClientId::get),
            authority: server.authority(entity).map(ClientId::get),
            seen: client.map(|client| server.sees(client, entity)),
        };
        Ok(page.iter().filter(|entity| world.contains(**entity)).map(row).collect())
    })?;
    Ok(Response::json(&Page { total, offset, size: PAGE, rows }))
}
