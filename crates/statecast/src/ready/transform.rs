use statecast_derive::Replicate;

use super::{Placement, TransformFields};
use crate::base::{EntityId, Error, ErrorKind};
use crate::schema::Value;
use crate::world::World;

/// Where an entity is: within its parent if it has one, and otherwise in the world.
///
/// Clients interpolate the translation and the rotation, never the scale, and only the parts that change are sent. An
/// entity that rides on another costs nothing while it sits still. The translation is the entity's position for
/// visibility by distance, taken in the world.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[net(name = "statecast.Transform")]
pub struct Transform {
    /// To a thousandth of a unit, up to two million units from the origin.
    #[net(precision = 0.001, position, interpolate)]
    pub translation: [f32; 3],
    /// A quaternion as `[x, y, z, w]`, to about a hundredth of a degree.
    #[net(quaternion, bits = 14, interpolate)]
    pub rotation: [f32; 4],
    /// The factor along each of its own axes.
    pub scale: [f32; 3],
}

impl Default for Transform {
    fn default() -> Transform {
        Transform::at([0.0; 3])
    }
}

impl Transform {
    /// At that place, not rotated and not scaled.
    pub const fn at(translation: [f32; 3]) -> Transform {
        Transform { translation, rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }
}

impl World {
    /// Where an entity with a [`Transform`] is in the world: its own, within those of its ancestors.
    pub fn global_transform(&self, entity: EntityId) -> Result<Transform, Error> {
        self.get::<Transform>(entity)?;
        self.global_placement(entity).map(Transform::from)
    }

    fn global_placement(&self, entity: EntityId) -> Result<Placement, Error> {
        let (slot, fields) = (self.state.slot(entity)?, TransformFields::find(self.schema()));
        Ok(Placement::compose(fields.map(|fields| self.state.global_placement(fields, slot)).into_iter()))
    }

    /// Gives an entity with a [`Transform`] another [parent](Self::set_parent), or none, and leaves it where it is in
    /// the world. Call it once both have moved for this tick.
    pub fn attach(&mut self, child: EntityId, parent: Option<EntityId>) -> Result<(), Error> {
        self.get::<Transform>(child)?;
        let above = parent.map(|parent| self.global_placement(parent).map_err(|error| error.about("parent")));
        let local = self.global_placement(child)?.relative_to(Placement::compose(above.transpose()?.into_iter()));
        let flat = || format!("entity {child} cannot keep its place under a parent whose scale is zero");
        let local = Transform::from(local.ok_or_else(|| Error::new(ErrorKind::OutOfRange, flat()))?);
        let old = self.parent(child);
        if old == parent {
            return Ok(());
        }
        self.set_parent(child, parent)?;
        // By field, so that a game's own component of the same name is written as well.
        let component = self.component_id::<Transform>()?;
        let Transform { translation, rotation, scale } = local;
        let parts = [("translation", translation.into()), ("rotation", rotation.into()), ("scale", scale.into())];
        let record =
            Value::record(parts.into_iter().filter(|part| self.schema().find_field(component, part.0).is_some()));
        self.insert_values(child, component, &record).or_else(|error| self.set_parent(child, old).and(Err(error)))
    }
}
