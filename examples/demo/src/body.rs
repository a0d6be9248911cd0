//! Where things are.

use statecast::{EntityId, Replicate, World};

/// East and south of the map's corner, in tiles. It is `f64` because JavaScript's numbers are, and the two sides must
/// compute the same.
pub type Point = [f64; 2];

/// The place of anything on the map.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// `position` makes this the place from which distances are measured, and `interpolate` makes it glide on screens.
    #[net(precision = 0.01, position, interpolate)]
    pub position: Point,
    /// Radians, clockwise from east.
    #[net(angle, bits = 7, interpolate)]
    pub facing: f64,
}

impl Body {
    /// A body that faces east.
    pub fn at(position: Point) -> Body {
        Body { position, facing: 0.0 }
    }
}

/// Where an entity is, if it is here and has a body.
pub fn place(world: &World, entity: EntityId) -> Option<Point> {
    world.get_field(entity, Body::POSITION).ok()
}

/// How far apart two points are.
pub fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// Whether an entity is within `reach` of a point.
pub fn is_near(world: &World, entity: EntityId, point: Point, reach: f64) -> bool {
    place(world, entity).is_some_and(|place| distance(place, point) <= reach)
}
