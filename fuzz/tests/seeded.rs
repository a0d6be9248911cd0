//! Every fuzz target, on its valid inputs, on seeded damage to those, and on what fuzzing has found.

use std::cell::Cell;
use std::fs;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use statecast_fuzz::TARGETS;

/// The client's `memory_limit` is 1 MiB. It applies to each of three things, and buffers grow by doubling. Beside that, a
/// client has indexes that reach to the highest slot that it has been told of.
const MOST_MEMORY: u64 = (4 << 20) + 3 * statecast::limits::MAX_ENTITIES as u64;

#[derive(Clone, Debug)]
enum Damage {
    Flip(Index),
    Cut(Index),
    Overwrite(Index, Vec<u8>),
    Insert(Index, Vec<u8>),
}

impl Damage {
    fn any() -> impl Strategy<Value = Damage> {
        let bytes = |most| prop::collection::vec(prop_oneof![3 => any::<u8>(), 1 => Just(0), 1 => Just(255)], 0..most);
        prop_oneof![
            6 => any::<Index>().prop_map(Damage::Flip),
            1 => any::<Index>().prop_map(Damage::Cut),
            2 => (any::<Index>(), bytes(10)).prop_map(|(at, bytes)| Damage::Overwrite(at, bytes)),
            2 => (any::<Index>(), bytes(30)).prop_map(|(at, bytes)| Damage::Insert(at, bytes)),
        ]
    }

    fn apply(&self, input: &mut Vec<u8>) {
        let len = input.len();
        match self {
            _ if len == 0 => {}
            Damage::Flip(bit) => input[bit.index(8 * len) / 8] ^= 1 << (bit.index(8 * len) % 8),
            Damage::Cut(at) => input.truncate(at.index(len)),
            Damage::Overwrite(at, bytes) => input[at.index(len)..].iter_mut().zip(bytes).for_each(|it| *it.0 = *it.1),
            Damage::Insert(at, bytes) => _ = input.splice(at.index(len)..at.index(len), bytes.iter().copied()),
        }
    }
}

/// `PROPTEST_CASES` makes a longer search.
fn survives(name: &str) {
    let target = TARGETS.iter().find(|target| target.name == name).unwrap();
    let run = |input: &[u8]| {
        let mut is_valid = false;
        let memory = allocation_counter::measure(|| is_valid = (target.run)(input)).bytes_max;
        assert!(memory < MOST_MEMORY, "{memory} bytes were allocated");
        is_valid
    };
    let findings = fs::read_dir(format!("{}/findings/{name}", env!("CARGO_MANIFEST_DIR")));
    findings.into_iter().flatten().for_each(|file| _ = run(&fs::read(file.unwrap().path()).unwrap()));

    let (seeds, outcomes) = ((target.seeds)(), [Cell::new(0), Cell::new(0)]);
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { ProptestConfig::default().cases } else { 500 };
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() };
    let inputs = (any::<Index>(), prop::collection::vec(Damage::any(), 1..4));
    let searched = TestRunner::new(config).run(&inputs, |(seed, damages)| {
        let mut input = seed.get(&seeds).clone();
        damages.iter().for_each(|damage| damage.apply(&mut input));
        outcomes[usize::from(run(&input))].update(|count| count + 1);
        Ok(())
    });
    searched.unwrap();
    assert!(outcomes.iter().all(|count| count.get() > 0), "none was refused, or none got through: {outcomes:?}");
    seeds.iter().enumerate().for_each(|(index, seed)| assert!(run(seed), "seed {index} is not valid"));
}

#[test]
fn c9_a_server_and_its_other_clients_survive_any_packets() {
    survives("to-server");
}

#[test]
fn a_client_survives_any_packets() {
    survives("to-client");
}

#[test]
fn c9_both_ends_survive_any_hello_welcome_and_schema() {
    survives("handshake");
}

#[test]
fn c9_both_ends_and_a_bystander_survive_a_conversation_that_is_tampered_with() {
    survives("conversation");
}

#[test]
fn any_credentials_claims_key_or_address_is_read_or_refused() {
    survives("login");
}

#[test]
fn c9_a_listener_survives_any_bytes_from_a_browser() {
    survives("browser");
}

#[test]
fn any_recording_is_replayed_or_refused() {
    survives("recording");
}

#[test]
fn any_save_is_hosted_or_refused() {
    survives("save");
}

#[test]
fn c9_a_shard_survives_any_messages() {
    survives("shard");
}

#[test]
fn an_inspector_survives_any_request() {
    survives("inspector");
}
