//! The table of limits is whole, and each of its rows is tested.

use crate::{files, read, root};

#[test]
fn c9_every_limit_names_tests_that_exist() {
    let code: String = files(&root().join("crates"), "rs").iter().map(read).collect();
    let page = read("docs/limits.md");
    let rows: Vec<_> =
        page.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| **")).skip(1).collect();
    assert!(rows.len() > 50);
    let mut missing = Vec::new();
    for row in rows {
        let names = row.split_once("<!--").and_then(|(_, rest)| rest.split_once("-->"));
        let (names, _) = names.unwrap_or_else(|| panic!("this row names no test: {row}"));
        missing.extend(names.split_whitespace().filter(|name| !code.contains(&format!("fn {name}()"))));
    }
    assert!(missing.is_empty(), "there are no such tests: {missing:#?}");
}

#[test]
fn c9_every_public_limit_is_in_the_table() {
    let page = read("docs/limits.md");
    let modules = files(&root().join("crates"), "rs")
        .into_iter()
        .filter(|path| path.ends_with("limits.rs") && path.iter().any(|part| part == "src"));
    let code: String = modules.map(read).collect();
    let names: Vec<_> = code.lines().filter_map(|line| line.strip_prefix("pub const ")?.split(':').next()).collect();
    assert!(["MAX_VALUE", "MAX_LOBBY", "MAX_SHARDS"].iter().all(|name| names.contains(name)));
    let missing: Vec<_> = names.iter().filter(|name| !page.contains(&format!("`{name}`"))).collect();
    assert!(missing.is_empty(), "docs/limits.md lacks {missing:#?}");
}
