//! Programs that the tests need, from Debian's packages.

use std::env;

use crate::step::Step;

pub(crate) fn install(packages: &[&str]) -> Result<(), String> {
    let is_root = Step::new("id").with(["-u"]).output().is_some_and(|id| id.trim() == "0");
    let apt = || if is_root { Step::new("apt-get") } else { Step::new("sudo").with(["--non-interactive", "apt-get"]) };
    let install = apt().with(["install", "-qq", "--yes", "--no-install-recommends"]).with(packages);
    for step in [apt().with(["update", "-qq"]), install.env("DEBIAN_FRONTEND", "noninteractive")] {
        eprintln!("xtask: {step}");
        step.aside().run()?;
    }
    Ok(())
}

/// It looks where the tests do.
pub(crate) fn install_nats() -> Result<(), String> {
    let answers = |program| Step::new(program).with(["--version"]).succeeds();
    if env::var_os("NATS_SERVER").is_some() || ["nats-server", "/usr/sbin/nats-server"].into_iter().any(answers) {
        return Ok(());
    }
    install(&["nats-server"]).map_err(|error| {
        format!("shards are tested on nats-server, and {error}. Install it, or set NATS_SERVER to it.")
    })
}
