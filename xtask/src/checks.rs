//! `cargo xtask test`: everything that a change must pass.

use crate::gaps::Gaps;
use crate::step::{Step, root};
use crate::{debian, javascript, licences, lua};

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

pub(crate) fn run(only: Option<&str>) -> Result<(), String> {
    install("fmt", "rustfmt")?;
    install("clippy", "clippy")?;
    let (mut gaps, mut skipped) = (Gaps::new(), Vec::new());
    if matches!(only, None | Some("statecast-shard" | "statecast-chaos" | "statecast-cli"))
        && gaps.allow("tests with `nats` in their names", debian::install_nats())?.is_none()
    {
        skipped.push("--skip=nats");
    }
    if matches!(only, None | Some("bench" | "statecast-bench"))
        && gaps.allow("tests with `colyseus` in their names", javascript::install_tools())?.is_none()
    {
        skipped.push("--skip=colyseus");
    }
    for step in plan(only, &skipped) {
        eprintln!("xtask: {step}");
        step.inside(&root()).run()?;
    }
    if only.is_none() {
        gaps.allow("licences", licences::install())?.map_or(Ok(()), licences::check)?;
    }
    if matches!(only, None | Some("statecast-lua")) {
        gaps.allow("Lua's lints and types", lua::install())?.map_or(Ok(()), lua::check)?;
    }
    javascript::check(only, &mut gaps)?;
    eprintln!("xtask: {}", gaps.summary());
    Ok(())
}

fn install(subcommand: &str, component: &str) -> Result<(), String> {
    if Step::cargo([subcommand, "--version"]).succeeds() {
        return Ok(());
    }
    Step::new("rustup")
        .with(["component", "add", component])
        .run()
        .map_err(|error| format!("{component} is missing and {error}. Install it the way that you installed Rust."))
}

fn plan(only: Option<&str>, skipped: &[&str]) -> Vec<Step> {
    let mut steps = match only {
        None => workspace(&["--all"], &["--workspace"], skipped),
        Some("bench" | "statecast-bench") => return bench("--all-features", skipped),
        Some(name) => workspace(&["--package", name], &["--package", name], skipped),
    };
    if matches!(only, None | Some("statecast")) {
        // A client-only build, without the server half.
        steps.push(Step::cargo(["check", "--package", "statecast", "--no-default-features"]));
    }
    if only.is_none() {
        // Compiling the peers takes minutes, so here they are only linted.
        steps.extend(bench("--no-default-features", skipped));
        steps.push(Step::cargo(["fmt", "--check", "--manifest-path", "fuzz/driver/Cargo.toml"]));
    }
    steps
}

/// The benchmark is a workspace of its own.
fn bench(test_features: &str, skipped: &[&str]) -> Vec<Step> {
    let manifest = ["--manifest-path", "bench/Cargo.toml"];
    vec![
        Step::cargo(["fmt", "--check"]).with(manifest),
        Step::cargo(["clippy", "--all-targets", "--all-features"]).with(manifest).with(DENY_WARNINGS),
        Step::cargo(["test", test_features]).with(manifest).with(["--"]).with(skipped),
    ]
}

/// `cargo fmt` spells the choice of crates differently from the other subcommands.
fn workspace(format_crates: &[&str], crates: &[&str], skipped: &[&str]) -> Vec<Step> {
    vec![
        Step::cargo(["fmt", "--check"]).with(format_crates),
        Step::cargo(["clippy", "--all-targets", "--all-features"]).with(crates).with(DENY_WARNINGS),
        // With no target named, this runs the doctests too.
        Step::cargo(["test", "--all-features", "--no-fail-fast"]).with(crates).with(["--"]).with(skipped),
        Step::cargo(["doc", "--no-deps", "--all-features"]).with(crates).env("RUSTDOCFLAGS", "-D warnings"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naming_a_crate_checks_that_crate_alone() {
        let steps: Vec<_> = plan(Some("statecast-net"), &[]).iter().map(Step::to_string).collect();
        assert_eq!(steps.len(), 4);
        assert!(steps.iter().all(|step| step.contains("--package statecast-net")), "{steps:?}");
    }
}
