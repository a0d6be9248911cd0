//! Types, values and definitions as data, and how a value becomes lanes or bytes.

mod blend;
mod blob;
mod built_in;
pub(crate) mod check;
mod definition;
pub(crate) mod derive_support;
mod encoding;
mod inputs;
mod lanes;
mod mapping;
mod registry;
mod replicate;
mod rotation;
mod std_types;
mod stored;
mod types;
mod validation;
mod value;

pub use blend::Interpolation;
pub(crate) use blob::{read_sized, read_text, write_sized, write_text};
pub(crate) use built_in::{AUDIENCES, EPOCH, FIRST_OWN_FIELD, HOLDER, OWNER, PARENT, PAWN, PLACED, ROSTER, VISIBILITY};
pub(crate) use definition::Definition;
pub use definition::{Audience, CallDef, ComponentDef, FieldDef, PrefabDef, Recorded, Route};
pub(crate) use registry::{CallIndex, FieldInfo};
pub use registry::{ComponentId, FieldId, PrefabId, Schema};
#[cfg(feature = "serde")]
pub use replicate::Serde;
pub use replicate::{Codec, Coded, Hints, NameHash, Replicate, Trigger};
pub(crate) use rotation::Rotation;
pub(crate) use stored::{Bytes, Item, Layout, Stored, list_key};
pub(crate) use types::check_name;
pub use types::{Float, Type};
pub use value::Value;
