//! Holds the dependencies' licences and sources to `deny.toml`.

use std::path::PathBuf;

use crate::conda;
use crate::step::{Step, root};

const VERSION: &str = "0.19.0";

/// Returns the program.
pub(crate) fn install() -> Result<PathBuf, String> {
    match conda::install(&format!("cargo-deny-{VERSION}"), &[format!("cargo-deny={VERSION}")]) {
        Ok(folder) => Ok(conda::programs(&folder).join("cargo-deny")),
        Err(_) if Step::new("cargo-deny").with(["--version"]).succeeds() => Ok("cargo-deny".into()),
        Err(error) => Err(format!("the check of licences needs cargo-deny, and {error}. Install either.")),
    }
}

pub(crate) fn check(program: PathBuf) -> Result<(), String> {
    let step = Step::new(program).with(["--workspace", "check", "licenses", "sources"]);
    eprintln!("xtask: {step}");
    step.inside(&root()).run()
}
