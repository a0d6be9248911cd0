//! One command that a task runs.

use std::{
    env,
    ffi::{OsStr, OsString},
    fmt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The top of the checkout.
pub(crate) fn root() -> PathBuf {
    // Cargo's value at run time comes first: a build folder can outlive the checkout that filled it.
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask is a folder of the checkout").to_owned()
}

pub(crate) struct Step(Command);

impl Step {
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Self {
        Self(Command::new(program))
    }

    pub(crate) fn cargo<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(env::var_os("CARGO").unwrap_or_else(|| OsString::from("cargo"))).with(arguments)
    }

    pub(crate) fn with(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub(crate) fn inside(mut self, folder: &Path) -> Self {
        self.0.current_dir(folder);
        self
    }

    /// Keeps its output out of the task's own, which may be JSON.
    pub(crate) fn aside(mut self) -> Self {
        self.0.stdout(std::io::stderr());
        self
    }

    pub(crate) fn run(mut self) -> Result<(), String> {
        match self.0.status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("`{self}` failed ({status})")),
            Err(error) => Err(format!("`{self}` could not start: {error}")),
        }
    }

    /// Runs it in place of this process where the system can, so that a signal for one stops both.
    pub(crate) fn become_it(self) -> Result<(), String> {
        #[cfg(unix)]
        {
            let mut step = self;
            let error = std::os::unix::process::CommandExt::exec(&mut step.0);
            Err(format!("`{step}` could not start: {error}"))
        }
        #[cfg(not(unix))]
        self.run()
    }

    /// What the command prints, if it succeeds.
    pub(crate) fn output(mut self) -> Option<String> {
        let output = self.0.output().ok().filter(|output| output.status.success())?;
        String::from_utf8(output.stdout).ok()
    }

    /// Runs the command without showing its output.
    pub(crate) fn succeeds(mut self) -> bool {
        self.0.stdout(Stdio::null()).stderr(Stdio::null());
        self.run().is_ok()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = Path::new(self.0.get_program());
        write!(f, "{}", program.file_stem().unwrap_or(program.as_os_str()).display())?;
        self.0.get_args().try_for_each(|argument| write!(f, " {}", argument.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_command_fails_its_step() {
        assert!(Step::cargo(["--version"]).succeeds());
        assert!(!Step::cargo(["--no-such-flag"]).succeeds());
    }
}
