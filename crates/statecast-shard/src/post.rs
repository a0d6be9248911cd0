//! Letters: each is delivered once and in order, whichever end is killed.
//!
//! A letter is a note in its sender's save, and is not sent until that is on the disk. Its receiver notes that it has
//! had it in the checkpoint that holds what it did, and says so once that is on the disk. Until then it is sent again.

use std::collections::{BTreeMap, VecDeque};

use statecast_save::Save;

use crate::cluster::Link;
use crate::limits::{MAX_SHARDS, MAX_WAITING};
use crate::message::{Letter, Message, Stamp, check_size, decode, encode, random};
use crate::{Error, ErrorKind};

/// The save's own number; for each shard, the next letter's number, each letter, and how far its letters have been read.
const LIFE: &str = "statecast.life";
const NEXT: &str = "statecast.next/";
const OUT: &str = "statecast.out/";
const IN: &str = "statecast.in/";

/// How many bytes may be on their way to one shard, and how many seconds pass before they are sent again.
const WINDOW: usize = 4 << 20;
const PATIENCE: f64 = 0.5;

fn weight(letter: &[u8]) -> usize {
    letter.len().max(256)
}

fn key(shard: &str, number: u64) -> String {
    format!("{OUT}{shard}/{number:016x}")
}

/// The letters for one shard. `first..sent` are on their way, `sent..saved` may go, and `saved..next` may not yet.
#[derive(Debug, Default)]
struct Outbox {
    first: u64,
    sent: u64,
    saved: u64,
    next: u64,
    /// What `saved` becomes with each checkpoint.
    gates: VecDeque<(u64, u64)>,
    waiting: usize,
    flying: usize,
    /// When there was last reason to hope, in seconds.
    stirred: f64,
}

#[derive(Debug)]
pub(crate) struct Post {
    pub(crate) life: u64,
    outboxes: BTreeMap<String, Outbox>,
    /// For each sender, what to tell it after each checkpoint: its life, and the next letter's number.
    receipts: BTreeMap<String, VecDeque<(u64, u64, u64)>>,
}

impl Post {
    pub(crate) fn open(save: &mut Save) -> Result<Post, Error> {
        let life = save.note(LIFE).map_or_else(|| random().map(u64::from_le_bytes), decode)?;
        save.set_note(LIFE, Some(&encode(&life)));
        let mut outboxes = BTreeMap::new();
        for (shard, next) in save.notes(NEXT).map(|(key, next)| (&key[NEXT.len()..], next)) {
            let (next, prefix): (u64, _) = (decode(next)?, format!("{OUT}{shard}/"));
            let (count, waiting) = save.notes(&prefix).fold((0, 0), |sum, note| (sum.0 + 1, sum.1 + weight(note.1)));
            let first = next.saturating_sub(count);
            outboxes
                .insert(shard.into(), Outbox { first, sent: first, saved: next, next, waiting, ..Outbox::default() });
        }
        Ok(Post { life, outboxes, receipts: BTreeMap::new() })
    }

    pub(crate) fn check_room(&self, to: &str, letter: &[u8]) -> Result<(), Error> {
        check_size(letter.len())?;
        let text = match self.outboxes.get(to) {
            Some(outbox) if outbox.waiting + weight(letter) > MAX_WAITING => {
                format!("{MAX_WAITING} bytes are waiting for shard {to:?}; start it, or `forget` it")
            }
            None if self.outboxes.len() >= MAX_SHARDS => format!("this shard has written to {MAX_SHARDS} others"),
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::TooLarge, text))
    }

    pub(crate) fn write(&mut self, save: &mut Save, to: &str, letter: &[u8]) {
        let outbox = self.outboxes.entry(to.into()).or_default();
        save.set_note(&key(to, outbox.next), Some(letter));
        (outbox.next, outbox.waiting) = (outbox.next + 1, outbox.waiting + weight(letter));
        save.set_note(&format!("{NEXT}{to}"), Some(&encode(&outbox.next)));
        let checkpoint = save.checkpoint();
        outbox.gates.pop_back_if(|gate| gate.0 == checkpoint);
        outbox.gates.push_back((checkpoint, outbox.next));
    }

    /// Whether there is room to note how far a shard's letters have been read.
    pub(crate) fn check_sender(save: &Save, from: &str) -> Result<(), Error> {
        if save.note(&format!("{IN}{from}")).is_none() && save.notes(IN).count() >= MAX_SHARDS {
            let text = format_args!("{MAX_SHARDS} other shards have sent calls or entities, which is `MAX_SHARDS`");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        Ok(())
    }

    /// Whether a letter is the next from its sender. If it has been read before, the sender is told so again.
    pub(crate) fn is_next(&mut self, save: &Save, from: &str, stamp: Stamp) -> bool {
        let read = save.note(&format!("{IN}{from}")).and_then(|note| decode::<(u64, u64)>(note).ok());
        let next = read.filter(|read| read.0 == stamp.life).map_or(0, |read| read.1).max(stamp.first);
        if stamp.number < next && read.is_some() && !self.receipts.contains_key(from) {
            self.receipts.insert(from.into(), [(0, stamp.life, next)].into());
        }
        stamp.number == next
    }

    pub(crate) fn mark_read(&mut self, save: &mut Save, from: &str, stamp: Stamp) {
        let (next, checkpoint) = (stamp.number.saturating_add(1), save.checkpoint());
        save.set_note(&format!("{IN}{from}"), Some(&encode(&(stamp.life, next))));
        let receipts = self.receipts.entry(from.into()).or_default();
        receipts.pop_back_if(|receipt| receipt.0 == checkpoint);
        receipts.push_back((checkpoint, stamp.life, next));
    }

    /// A shard has saved the letters before `next`.
    pub(crate) fn confirm(&mut self, save: &mut Save, from: &str, (life, next): (u64, u64), now: f64) {
        let Some(outbox) = self.outboxes.get_mut(from).filter(|_| life == self.life) else { return };
        while outbox.first < next.min(outbox.saved) {
            outbox.discard_first(save, from);
            outbox.stirred = now;
        }
    }

    /// Sends the letters and receipts whose checkpoints are on the disk.
    pub(crate) fn send(&mut self, save: &Save, link: &Link, is_live: impl Fn(&str) -> bool, now: f64) {
        for (to, outbox) in self.outboxes.iter_mut().filter(|(_, outbox)| outbox.first < outbox.next) {
            while let Some((_, saved)) = outbox.gates.pop_front_if(|gate| save.is_saved(gate.0)) {
                outbox.saved = saved;
            }
            if outbox.sent == outbox.first || now - outbox.stirred > PATIENCE && is_live(to) {
                (outbox.sent, outbox.flying, outbox.stirred) = (outbox.first, 0, now);
            }
            while outbox.sent < outbox.saved && outbox.flying < WINDOW {
                let letter = save.note(&key(to, outbox.sent)).unwrap_or_default();
                let stamp = Stamp { life: self.life, first: outbox.first, number: outbox.sent };
                if let Ok(Letter::Parcel(_)) = decode(letter) {
                    link.bind_origin();
                }
                link.send(to, &Message::Letter(stamp, letter.to_vec()));
                (outbox.sent, outbox.flying) = (outbox.sent + 1, outbox.flying + weight(letter));
            }
        }
        self.receipts.retain(|to, receipts| {
            let due = std::iter::from_fn(|| receipts.pop_front_if(|receipt| save.is_saved(receipt.0))).last();
            due.into_iter().for_each(|(_, life, next)| link.send(to, &Message::Saved { life, next }));
            !receipts.is_empty()
        });
    }

    /// How many letters their receivers have yet to save.
    pub(crate) fn waiting(&self) -> u64 {
        self.outboxes.values().map(|outbox| outbox.next - outbox.first).sum()
    }

    /// Drops the calls that wait for a shard. Its numbers go on, in case it does come back.
    pub(crate) fn forget(&mut self, save: &mut Save, shard: &str) -> Result<(), Error> {
        let Some(outbox) = self.outboxes.get_mut(shard) else { return Ok(()) };
        if save.notes(&format!("{OUT}{shard}/")).any(|note| !matches!(decode(note.1), Ok(Letter::Call { .. }))) {
            let text = format_args!("entities are on their way to shard {shard:?}; start it once more, to take them");
            return Err(Error::invalid(text));
        }
        (outbox.first..outbox.next).for_each(|_| outbox.discard_first(save, shard));
        (outbox.saved, outbox.gates) = (outbox.next, VecDeque::new());
        Ok(())
    }
}

impl Outbox {
    fn discard_first(&mut self, save: &mut Save, shard: &str) {
        let key = key(shard, self.first);
        let weight = save.note(&key).map_or(0, weight);
        save.set_note(&key, None);
        (self.waiting, self.flying) = (self.waiting.saturating_sub(weight), self.flying.saturating_sub(weight));
        self.first += 1;
        self.sent = self.sent.max(self.first);
    }
}
