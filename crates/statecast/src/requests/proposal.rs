use super::RequestKind;
use crate::base::EntityId;
use crate::schema::{FieldId, PrefabId, Stored};
use crate::store::Edit;

/// What each request, field and edit counts towards the limits, beside its value. It is more than any takes to encode.
const OVERHEAD: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ask {
    Spawn(Option<PrefabId>),
    /// Under the authority of that epoch.
    Change(u32),
    Despawn,
    Authority,
    /// Gives back the authority of that epoch. It needs no verdict from the game.
    Release(u32),
}

impl Ask {
    pub(crate) fn kind(self) -> RequestKind {
        match self {
            Ask::Spawn(_) => RequestKind::Spawn,
            Ask::Change(_) => RequestKind::Change,
            Ask::Despawn => RequestKind::Despawn,
            Ask::Authority | Ask::Release(_) => RequestKind::Authority,
        }
    }
}

/// What a client did to one field, or to a component's presence.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Write {
    /// Lanes or a blob.
    Value(Stored),
    /// Edits to a collection, sorted by key. They apply to whatever it holds on the server.
    Edits(Vec<Edit>),
    Fire(u32),
}

impl Write {
    pub(crate) fn weight(&self) -> usize {
        OVERHEAD
            + match self {
                Write::Value(Stored::Blob(bytes)) => bytes.len(),
                Write::Value(value) => 8 * value.lanes().len(),
                Write::Edits(edits) => {
                    edits.iter().map(|(key, value)| OVERHEAD + key.len() + value.as_ref().map_or(0, |v| v.len())).sum()
                }
                Write::Fire(_) => 0,
            }
    }
}

/// A request in the form that is sent.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Proposal {
    pub(crate) entity: EntityId,
    pub(crate) ask: Ask,
    /// Sorted by field, so a component's presence comes before its fields.
    pub(crate) writes: Vec<(FieldId, Write)>,
}

impl Proposal {
    pub(crate) const LEAST_WEIGHT: usize = OVERHEAD;

    pub(crate) fn bare(entity: EntityId, ask: Ask) -> Proposal {
        Proposal { entity, ask, writes: Vec::new() }
    }

    /// Its size for the limits, on which both ends agree.
    pub(crate) fn weight(&self) -> usize {
        Proposal::LEAST_WEIGHT + self.writes.iter().map(|write| write.1.weight()).sum::<usize>()
    }
}
