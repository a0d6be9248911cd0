use std::sync::Arc;

use statecast::DisconnectReason;

use super::backlog::Gauge;
use crate::PeerId;

/// Datagrams and changes to connections, in order, on their way from one thread to the other.
///
/// The bytes share one buffer and batches are swapped, so steady traffic allocates nothing here.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    entries: Vec<(PeerId, Entry<usize>)>,
    bytes: Vec<u8>,
}

/// `D` is a datagram's bytes, or inside a batch its length.
#[derive(Debug)]
pub(crate) enum Entry<D> {
    Opened(Arc<Gauge>),
    Datagram(D),
    Closed(DisconnectReason),
}

impl<D> Entry<D> {
    fn map<T>(self, convert: impl FnOnce(D) -> T) -> Entry<T> {
        match self {
            Entry::Opened(gauge) => Entry::Opened(gauge),
            Entry::Datagram(datagram) => Entry::Datagram(convert(datagram)),
            Entry::Closed(reason) => Entry::Closed(reason),
        }
    }
}

impl Batch {
    /// The bytes of buffer that a batch keeps after a burst has passed.
    const KEPT: usize = 1 << 20;

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn push(&mut self, peer: PeerId, entry: Entry<&[u8]>) {
        let entry = entry.map(|datagram| {
            self.bytes.extend_from_slice(datagram);
            datagram.len()
        });
        self.entries.push((peer, entry));
    }

    /// Moves all of `other` to the end of this one.
    pub(crate) fn append(&mut self, other: &mut Batch) {
        if self.is_empty() {
            std::mem::swap(self, other);
        } else {
            self.entries.append(&mut other.entries);
            self.bytes.append(&mut other.bytes);
        }
    }

    pub(crate) fn drain(&mut self, mut take: impl FnMut(PeerId, Entry<&[u8]>)) {
        let (entries, bytes) = (self.entries.len(), self.bytes.len());
        let mut start = 0;
        for (peer, entry) in self.entries.drain(..) {
            let entry = entry.map(|length| {
                start += length;
                &self.bytes[start - length..start]
            });
            take(peer, entry);
        }
        self.bytes.clear();
        self.bytes.shrink_to(Self::KEPT.max(4 * bytes));
        self.entries.shrink_to((Self::KEPT / size_of::<(PeerId, Entry<usize>)>()).max(4 * entries));
    }
}
