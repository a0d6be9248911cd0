use super::Peer;
use crate::base::{ClientId, Map};

/// The peers in order of id. A transport names one for every datagram, so that is a hash and no search.
#[derive(Debug, Default)]
pub(in crate::server) struct Table {
    peers: Vec<(ClientId, Peer)>,
    places: Map<ClientId, u32>,
}

impl Table {
    pub(super) fn len(&self) -> usize {
        self.peers.len()
    }

    /// Ids are issued in order, so this one is the highest.
    pub(super) fn push(&mut self, client: ClientId, peer: Peer) {
        self.places.insert(client, self.peers.len() as u32);
        self.peers.push((client, peer));
    }

    pub(super) fn remove(&mut self, client: &ClientId) -> Option<Peer> {
        let place = self.places.remove(client)?;
        self.places.values_mut().for_each(|later| *later -= u32::from(*later > place));
        Some(self.peers.remove(place as usize).1)
    }

    #[inline]
    pub(in crate::server) fn get(&self, client: &ClientId) -> Option<&Peer> {
        Some(&self.peers[*self.places.get(client)? as usize].1)
    }

    #[inline]
    pub(in crate::server) fn get_mut(&mut self, client: &ClientId) -> Option<&mut Peer> {
        Some(&mut self.peers[*self.places.get(client)? as usize].1)
    }

    pub(in crate::server) fn modify(&mut self, client: ClientId, change: impl FnOnce(&mut Peer)) {
        if let Some(peer) = self.get_mut(&client) {
            change(peer);
        }
    }

    pub(in crate::server) fn iter(&self) -> impl Iterator<Item = (&ClientId, &Peer)> + Clone {
        self.peers.iter().map(|(client, peer)| (client, peer))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&ClientId, &mut Peer)> {
        self.peers.iter_mut().map(|(client, peer)| (&*client, peer))
    }
}
