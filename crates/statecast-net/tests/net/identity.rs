use std::fs;

use statecast_net::{Error, Identity, limits};
use tempfile::tempdir;

use crate::assert_says;

#[test]
fn a_kept_identity_is_private_and_the_same_after_a_restart_and_a_renewal() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("new folder/sérver.identity");
    let mut identity = Identity::load_or_create(&path).unwrap();
    assert_eq!(Identity::load_or_create(&path).unwrap().hashes(), identity.hashes());

    identity.renew().unwrap();
    identity.save(&path).unwrap();
    assert_eq!(identity.hashes().len(), 2);
    assert_eq!(Identity::load_or_create(&path).unwrap().hashes(), identity.hashes());
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1, "no temporary file stays");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);
}

#[test]
fn servers_that_start_together_get_one_identity() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("identity");
    let hashes = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| Identity::load_or_create(&path).unwrap().hashes())).map(|t| t.join().unwrap())
    });
    assert_eq!(hashes.to_vec(), vec![Identity::load_or_create(&path).unwrap().hashes(); 8]);
}

#[test]
fn a_file_cut_or_changed_anywhere_is_an_error_or_the_same_identity_and_is_left_untouched() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("identity");
    let mut identity = Identity::generate().unwrap();
    identity.renew().unwrap();
    identity.save(&path).unwrap();
    let sound = fs::read(&path).unwrap();

    let mut harmless = 0;
    for at in 0..sound.len() {
        let mut changed = sound.clone();
        changed[at] ^= 1;
        for damaged in [&sound[..at], &changed] {
            fs::write(&path, damaged).unwrap();
            match Identity::load_or_create(&path) {
                Ok(read) => {
                    assert_eq!(read.hashes(), identity.hashes());
                    harmless += 1;
                }
                Err(error) => assert_says(error, "identity\" is not a usable identity file"),
            }
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
    }
    assert!(harmless < 40, "only changes to line ends are harmless, but {harmless} passed");
}

#[test]
fn a_copy_with_windows_line_ends_loads() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("identity");
    let identity = Identity::load_or_create(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}", fs::read_to_string(&path).unwrap().replace('\n', "\r\n"))).unwrap();
    assert_eq!(Identity::load_or_create(&path).unwrap().hashes(), identity.hashes());
}

#[test]
fn saving_replaces_no_other_file() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    fs::write(&path, "my notes").unwrap();
    assert!(matches!(Identity::generate().unwrap().save(&path), Err(Error::Damaged { .. })));
    assert_eq!(fs::read_to_string(&path).unwrap(), "my notes");
}

#[test]
fn a_folder_or_a_huge_file_is_an_error() {
    let folder = tempdir().unwrap();
    assert_says(Identity::load_or_create(folder.path()).unwrap_err(), "cannot read");
    let path = folder.path().join("huge");
    fs::write(&path, vec![b'x'; limits::MAX_FILE_SIZE + 1]).unwrap();
    assert_says(Identity::load_or_create(&path).unwrap_err(), "larger than 1048576 bytes");
    fs::write(&path, vec![b'x'; limits::MAX_FILE_SIZE]).unwrap();
    assert!(matches!(Identity::load_or_create(&path), Err(statecast_net::Error::Damaged { .. })), "it is read");
}

#[test]
fn a_bad_pem_file_gets_an_error_that_names_it_and_the_fault() {
    let folder = tempdir().unwrap();
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    for (name, text) in [
        ("chain", made.cert.pem()),
        ("key", made.signing_key.serialize_pem()),
        ("both", made.signing_key.serialize_pem() + &made.cert.pem()),
        ("other key", rcgen::KeyPair::generate().unwrap().serialize_pem()),
        ("cut", made.cert.pem()[..100].into()),
        ("junk", pem::encode_many(&["CERTIFICATE", "PRIVATE KEY"].map(|tag| pem::Pem::new(tag, [1, 2, 3])))),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let read = |chain, key| Identity::from_pem_files(folder.path().join(chain), folder.path().join(key));

    assert_eq!(read("both", "both").unwrap().hashes(), read("chain", "key").unwrap().hashes());
    assert_says(read("missing", "key").unwrap_err(), "cannot read");
    assert_says(read("key", "chain").unwrap_err(), "key\": it has no BEGIN CERTIFICATE");
    assert_says(read("chain", "chain").unwrap_err(), "chain\": it has no unencrypted BEGIN PRIVATE KEY");
    assert_says(read("chain", "other key").unwrap_err(), "other key\": its key does not belong");
    assert_says(read("cut", "key").unwrap_err(), "cut\": a block in it is cut short");
    assert_says(read("junk", "key").unwrap_err(), "junk\": its first certificate is not valid");
    assert_says(read("chain", "junk").unwrap_err(), "junk\": its key is damaged");
}
