//! The arithmetic of transforms, on stored values, so that it needs no Rust type.

use super::Transform;
use crate::base::limits::MAX_ANCESTORS;
use crate::base::{Slot, Within};
use crate::schema::{ComponentId, FieldId, Rotation, Schema, Value};
use crate::world::State;

/// Where a schema has [`Transform`], or a game's own component of that name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TransformFields {
    pub(crate) component: ComponentId,
    pub(crate) translation: FieldId,
    rotation: Option<FieldId>,
    scale: Option<FieldId>,
}

impl TransformFields {
    pub(crate) fn find(schema: &Schema) -> Option<TransformFields> {
        let component = schema.find_component("statecast.Transform")?;
        let [translation, rotation, scale] =
            ["translation", "rotation", "scale"].map(|name| schema.find_field(component, name));
        Some(TransformFields { component, translation: translation?, rotation, scale })
    }
}

/// A transform in full precision: scaled, then rotated, then translated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub(crate) translation: [f64; 3],
    rotation: Rotation,
    scale: [f64; 3],
}

fn each(part: impl Fn(usize) -> f64) -> [f64; 3] {
    std::array::from_fn(part)
}

fn turn(rotation: Rotation, [x, y, z]: [f64; 3]) -> [f64; 3] {
    let [x, y, z, _] = rotation.after(Rotation([x, y, z, 0.0])).after(rotation.inverse()).0;
    [x, y, z]
}

fn numbers<const N: usize>(value: Option<Value>, otherwise: [f64; N]) -> [f64; N] {
    let Some(Value::List(parts)) = value else { return otherwise };
    std::array::from_fn(|index| parts.get(index).and_then(Value::number).unwrap_or(otherwise[index]))
}

impl Placement {
    const ORIGIN: Placement = Placement { translation: [0.0; 3], rotation: Rotation::NONE, scale: [1.0; 3] };

    pub(crate) fn read(fields: TransformFields, value: impl Fn(FieldId) -> Value) -> Placement {
        Placement {
            translation: numbers(Some(value(fields.translation)), [0.0; 3]),
            rotation: Rotation::new(numbers(fields.rotation.map(&value), Rotation::NONE.0)),
            scale: numbers(fields.scale.map(&value), [1.0; 3]),
        }
    }

    /// Its translation and rotation, as the values of their fields.
    pub(crate) fn values(self, fields: TransformFields) -> impl Iterator<Item = (FieldId, Value)> {
        let rotation = fields.rotation.map(|field| (field, self.rotation.0.into()));
        [(fields.translation, self.translation.into())].into_iter().chain(rotation)
    }

    /// An entity's place in the world, from its own and those of its ancestors, nearest first.
    pub(crate) fn compose(chain: impl Iterator<Item = Placement>) -> Placement {
        chain.reduce(Placement::within).unwrap_or(Placement::ORIGIN)
    }

    fn within(self, parent: Placement) -> Placement {
        let offset = turn(parent.rotation, each(|axis| parent.scale[axis] * self.translation[axis]));
        Placement {
            translation: each(|axis| parent.translation[axis] + offset[axis]),
            rotation: parent.rotation.after(self.rotation),
            scale: each(|axis| parent.scale[axis] * self.scale[axis]),
        }
    }

    /// What puts it in the same place under a parent. There is none under one that has no size.
    pub(crate) fn relative_to(self, parent: Placement) -> Option<Placement> {
        let offset = turn(parent.rotation.inverse(), each(|axis| self.translation[axis] - parent.translation[axis]));
        let [translation, scale] = [offset, self.scale].map(|parts| each(|axis| parts[axis] / parent.scale[axis]));
        let rotation = parent.rotation.inverse().after(self.rotation);
        translation.iter().chain(&scale).all(|part| part.is_finite()).then_some(Placement {
            translation,
            rotation,
            scale,
        })
    }
}

impl From<Placement> for Transform {
    fn from(Placement { translation, rotation, scale }: Placement) -> Transform {
        let single = |part: f64| if part.is_nan() { 0.0 } else { (part as f32).within(f32::MIN, f32::MAX) };
        Transform { translation: translation.map(single), rotation: rotation.0.map(single), scale: scale.map(single) }
    }
}

impl State {
    /// Where an entity is within its parent, if it has a transform.
    pub(crate) fn placement(&self, fields: TransformFields, slot: Slot) -> Option<Placement> {
        let face = self.face(slot);
        self.store.cell(face, fields.translation)?;
        Some(Placement::read(fields, |field| self.schema.info(field).def.ty.load(&self.stored(face, field))))
    }

    /// Where it is in the world. An entity without a transform is where its parent is.
    pub(crate) fn global_placement(&self, fields: TransformFields, slot: Slot) -> Placement {
        let chain = [slot].into_iter().chain(self.graph.parents.chain(slot).take(MAX_ANCESTORS));
        Placement::compose(chain.filter_map(|link| self.placement(fields, link)))
    }
}
