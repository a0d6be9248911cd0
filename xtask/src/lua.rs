//! The checks on Lua: the formatter, the linter, and on all but the tests, the type checker.

use std::path::PathBuf;

use crate::conda;
use crate::step::{Step, root};

const TOOLS: [(&str, &str); 3] = [("stylua", "2.5.2"), ("selene", "0.29.0"), ("lua-language-server", "3.17.1")];
const FOLDERS: [&str; 2] = ["crates/statecast-lua", "examples/mods"];

/// Returns the folder of the programs, which is empty if they are on the path.
pub(crate) fn install() -> Result<PathBuf, String> {
    let packages = TOOLS.map(|(name, version)| format!("{name}={version}"));
    let installed = conda::install(&format!("lua-tools-{}", TOOLS.map(|tool| tool.1).join("-")), &packages);
    let is_on_path = || TOOLS.iter().all(|(name, _)| Step::new(name).with(["--version"]).succeeds());
    match installed {
        Ok(folder) => Ok(conda::programs(&folder)),
        Err(_) if is_on_path() => Ok(PathBuf::new()),
        Err(error) => Err(format!("the Lua checks need {}, and {error}. Install it, or them.", packages.join(", "))),
    }
}

pub(crate) fn check(programs: PathBuf) -> Result<(), String> {
    let [formatter, linter, checker] = TOOLS.map(|(name, _)| Step::new(programs.join(name)));
    let steps = [
        formatter.with(["--check"]).with(FOLDERS),
        linter.with(FOLDERS),
        checker.with(["--check", ".", "--checklevel", "Warning", "--check_format", "pretty"]),
    ];
    steps.into_iter().try_for_each(|step| {
        eprintln!("xtask: {step}");
        step.inside(&root()).run()
    })
}
