//! The checks on JavaScript: the linter, the type checker, and each crate's `tests/js/*.test.js`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::gaps::Gaps;
use crate::step::{Step, root};
use crate::web;

const OLDEST_NODE: u32 = 20;

/// For a crate with no JavaScript it does nothing, and needs nothing.
pub(crate) fn check(only: Option<&str>, gaps: &mut Gaps) -> Result<(), String> {
    let crates: Vec<_> = crates().filter(|folder| only.is_none_or(|name| is_named(folder, name))).collect();
    if !crates.iter().any(|folder| has_javascript(folder)) || gaps.allow("JavaScript", install_tools())?.is_none() {
        return Ok(());
    }
    let linted = if only.is_some() { crates.clone() } else { vec![root()] };
    run(tool("@biomejs/biome/bin/biome").with(["check", "--error-on-warnings"]).with(linted))?;
    run(tool("typescript/bin/tsc"))?;
    run(tool("typescript/bin/tsc").with(["--project", "bench"]))?;

    let tests = crates.iter().flat_map(|folder| files(&folder.join("tests/js")));
    let tests: Vec<_> = tests.filter(|file| file.to_string_lossy().ends_with(".test.js")).collect();
    if tests.is_empty() || gaps.allow("JavaScript's tests", install_chromium())?.is_none() {
        return Ok(());
    }
    web::release()?;
    // The tests run the crates' examples, and the `statecast` program.
    let chosen = only.map_or(vec!["--workspace"], |name| vec!["--package", name, "--package", "statecast-cli"]);
    run(Step::cargo(["build", "--bins", "--examples", "--all-features"]).with(chosen))?;
    run(Step::new("node")
        .with(["--test", "--test-concurrency=1", "--test-timeout=600000", "--test-reporter=spec"])
        .with(tests))
}

fn run(step: Step) -> Result<(), String> {
    eprintln!("xtask: {step}");
    step.inside(&root()).run()
}

pub(crate) fn tool(script: &str) -> Step {
    Step::new("node").with([Path::new("node_modules").join(script)])
}

pub(crate) fn npm() -> Step {
    Step::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}

fn crates() -> impl Iterator<Item = PathBuf> {
    ["crates", "examples"].into_iter().flat_map(|folder| files(&root().join(folder)))
}

fn is_named(folder: &Path, name: &str) -> bool {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    manifest.lines().find(|line| line.starts_with("name = ")) == Some(&format!("name = \"{name}\""))
}

fn has_javascript(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "js") || files(path).iter().any(|path| has_javascript(path))
}

pub(crate) fn install_tools() -> Result<(), String> {
    let version = Step::new("node").with(["--version"]).output().unwrap_or_default();
    if version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok()) < Some(OLDEST_NODE) {
        return Err(format!("this needs Node {OLDEST_NODE} or later on the path, with npm"));
    }
    let changed = |file: &str| fs::metadata(root().join(file)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") >= changed("package-lock.json") {
        return Ok(());
    }
    run(npm().with(["ci", "--ignore-scripts"]).aside())
}

/// It looks where `xtask/js/testing.js` does.
pub(crate) fn install_chromium() -> Result<(), String> {
    let answers = |program| Step::new(program).with(["--version"]).succeeds();
    if env::var_os("CHROMIUM").is_some() || ["chromium", "chromium-browser", "google-chrome"].into_iter().any(answers) {
        return Ok(());
    }
    crate::debian::install(&["chromium", "fonts-dejavu-core"]).map_err(|error| {
        format!("the browser tests need Chromium, and {error}. Install it, or set CHROMIUM to its program.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_is_found_by_its_name_and_only_some_have_javascript() {
        let find = |name| crates().find(|folder| is_named(folder, name));
        assert!(has_javascript(&find("statecast-web").unwrap()));
        assert!(!has_javascript(&find("statecast").unwrap()));
        assert_eq!(find("hecs_world"), None, "an example's name is not its crate's");
    }

    #[test]
    fn the_lock_file_names_no_registry() {
        assert!(!fs::read_to_string(root().join("package-lock.json")).unwrap().contains("\"resolved\""));
    }
}
