//! Links within the project lead to a file, and to a heading in it.

use crate::{files, read, root};

/// The page without its blocks of code.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// As GitHub names them.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|letter| letter.is_alphanumeric() || " -_".contains(*letter));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(|line| anchor(line.trim_start_matches('#'))).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let (mut count, mut broken) = (0, Vec::new());
    for path in files(root(), "md") {
        let page: String = prose(&read(&path)).split('`').step_by(2).collect();
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.parent().unwrap().join(file) };
            count += 1;
            if !target.exists() || !(anchor.is_empty() || anchors(&read(&target)).iter().any(|name| name == anchor)) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(count > 100);
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read("README.md");
    for path in files(&root().join("docs"), "md") {
        let link = format!("(docs/{}", path.file_name().unwrap().display());
        assert!(readme.contains(&link), "the README lacks {link})");
    }
}
