//! Which servers a client accepts.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use statecast_net::{Identity, JoinAddress, Listener, ListenerSettings};
use tempfile::{TempDir, tempdir};

use crate::assert_says;
use crate::wire::{Caller, Host, patient, refusal};

fn listen(identity: &Identity) -> Listener {
    Listener::bind_with("127.0.0.1:0", ListenerSettings::default().identity(identity.clone())).unwrap()
}

/// A listener with a certificate for `localhost` from PEM files, and a folder with its authority as `root.pem`.
fn certified(last_year: i32) -> (Listener, TempDir) {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    root.distinguished_name.push(rcgen::DnType::CommonName, "test root");
    let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
    let (mut leaf, key) = (CertificateParams::new(["localhost".into()]).unwrap(), KeyPair::generate().unwrap());
    leaf.not_after = rcgen::date_time_ymd(last_year, 12, 31);

    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("root.pem"), root.pem()).unwrap();
    fs::write(path("chain.pem"), leaf.signed_by(&key, &root).unwrap().pem() + &root.pem()).unwrap();
    fs::write(path("key.pem"), key.serialize_pem()).unwrap();
    (listen(&Identity::from_pem_files(path("chain.pem"), path("key.pem")).unwrap()), folder)
}

#[test]
fn a_wrong_hash_is_refused_with_a_reason_that_says_so() {
    let (listener, other) = (Listener::bind("127.0.0.1:0").unwrap(), Identity::generate().unwrap());
    let address = format!("{}#{}", listener.local_addr(), other.hashes()[0]).parse().unwrap();
    assert_says(refusal(&address).unwrap(), "certificate matches no hash in the join address");
}

#[test]
fn any_one_of_several_hashes_is_enough() {
    let (listener, other) = (Listener::bind("127.0.0.1:0").unwrap(), Identity::generate().unwrap());
    let address = format!("{}#{},{}", listener.local_addr(), other.hashes()[0], listener.address().hashes()[0]);
    assert_eq!(refusal(&address.parse().unwrap()), None);
}

#[test]
fn a_self_made_certificate_is_refused_without_its_hash() {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    assert_says(refusal(&listener.address().without_hashes()).unwrap(), "certificate is not trusted");
}

#[test]
fn without_hashes_the_root_the_name_and_the_dates_must_all_be_right() {
    let dial = |(listener, folder): &(Listener, TempDir), host| {
        let address = listener.address().without_hashes().with_host(host).unwrap();
        Caller::dial(&address, patient().trust_roots(folder.path().join("root.pem")).unwrap()).err()
    };
    let sound = certified(4000);
    assert_eq!(dial(&sound, "localhost"), None);
    assert_says(dial(&sound, "127.0.0.1").unwrap(), "not valid for name");
    assert_says(dial(&certified(2000), "localhost").unwrap(), "expired");
    let by_public_roots = sound.0.address().without_hashes().with_host("localhost").unwrap();
    assert_says(refusal(&by_public_roots).unwrap(), "certificate is not trusted");
}

#[test]
fn a_trusted_root_does_not_make_up_for_a_wrong_hash() {
    let (listener, folder) = certified(4000);
    let address = format!("localhost:{}#{}", listener.address().port(), "00".repeat(32)).parse().unwrap();
    let settings = patient().trust_roots(folder.path().join("root.pem")).unwrap();
    assert_says(Caller::dial(&address, settings).err().unwrap(), "matches no hash");
}

#[test]
fn a_hash_holds_after_the_certificate_has_expired() {
    let (listener, _) = certified(2000);
    assert_eq!(refusal(&listener.address()), None);
}

#[test]
fn an_address_works_again_after_a_restart_with_the_kept_identity() {
    let folder = tempdir().unwrap();
    let start = || listen(&Identity::load_or_create(folder.path().join("identity")).unwrap());
    let published = start().address().to_string();
    let restarted = start();
    let address = published.parse::<JoinAddress>().unwrap().with_port(restarted.address().port()).unwrap();
    assert_eq!(refusal(&address), None);
}

#[test]
fn each_address_survives_one_renewal_and_open_connections_survive_all() {
    let mut identity = Identity::generate().unwrap();
    let listener = listen(&identity);
    let mut addresses = vec![listener.address()];
    let (mut host, mut caller) = Host::connect(listener, &addresses[0]);
    for _ in 0..3 {
        identity.renew().unwrap();
        host.listener.set_identity(&identity);
        addresses.push(host.listener.address());
        let accepted: Vec<_> = addresses.iter().rev().map(|address| refusal(address).is_none()).collect();
        assert_eq!(accepted, [true, true, false, false][..addresses.len()]);
    }
    host.send(b"still here");
    caller.until("the datagram arrives", |heard| heard.datagrams == [b"still here"]);
}
