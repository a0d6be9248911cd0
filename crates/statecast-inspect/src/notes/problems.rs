//! Dropped calls, refused requests and lost clients. They are noted while the page is closed too, since one opens it
//! after something has gone wrong.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::Serialize;
use statecast::{ClientId, DisconnectReason, DropReason, EntityId, Limit, Refusal, RequestKind, ServerEvent};

use crate::cut;

const KEPT: usize = 500;
/// A problem is folded into its like among this many of the newest, so that a flood does not push out all else.
const FOLDED: usize = 32;
const LONGEST_REASON: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Kind {
    Call,
    Request,
    Desync,
    Interruption,
    Departure,
}

/// How many there have been, by kind and a word for the reason.
pub(crate) type Counts = BTreeMap<(Kind, &'static str), u64>;

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Matter {
    kind: Kind,
    client: Option<u64>,
    entity: Option<String>,
    what: String,
    reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Problem {
    #[serde(flatten)]
    matter: Matter,
    /// When it last happened, and how often.
    tick: u64,
    times: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Problems {
    recent: VecDeque<Arc<Problem>>,
    pub(crate) counts: Counts,
}

impl Problems {
    /// The newest first.
    pub(crate) fn recent(&self) -> Vec<Arc<Problem>> {
        self.recent.iter().cloned().collect()
    }

    /// How many calls have been dropped, requests refused and entities found wrong.
    pub(crate) fn faults(&self) -> u64 {
        self.counts.iter().filter(|((kind, _), _)| *kind <= Kind::Desync).map(|(_, count)| count).sum()
    }

    pub(crate) fn hear(&mut self, tick: u64, event: &ServerEvent) {
        let Some((matter, word, times)) = describe(event) else { return };
        *self.counts.entry((matter.kind, word)).or_default() += times;
        let like = self.recent.iter().take(FOLDED).position(|known| known.matter == matter);
        let before = like.and_then(|index| self.recent.remove(index)).map_or(0, |known| known.times);
        self.recent.truncate(KEPT - 1);
        self.recent.push_front(Arc::new(Problem { matter, tick, times: before + times }));
    }
}

fn describe(event: &ServerEvent) -> Option<(Matter, &'static str, u64)> {
    let matter = |kind, client: Option<ClientId>, entity: Option<EntityId>, what: &str, reason: &dyn ToString| Matter {
        kind,
        client: client.map(ClientId::get),
        entity: entity.map(|entity| entity.to_string()),
        what: what.into(),
        reason: cut(reason.to_string(), LONGEST_REASON),
    };
    Some(match event {
        ServerEvent::CallDropped(call) => {
            let what = format!("{} {} the client", call.name, if call.id.is_some() { "to" } else { "from" });
            let what = if call.client.is_some() { &what } else { call.name.as_str() };
            (matter(Kind::Call, call.client, call.entity, what, &call.reason), drop_word(&call.reason), 1)
        }
        ServerEvent::LimitPassed { client, limit, dropped, .. } => {
            let (what, word) = match limit {
                Limit::CallRate => ("calls from the client", drop_word(&DropReason::TooFast)),
                Limit::CallQueue => ("calls from the client", drop_word(&DropReason::QueueFull)),
                _ => ("datagrams from the client, with any calls in them", "upload_rate"),
            };
            (matter(Kind::Call, Some(*client), None, what, &format!("the client passed `{limit}`")), word, *dropped)
        }
        ServerEvent::Refused(request) => {
            let what = match request.kind {
                RequestKind::Spawn => "to replicate",
                RequestKind::Change => "to change",
                RequestKind::Despawn => "to despawn",
                RequestKind::Authority => "for authority",
                _ => "",
            };
            let (client, entity) = (Some(request.id.client()), Some(request.entity));
            (matter(Kind::Request, client, entity, what, &request.reason), refusal_word(&request.reason), 1)
        }
        ServerEvent::Desync { client, entity, .. } => {
            let reason = "the client's copy did not match its checksum, and is sent afresh";
            (matter(Kind::Desync, Some(*client), Some(*entity), "", &reason), "checksum", 1)
        }
        ServerEvent::Interrupted { client, reason, .. } => {
            (matter(Kind::Interruption, Some(*client), None, "", reason), disconnect_word(reason), 1)
        }
        ServerEvent::Left { client, reason, user, .. } => {
            let user = user.as_deref().unwrap_or_default();
            (matter(Kind::Departure, Some(*client), None, user, reason), disconnect_word(reason), 1)
        }
        _ => return None,
    })
}

fn drop_word(reason: &DropReason) -> &'static str {
    match reason {
        DropReason::NotOwner => "not_owner",
        DropReason::Spectating => "spectating",
        DropReason::NoEntity => "no_entity",
        DropReason::Refused(_) => "refused",
        DropReason::TooFast => "too_fast",
        DropReason::QueueFull => "queue_full",
        DropReason::LeftAudience => "left_audience",
        DropReason::OldLevel => "old_level",
        DropReason::TimedOut => "timed_out",
        DropReason::Disconnected => "disconnected",
        _ => "other",
    }
}

fn refusal_word(reason: &Refusal) -> &'static str {
    match reason {
        Refusal::Declined(_) => "declined",
        Refusal::Unanswered => "unanswered",
        Refusal::NoEntity => "no_entity",
        Refusal::NoAuthority => "no_authority",
        Refusal::Overruled => "overruled",
        Refusal::NotAllowed(_) => "not_allowed",
        Refusal::OverLimit(_) => "over_limit",
        Refusal::OldLevel => "old_level",
        Refusal::Disconnected => "disconnected",
        _ => "other",
    }
}

fn disconnect_word(reason: &DisconnectReason) -> &'static str {
    match reason {
        DisconnectReason::TimedOut => "timed_out",
        DisconnectReason::Left(_) => "left",
        DisconnectReason::Kicked(_) => "kicked",
        DisconnectReason::Shutdown(_) => "shutdown",
        DisconnectReason::Refused(_) => "refused",
        DisconnectReason::Protocol(_) => "protocol",
        DisconnectReason::Transport(_) => "transport",
        _ => "other",
    }
}
