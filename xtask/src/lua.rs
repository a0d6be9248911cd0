//! The checks on Lua: the formatter, the linter, and on all but the tests, the type checker.

use crate::conda;
use crate::step::{Step, root};

const TOOLS: [(&str, &str); 3] = [("stylua", "2.5.2"), ("selene", "0.29.0"), ("lua-language-server", "3.17.1")];
const FOLDERS: [&str; 2] = ["crates/statecast-lua", "examples/mods"];

pub(crate) fn check() -> Result<(), String> {
    let packages = TOOLS.map(|(name, version)| format!("{name}={version}"));
    let installed = conda::install(&format!("lua-tools-{}", TOOLS.map(|tool| tool.1).join("-")), &packages);
    let is_on_path = || TOOLS.iter().all(|(name, _)| Step::new(name).with(["--version"]).succeeds());
    let programs = match installed {
        Ok(folder) => conda::programs(&folder),
        Err(_) if is_on_path() => Default::default(),
        Err(error) => {
            return Err(format!("the Lua checks need {}, and {error}. Install it, or them.", packages.join(", ")));
        }
    };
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
