//! A block carries up to 64 entities that a client holds alike, a field at a time.
//!
//! ```text
//! kind, with the ages of its samples   which slots   (Enter: ids and prefabs)
//! fields sent outright: presence, links, strings, collections, forced changes, and all where there are no samples
//! fields sent as changes from the samples
//! ```
//!
//! Each field names the entities that carry it, and the others keep what they have. A block says nothing of audiences:
//! a field that a client may not see is left out, or set to its default.

use super::Kind;
use crate::base::Tick;
use crate::bits::{BitReader, BitWriter, Malformed};
use crate::store::WINDOW;
use crate::world::Departure;

/// One or two past ticks at which the client provably holds the entities, counted back from the block's tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Samples {
    pub(super) age: u8,
    /// From the newer to the older, or zero if there is only one.
    pub(super) gap: u8,
}

impl Samples {
    /// Picks from the three newest ticks at which the client holds an entity, of which missing ones are zero.
    pub(crate) fn choose(now: Tick, [newer, older, oldest]: [Tick; 3]) -> Option<Samples> {
        let age = now.0.checked_sub(newer.0).filter(|age| (1..=WINDOW).contains(age))?;
        let gap = |tick: Tick| Some(newer.0 - tick.0).filter(|gap| tick != Tick(0) && age + gap <= WINDOW);
        // Extrapolating far from neighbouring ticks magnifies their rounding more than a wider gap misses of a curve.
        let wider = gap(oldest).filter(|wider| age >= 3 && gap(older) == Some(1) && *wider <= 3);
        Some(Samples { age: age as u8, gap: wider.or(gap(older)).unwrap_or(0) as u8 })
    }

    /// The ticks at which a client holds what it is not behind on.
    pub(crate) fn usual_ticks(horizon: Tick) -> [Tick; 3] {
        [0, 1, 2].map(|back| Tick(horizon.0.saturating_sub(back)))
    }

    pub(crate) fn usual(now: Tick, horizon: Tick) -> Option<Samples> {
        Samples::choose(now, Samples::usual_ticks(horizon))
    }

    pub(super) fn ticks(self, now: Tick) -> (Tick, Tick) {
        let newer = now.0.saturating_sub(self.age.into());
        (Tick(newer), Tick(newer.saturating_sub(self.gap.into())))
    }
}

/// What a block does to its entities. A baseline is the server's affair, and reads as zero on a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// The fields that changed after `baseline`.
    Update {
        baseline: Tick,
        samples: Option<Samples>,
    },
    /// Everything that differs from the prefab.
    Enter {
        owned: bool,
    },
    /// As an update, and also every field whose audience can differ between clients.
    Refresh {
        baseline: Tick,
        owned: bool,
    },
    Leave(Departure),
}

const DEPARTURES: [Departure; 4] = [Departure::Despawned, Departure::OutOfView, Departure::TornOff, Departure::Moved];

impl Form {
    /// The same, for a block that will arrive after its samples may have been forgotten.
    pub(crate) fn without_samples(self) -> Form {
        match self {
            Form::Update { baseline, .. } => Form::Update { baseline, samples: None },
            other => other,
        }
    }

    /// On a client: the newest tick before the block's own at which the server knows that it was right.
    pub(crate) fn baseline(self, now: Tick) -> Option<Tick> {
        let Form::Update { samples: Some(samples), .. } = self else { return None };
        Some(samples.ticks(now).0)
    }

    /// `usual` is what the packet's header implies.
    pub(crate) fn write(self, usual: Option<Samples>, w: &mut BitWriter) {
        match self {
            Form::Update { samples, .. } if samples.is_some() && samples == usual => Kind::Usual.write(w),
            Form::Update { samples, .. } => {
                Kind::Update.write(w);
                w.golomb(samples.map_or(0, |samples| samples.age.into()), 2);
                samples.into_iter().for_each(|samples| w.golomb(samples.gap.into(), 1));
            }
            Form::Enter { owned } => {
                Kind::Enter.write(w);
                w.bit(owned);
            }
            Form::Refresh { owned, .. } => {
                Kind::Refresh.write(w);
                w.bit(owned);
            }
            Form::Leave(why) => {
                Kind::Leave.write(w);
                w.uint(DEPARTURES.iter().position(|known| *known == why).unwrap_or(0) as u64);
            }
        }
    }

    pub(crate) fn read(kind: Kind, usual: Option<Samples>, r: &mut BitReader) -> Result<Form, Malformed> {
        const TOO_OLD: Malformed = Malformed("a block's samples are too old");
        let baseline = Tick(0);
        Ok(match kind {
            Kind::Usual => Form::Update { baseline, samples: Some(usual.ok_or(TOO_OLD)?) },
            Kind::Update => match r.golomb(2)? {
                0 => Form::Update { baseline, samples: None },
                age => match r.golomb(1)? {
                    gap if age.saturating_add(gap) > WINDOW => return Err(TOO_OLD),
                    gap => Form::Update { baseline, samples: Some(Samples { age: age as u8, gap: gap as u8 }) },
                },
            },
            Kind::Enter => Form::Enter { owned: r.bit()? },
            Kind::Refresh => Form::Refresh { baseline, owned: r.bit()? },
            Kind::Leave => Form::Leave(DEPARTURES[super::read_below(r, DEPARTURES.len(), "an unknown departure")?]),
            _ => return Err(Malformed("an item that does not belong here")),
        })
    }
}
