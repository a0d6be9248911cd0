//! Each published crate's API is listed in `api/`, so that no change to it goes unseen.

mod listing;

use std::{env, fs, path::Path};

use listing::listing;

#[test]
fn each_published_crates_api_is_as_listed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let (mut crates, mut differences) = (0, Vec::new());
    for folder in fs::read_dir(root.join("crates")).unwrap().map(|entry| entry.unwrap().path()) {
        let is_published = !fs::read_to_string(folder.join("Cargo.toml")).unwrap().contains("publish = false");
        if !is_published || !folder.join("src/lib.rs").exists() {
            continue;
        }
        crates += 1;
        let name = format!("api/{}.txt", folder.file_name().unwrap().display());
        let now = listing(&folder.join("src/lib.rs"));
        if env::var_os("UPDATE_API").is_some() {
            fs::write(root.join(&name), now.join("\n") + "\n").unwrap();
        }
        let listed = fs::read_to_string(root.join(&name)).unwrap_or_default();
        let listed: Vec<_> = listed.lines().map(String::from).collect();
        let lacking = |sign: char, of: &[String], from: &[String]| -> Vec<String> {
            of.iter().filter(|line| !from.contains(line)).map(|line| format!("{name}: {sign} {line}")).collect()
        };
        differences.extend(lacking('-', &listed, &now).into_iter().chain(lacking('+', &now, &listed)));
    }
    assert!(crates > 0);
    assert!(
        differences.is_empty(),
        "{}\n\nA line that is gone or changed may break a released program. If none does, run this test with UPDATE_API=1.",
        differences.join("\n")
    );
}

#[test]
fn a_listing_has_all_that_a_user_can_depend_on_and_nothing_else() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api/sample/lib.rs");
    assert_eq!(listing(&sample).join("\n"), include_str!("sample/listing.txt").trim_end().replace('\r', ""));
}
