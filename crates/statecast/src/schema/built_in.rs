//! The components that every schema starts with, and the numbers that their fields therefore have.

use super::{Audience, ComponentDef, FieldDef, FieldId, Schema, Type};

/// Links are fields of components that every schema starts with, so they travel as any other state does.
pub(super) fn components() -> [ComponentDef; Schema::BUILT_IN as usize] {
    let link = |component: &str, field: &str| ComponentDef::new(component).field(FieldDef::new(field, Type::Entity));
    let secret = |field: &str, ty: Type| FieldDef::new(field, ty).to(Audience::Server);
    [
        link("statecast.Parent", "entity"),
        link("statecast.Owner", "entity"),
        link("statecast.Controller", "pawn"),
        link("statecast.Authority", "holder").field(FieldDef::new("epoch", Type::int(0..=u32::MAX.into()))),
        ComponentDef::new("statecast.Policy")
            .field(secret("visibility", Type::Text))
            .field(secret("audiences", Type::Map(Box::new(Type::Text), Box::new(Type::Text)))),
    ]
}

pub(crate) const PARENT: FieldId = FieldId(1);
pub(crate) const OWNER: FieldId = FieldId(3);
pub(crate) const PAWN: FieldId = FieldId(5);
/// The controller of the client that has authority, and how often that has changed.
pub(crate) const HOLDER: FieldId = FieldId(7);
pub(crate) const EPOCH: FieldId = FieldId(8);
/// Who may see the entity and its fields, in words. They are written only for a successor.
pub(crate) const VISIBILITY: FieldId = FieldId(10);
pub(crate) const AUDIENCES: FieldId = FieldId(11);
/// The components that a binder adds when an object is placed with a level.
pub(crate) const PLACED: &str = "statecast.Placed";
pub(crate) const ROSTER: &str = "statecast.Roster";
/// The first field of the game's first component, after its presence.
pub(crate) const FIRST_OWN_FIELD: FieldId = FieldId(13);
