//! Visits every entity, a few at a time. One that is spawned meanwhile is missed, and one that is despawned is skipped.

use statecast::{ClientId, EntityId, Server};

use super::catalog::Catalog;
use super::find_client;
use super::query::Query;
use crate::desk::Desk;
use crate::http::{Failure, Request};

/// How many entities are visited between two looks at the clock.
const STEP: usize = 64;

/// What a request is about.
#[derive(Debug)]
pub(super) struct Scope {
    pub(super) client: Option<ClientId>,
    pub(super) catalog: Catalog,
    query: Query,
}

impl Scope {
    pub(super) fn matches(&self, server: &Server, entity: EntityId) -> bool {
        self.query.matches(server, &self.catalog, entity)
    }
}

/// Reads `client` and `q` from the request, and folds every entity into what `start` makes.
pub(super) fn sweep<T: Send + 'static>(
    desk: &Desk,
    request: &Request,
    start: fn(&Server, &Scope) -> T,
    visit: fn(&mut T, &Server, &Scope, EntityId),
) -> Result<T, Failure> {
    let (client, text) = (request.number("client")?, request.text("q").unwrap_or_default().to_owned());
    let mut begun: Option<(T, Scope, std::vec::IntoIter<EntityId>)> = None;
    desk.run(move |server, _| {
        let world = server.world();
        let Some((result, scope, left)) = &mut begun else {
            let client = find_client(server, client)?;
            let scope = Scope { client, catalog: Catalog::new(server), query: Query::parse(&text, world, client)? };
            let mut all = Vec::with_capacity(world.len());
            world.entities().for_each(|entity| all.push(entity));
            begun = Some((start(server, &scope), scope, all.into_iter()));
            return Ok(None);
        };
        left.take(STEP)
            .filter(|entity| world.contains(*entity))
            .for_each(|entity| visit(result, server, scope, entity));
        Ok(begun.take_if(|begun| begun.2.len() == 0).map(|begun| begun.0))
    })
}
