//! On a client, what [`Smooth`] entities hold on each frame.

use bevy_ecs::prelude::*;

use super::NetClient;
use crate::channels::{self, Precision};
use crate::links::{self, Link};
use crate::{Loading, NetId, Smooth, entities};

type Drawn = (With<Smooth>, Without<Loading>);

pub(super) fn show(world: &mut World) {
    let list = |drawn: Query<(Entity, &NetId), Drawn>| drawn.iter().map(|(it, id)| (id.0, it)).collect::<Vec<_>>();
    let mut drawn = world.run_system_cached(list).unwrap_or_default();
    let NetClient { client, lingering, .. } = world.resource_mut::<NetClient>().into_inner();
    let over: Vec<_> = lingering.extract_if(.., |(id, _)| !client.is_shown(*id)).collect();
    drawn.extend(&*lingering);
    over.into_iter().for_each(|(_, entity)| entities::despawn(world, entity));
    let ports = channels::ports(world);
    for (id, entity) in drawn {
        links::mirror(world, entity, Link::Parent);
        ports
            .iter()
            .filter(|port| port.is_interpolated)
            .for_each(|port| (port.load)(world, entity, id, Precision::Keep));
    }
}
