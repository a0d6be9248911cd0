//! The certificates that browsers are shown. `statecast-web` tests them in Chromium.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use statecast_net::{Identity, Listener, ListenerSettings, limits};

use crate::wire::refusal;

#[test]
fn an_address_names_the_next_certificate_for_browsers_ahead_and_serves_native_clients_for_good() {
    // Periods are counted from 1970.
    let periods = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / limits::RENEWAL_PERIOD.as_secs();
    let (start, second) = (UNIX_EPOCH + limits::RENEWAL_PERIOD * periods as u32, Duration::from_secs(1));
    let (date, identity) = (Arc::new(Mutex::new(start)), Identity::generate().unwrap());
    let bind = || {
        let date = date.clone();
        let settings = ListenerSettings::default().identity(identity.clone());
        Listener::bind_with("127.0.0.1:0", settings.wall_clock(move || *date.lock().unwrap())).unwrap()
    };
    let listener = bind();
    let first = listener.address();
    for _ in 0..3 {
        let &[lasting, current, next] = listener.address().hashes() else { panic!("there are three hashes") };
        *date.lock().unwrap() += limits::RENEWAL_PERIOD - second;
        assert_eq!(listener.address().hashes(), [lasting, current, next]);
        *date.lock().unwrap() += second;
        let renewed = listener.address();
        assert_eq!(renewed.hashes()[..2], [lasting, next]);
        assert!(![current, next].contains(&renewed.hashes()[2]));
        assert_eq!(bind().address().hashes(), renewed.hashes(), "a restart changes nothing");
    }
    assert_eq!(refusal(&first), None);
}
