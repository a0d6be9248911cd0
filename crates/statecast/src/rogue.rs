//! Limits that only a peer which breaks the protocol can reach, tested with messages that the fronts would never send.

use std::time::Duration;

use crate::base::limits::{MAX_NAME, MAX_OPEN_CALLS, MAX_REQUEST, MAX_UNRELIABLE_CALL};
use crate::base::{Slot, Tick};
use crate::bits::BitWriter;
use crate::requests::{Ask, Proposal, Write};
use crate::schema::{CallIndex, Stored};
use crate::wire::{Batch, CallMessage, Control, Streams, Waits};
use crate::{
    CallDef, Client, ClientId, ClientSettings, ComponentDef, DisconnectReason, EntityId, FieldDef, Route, Server,
    ServerSettings, Time, Type, Value,
};

struct Pair {
    server: Server,
    client: Client,
    id: ClientId,
    now: Time,
}

impl Pair {
    fn new() -> Pair {
        Pair::of(Server::new(ServerSettings::default()).unwrap(), ClientSettings::default())
    }

    /// With three calls and a component, each of some bytes.
    fn game(server: ServerSettings, client: ClientSettings) -> Pair {
        let mut server = Server::new(server).unwrap();
        let (world, call) = (server.world_mut(), |name, route| CallDef::new("", name, route).arg("bytes", Type::Bytes));
        for def in [call("Up", Route::Server), call("Loose", Route::Server).unreliable(), call("Down", Route::Clients)]
        {
            world.add_call(def).unwrap();
        }
        world.add_component(ComponentDef::new("Sign").field(FieldDef::new("bytes", Type::Bytes))).unwrap();
        Pair::of(server, client)
    }

    fn of(mut server: Server, client: ClientSettings) -> Pair {
        let (id, client) = (server.connect(), Client::new(client));
        let mut pair = Pair { server, client, id, now: Time::ZERO };
        assert_eq!(pair.run(30), None);
        pair
    }

    fn server_sends(&mut self, control: &Control) {
        self.server.messages(self.id).send_control(control);
    }

    /// One batch of requests.
    fn client_asks(&mut self, proposals: &[Proposal]) {
        let (mut w, mut streams) = (BitWriter::new(), Streams::default());
        Batch { count: proposals.len(), level: 0, heard: 0 }.write(&mut w);
        proposals.iter().for_each(|proposal| streams.write(self.server.world().schema(), proposal, 0, &mut w));
        self.client.messages().send_requests(w.to_bytes());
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

const UP: CallIndex = CallIndex(0);
const LOOSE: CallIndex = CallIndex(1);
const DOWN: CallIndex = CallIndex(2);

/// Valid bytes of exactly that length, when encoded.
fn encoded(len: usize) -> Vec<u8> {
    let tries = (len - 6..len).map(|len| Type::Bytes.encode(&Value::Bytes(vec![1; len])).unwrap());
    tries.into_iter().find(|bytes| bytes.len() == len).unwrap()
}

fn call(call: CallIndex, len: usize) -> CallMessage {
    let (waits, bytes) = (Waits::default(), encoded(len));
    CallMessage { call, is_reply: false, tag: None, entity: None, waits, level: 0, after: 0, bytes }
}

/// `send` is given the limit, which must pass, and then one more, which must get a complaint with that name.
#[track_caller]
fn check_limit(limit: usize, name: &str, send: impl Fn(usize) -> Pair) {
    assert_eq!(send(limit).run(200), None);
    let complaint = send(limit + 1).run(200);
    assert!(complaint.as_ref().is_some_and(|text| text.contains(name)), "{complaint:?}");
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
        assert_eq!(pair.run(5).unwrap().contains("512 bytes"), is_too_long);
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

#[test]
fn c9_a_client_that_passes_max_call_size_is_cut_off() {
    check_limit(5000, "`max_call_size`", |len| {
        let mut pair = Pair::game(ServerSettings::default().max_call_size(5000), ClientSettings::default());
        pair.client.messages().send_reliable(0, &call(UP, len));
        pair
    });
}

#[test]
fn c9_a_client_that_passes_the_size_of_an_unreliable_call_is_cut_off() {
    check_limit(MAX_UNRELIABLE_CALL, "`MAX_UNRELIABLE_CALL`", |len| {
        let mut pair = Pair::game(ServerSettings::default(), ClientSettings::default());
        pair.client.messages().send_loose(&call(LOOSE, len));
        pair
    });
}

#[test]
fn c9_a_client_that_has_more_than_1024_requests_open_is_cut_off() {
    check_limit(1024, "`max_requests`", |count| {
        let mut pair = Pair::new();
        pair.client_asks(&vec![Proposal::bare(EntityId::new(1, 99), Ask::Despawn); count]);
        pair
    });
}

#[test]
fn c9_a_client_that_passes_the_size_of_a_request_is_cut_off() {
    check_limit(MAX_REQUEST, "`MAX_REQUEST`", |weight| {
        let mut pair = Pair::game(ServerSettings::default(), ClientSettings::default());
        let field = pair.server.world().schema().find_title("Sign.bytes").unwrap();
        let writes = vec![(field, Write::Value(Stored::Blob(encoded(weight - 64).into())))];
        let proposal = Proposal { entity: EntityId::new(1, 99), ask: Ask::Change(0), writes };
        assert_eq!(proposal.weight(), weight);
        pair.client_asks(&[proposal]);
        while pair.client.messages().call_backlog() > 0 && pair.server.clients().count() > 0 {
            pair.tick_server();
            pair.tick_client();
            pair.server.poll_event();
        }
        pair
    });
}

#[test]
fn c9_a_client_keeps_4096_calls_that_wait_for_state_within_its_memory_limit() {
    let send = |settings: ClientSettings, lens: Vec<usize>| {
        let (mut pair, never) = (
            Pair::game(ServerSettings::default().budget(None), settings),
            Waits { tick: Tick(1 << 40), slots: vec![Slot(0)] },
        );
        for len in lens {
            pair.server.messages(pair.id).send_reliable(0, &CallMessage { waits: never.clone(), ..call(DOWN, len) });
        }
        pair
    };
    check_limit(MAX_OPEN_CALLS, "`MAX_OPEN_CALLS`", |count| send(ClientSettings::default(), vec![10; count]));
    let small = || ClientSettings::default().memory_limit(1 << 20);
    check_limit(1 << 20, "`memory_limit`", |bytes| send(small(), vec![bytes - size_of::<Slot>()]));
}

#[test]
fn c9_a_server_that_passes_the_length_of_a_levels_name_is_cut_off() {
    check_limit(MAX_NAME, "`MAX_NAME`", |len| {
        let mut pair = Pair::new();
        pair.server_sends(&Control::Level(crate::wire::Level { number: 1, name: Some("x".repeat(len).into()) }));
        pair
    });
}
