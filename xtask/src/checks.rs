//! `cargo xtask test`: everything that a change must pass.

use crate::step::{Step, root};

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

pub(crate) fn run(only: Option<&str>) -> Result<(), String> {
    install("fmt", "rustfmt")?;
    install("clippy", "clippy")?;
    if matches!(only, None | Some("statecast-shard" | "statecast-chaos" | "statecast-cli")) {
        crate::debian::install_nats()?;
    }
    if matches!(only, None | Some("bench" | "statecast-bench")) {
        crate::javascript::install_tools()?;
    }
    for step in plan(only) {
        eprintln!("xtask: {step}");
        step.inside(&root()).run()?;
    }
    if matches!(only, None | Some("statecast-lua")) {
        crate::lua::check()?;
    }
    crate::javascript::check(only)?;
    eprintln!("xtask: all checks passed");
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

fn plan(only: Option<&str>) -> Vec<Step> {
    let mut steps = match only {
        None => workspace(&["--all"], &["--workspace"]),
        Some("bench" | "statecast-bench") => return bench("--all-features"),
        Some(name) => workspace(&["--package", name], &["--package", name]),
    };
    if matches!(only, None | Some("statecast")) {
        // A client-only build, without the server half.
        steps.push(Step::cargo(["check", "--package", "statecast", "--no-default-features"]));
    }
    if only.is_none() {
        // Compiling the peers takes minutes, so here they are only linted.
        steps.extend(bench("--no-default-features"));
    }
    steps
}

/// The benchmark is a workspace of its own.
fn bench(test_features: &str) -> Vec<Step> {
    let manifest = ["--manifest-path", "bench/Cargo.toml"];
    vec![
        Step::cargo(["fmt", "--check"]).with(manifest),
        Step::cargo(["clippy", "--all-targets", "--all-features"]).with(manifest).with(DENY_WARNINGS),
        Step::cargo(["test", test_features]).with(manifest),
    ]
}

/// `cargo fmt` spells the choice of crates differently from the other subcommands.
fn workspace(format_crates: &[&str], crates: &[&str]) -> Vec<Step> {
    vec![
        Step::cargo(["fmt", "--check"]).with(format_crates),
        Step::cargo(["clippy", "--all-targets", "--all-features"]).with(crates).with(DENY_WARNINGS),
        // With no target named, this runs the doctests too.
        Step::cargo(["test", "--all-features", "--no-fail-fast"]).with(crates),
        Step::cargo(["doc", "--no-deps", "--all-features"]).with(crates).env("RUSTDOCFLAGS", "-D warnings"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naming_a_crate_checks_that_crate_alone() {
        let steps: Vec<_> = plan(Some("statecast-net")).iter().map(Step::to_string).collect();
        assert_eq!(steps.len(), 4);
        assert!(steps.iter().all(|step| step.contains("--package statecast-net")), "{steps:?}");
    }
}
