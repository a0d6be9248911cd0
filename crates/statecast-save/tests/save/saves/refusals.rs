use std::fs;
use std::path::Path;

use statecast_save::{ErrorKind, Persist, Save, SaveFile, SaveSettings};

use super::{Chest, Game, chest, new_server, place};

#[track_caller]
fn assert_refused(path: &Path, kind: ErrorKind, words: &str) {
    let before = fs::read(path).unwrap();
    let errors =
        [Save::open(&mut new_server(), path, SaveSettings::default()).unwrap_err(), SaveFile::open(path).unwrap_err()];
    for error in errors {
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains("world.save") && error.to_string().contains(words), "{error}");
    }
    assert!(fs::read(path).unwrap() == before);
}

#[test]
fn a_save_that_is_in_use_is_refused_until_it_is_free() {
    let (_folder, path) = place();
    let game = Game::open(&path);
    assert_refused(&path, ErrorKind::InUse, "in use");
    game.close();
    Game::open(&path);
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let (_folder, path) = place();
    Game::open(&path).close();
    let database = redb::Database::open(&path).unwrap();
    let write = database.begin_write().unwrap();
    write.open_table(redb::TableDefinition::<&str, u32>::new("statecast")).unwrap().insert("format", 2).unwrap();
    write.commit().unwrap();
    drop(database);
    assert_refused(&path, ErrorKind::Newer, "format 2");
}

#[test]
fn other_files_are_refused() {
    let (_folder, path) = place();
    drop(redb::Database::create(&path).unwrap());
    assert_refused(&path, ErrorKind::Foreign, "not a statecast save");
    for bytes in [&b""[..], b"re", b"Dear diary"] {
        fs::write(&path, bytes).unwrap();
        assert_refused(&path, ErrorKind::Foreign, "not a statecast save");
    }
}

#[test]
fn a_missing_folder_is_an_error_and_a_half_made_save_is_made_again() {
    let (folder, path) = place();
    let error = Save::open(&mut new_server(), folder.path().join("no/such.save"), SaveSettings::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::NotFound));
    fs::write(folder.path().join("world.save.new"), b"redb, cut short").unwrap();
    assert!(Game::open(&path).save.is_new());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn damage_anywhere_is_refused_or_harmless_and_never_opens_an_older_checkpoint() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let chests: Vec<_> = (0..600).map(|_| game.server.world_mut().spawn((chest(1), Persist)).unwrap()).collect();
    game.save.flush(&mut game.server).unwrap();
    chests.iter().for_each(|entity| game.server.world_mut().set(*entity, chest(2)).unwrap());
    game.save.flush(&mut game.server).unwrap();
    let killed = fs::read(&path).unwrap();
    game.close();

    let mut refusals = 0;
    for whole in [killed, fs::read(&path).unwrap()] {
        let used = (0..whole.len()).step_by(4096).filter(|page| whole[*page] != 0).map(|page| page + 13);
        let flips = (4..330).step_by(7).chain(used).map(|at| {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x24;
            (format!("byte {at}"), bytes)
        });
        let cuts = [4, 100, 4096, 20_000, whole.len() - 1].map(|len| (format!("{len} bytes"), whole[..len].to_vec()));
        for (what, bytes) in flips.chain(cuts) {
            fs::write(&path, &bytes).unwrap();
            let mut server = new_server();
            match Save::open(&mut server, &path, SaveSettings::default()) {
                Ok(_) => assert_eq!(server.world().iter::<Chest>().filter(|it| it.1.coins == 2).count(), 600, "{what}"),
                Err(error) => {
                    assert!(matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Foreign), "{what}: {error:?}");
                    assert!(fs::read(&path).unwrap() == bytes, "{what}");
                    refusals += 1;
                }
            }
        }
    }
    assert!(refusals > 30, "{refusals}");
}
