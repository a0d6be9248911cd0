use super::{Grid, Point};
use crate::base::EntityId;

/// Which coordinates of a position count towards distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Space {
    /// All of them.
    #[default]
    Xyz,
    /// The ground of a world where z is up.
    Xy,
    /// The ground of a world where y is up.
    Xz,
}

/// A place from which a client sees entities whose visibility is [`Distance`](crate::Visibility::Distance).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    pub(super) source: Source,
    pub(super) radius: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    Pawn,
    Entity(EntityId),
    Fixed(Point),
}

impl Viewpoint {
    /// Wherever the client's pawn is. This is every client's one viewpoint at first.
    pub fn pawn() -> Viewpoint {
        Viewpoint { source: Source::Pawn, radius: None }
    }

    /// Wherever that entity is. It sees nothing while the entity has no position.
    pub fn of(entity: EntityId) -> Viewpoint {
        Viewpoint { source: Source::Entity(entity), radius: None }
    }

    /// A fixed place. For positions with two coordinates, leave zero the one that the [`Space`] ignores, or else z.
    pub fn at(position: [f64; 3]) -> Viewpoint {
        Viewpoint { source: Source::Fixed(position), radius: None }
    }

    /// How far it sees entities that have no radius of their own, in place of the server's `view_radius`.
    pub fn radius(self, radius: f64) -> Viewpoint {
        Viewpoint { radius: Some(radius), ..self }
    }

    pub(crate) fn is_valid(&self) -> bool {
        let finite = !matches!(self.source, Source::Fixed(point) if point.iter().any(|part| !part.is_finite()));
        finite && self.radius.is_none_or(Grid::is_radius)
    }
}
