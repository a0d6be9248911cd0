//! Limits that only a peer which breaks the protocol can reach, tested with messages that the fronts would never send.

use std::time::Duration;

use crate::base::{Slot, Tick};
use crate::wire::{Control, Waits};
use crate::{Client, ClientId, ClientSettings, DisconnectReason, Server, ServerSettings, Time};

struct Pair {
    server: Server,
    client: Client,
    id: ClientId,
    now: Time,
}

impl Pair {
    fn new() -> Pair {
        let mut server = Server::new(ServerSettings::default()).unwrap();
        let (id, client) = (server.connect(), Client::new(ClientSettings::default()));
        let mut pair = Pair { server, client, id, now: Time::ZERO };
        assert_eq!(pair.run(30), None);
        pair
    }

    fn server_sends(&mut self, control: &Control) {
        self.server.messages(self.id).send_control(control);
    }

    fn tick_server(&mut self) {
        self.now += Duration::from_millis(50);
        self.server.tick(self.now);
        while let Some(datagram) = self.server.poll_transmit(self.id) {
            self.client.handle_datagram(datagram);
            while self.client.poll_event().is_some() {}
        }
    }

    fn tick_client(&mut self) {
        self.client.tick(self.now);
        while let Some(datagram) = self.client.poll_transmit() {
            self.server.handle_datagram(self.id, datagram);
        }
    }

    /// Why the connection has ended, if it has by then.
    fn run(&mut self, ticks: usize) -> Option<String> {
        for _ in 0..ticks {
            self.tick_server();
            self.tick_client();
        }
        self.complaint()
    }

    fn complaint(&mut self) -> Option<String> {
        let ended = self.client.poll_close().or_else(|| self.server.poll_close(self.id));
        ended.map(|reason| if let DisconnectReason::Protocol(text) = reason { text } else { format!("{reason:?}") })
    }
}

/// Each counts as one segment of 256 bytes.
const FULL_BACKLOG: usize = (4 << 20) / 256;

#[test]
fn c9_a_server_keeps_4_mebibytes_of_receipts_that_a_client_does_not_acknowledge() {
    for (count, is_refused) in [(FULL_BACKLOG, false), (FULL_BACKLOG + 1, true)] {
        let mut pair = Pair::new();
        (0..count).for_each(|_| pair.server_sends(&Control::NotWhole));
        pair.client.messages().send_control(&Control::Ping);
        pair.tick_client();
        assert_eq!(pair.complaint().is_some_and(|text| text.contains("4 MiB")), is_refused, "{count}");
    }
}

#[test]
fn c9_a_client_keeps_4_mebibytes_of_receipts_that_a_server_does_not_acknowledge() {
    for (count, is_refused) in [(FULL_BACKLOG, false), (FULL_BACKLOG + 1, true)] {
        let mut pair = Pair::new();
        (0..count).for_each(|_| _ = pair.client.messages().send_control(&Control::Ping));
        pair.server_sends(&Control::NotWhole);
        pair.tick_server();
        assert_eq!(pair.complaint().is_some_and(|text| text.contains("4 MiB")), is_refused, "{count}");
    }
}

#[test]
fn c9_a_clients_control_message_has_512_bytes() {
    for (len, is_too_long) in [(512, false), (513, true)] {
        let messages = (500..len).map(|bytes| Control::Definition(vec![1; bytes]));
        let (mut pair, message) = (Pair::new(), messages.into_iter().find(|it| it.to_bytes().len() == len).unwrap());
        pair.client.messages().send_control(&message);
        // One that is read is refused for what it says.
        assert_eq!(pair.run(5).unwrap().contains("its own limit"), is_too_long);
    }
}

#[test]
fn c9_a_client_keeps_4096_messages_of_verdicts_that_wait_for_state() {
    let (mut pair, never) = (Pair::new(), Waits { tick: Tick(1 << 40), slots: vec![Slot(0)] });
    let message = Control::Verdicts(never, Vec::new());
    (0..4096).for_each(|_| pair.server_sends(&message));
    assert_eq!((pair.run(200), pair.server.messages(pair.id).control_backlog()), (None, 0));
    pair.server_sends(&message);
    assert_eq!(pair.run(2).unwrap(), "over 4096 verdicts are waiting for state");
}
