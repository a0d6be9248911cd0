//! `cargo xtask package-test`: packs what is committed, and uses it outside the checkout as a stranger would.
//!
//! Its builds share one folder, in the `dev` profile. That is new for each run, since cargo would otherwise verify the
//! packages against those of the last run, which have the same version.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::step::{Step, root};
use crate::{javascript, web};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const VITE: &str = "vite@8.3.4";

pub(crate) fn test() -> Result<(), String> {
    let name = format!("statecast-packages-{}", std::process::id());
    let stranger = Stranger { scratch: env::temp_dir().join(&name), built: root().join("target").join(&name) };
    stranger.try_all().map_err(|error| format!("{error}. Its files are in {}", stranger.scratch.display()))?;
    eprintln!("xtask: every package works");
    [stranger.scratch, stranger.built]
        .iter()
        .try_for_each(|path| fs::remove_dir_all(path).map_err(|error| at(path, error)))
}

struct Stranger {
    scratch: PathBuf,
    built: PathBuf,
}

impl Stranger {
    fn try_all(&self) -> Result<(), String> {
        fs::create_dir_all(&self.scratch).map_err(|error| at(&self.scratch, error))?;
        self.run(Step::new("git").with(["clone", "--quiet"]).with([root()]).with(["clone"]), "")?;
        self.pack_crates()?;

        let path = self.scratch.join("clone").display().to_string().replace('\\', "/");
        let url = format!("file:///{}", path.trim_start_matches('/'));
        self.install_program("from-git", &["--git", &url, "--locked", "statecast-cli"])?;
        let unpacked = format!("crates/statecast-cli-{VERSION}");
        let program =
            self.install_program("from-crates", &["--path", &unpacked, "--config", "settings/registry.toml"])?;
        self.follow_tutorial()?;
        self.bundle_page(&program)
    }

    /// Also writes `registry.toml`, which has cargo take the packed crates in place of a registry's.
    fn pack_crates(&self) -> Result<(), String> {
        let mut names = Vec::new();
        let crates = self.scratch.join("clone/crates");
        for entry in fs::read_dir(&crates).map_err(|error| at(&crates, error))?.flatten() {
            if !read(&entry.path().join("Cargo.toml"))?.contains("publish = false") {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        let packages = names.iter().map(|name| format!("--package={name}"));
        self.run(Step::cargo(["package", "--locked"]).with(packages), "clone")?;

        let mut patches = String::from("[patch.crates-io]\n");
        self.write("crates/.keep", "")?;
        for name in names {
            let packed = self.built.join(format!("package/{name}-{VERSION}.crate"));
            self.run(Step::new("tar").with(["-xzf"]).with([packed]), "crates")?;
            patches += &format!("{name}.path = \"crates/{name}-{VERSION}\"\n");
        }
        // Paths in such a file are from the folder above its own.
        self.write("settings/registry.toml", &patches)
    }

    /// Returns the program, once it has made a mod and played it.
    fn install_program(&self, folder: &str, source: &[&str]) -> Result<PathBuf, String> {
        self.run(Step::cargo(["install", "--debug", "--root", folder]).with(source), "")?;
        let program = self.scratch.join(folder).join("bin/statecast");
        self.run(Step::new(&program).with(["new", "my_mod"]), folder)?;
        self.run(Step::new(&program).with(["simulate", "my_mod"]), folder)?;
        Ok(program)
    }

    fn follow_tutorial(&self) -> Result<(), String> {
        self.run(Step::cargo(["new", "--vcs", "none", "walkers"]), "")?;
        for name in ["statecast", "statecast-net"] {
            let manifest = read(&self.scratch.join("walkers/Cargo.toml"))?;
            self.write("walkers/Cargo.toml", &format!("{manifest}{name} = \"{VERSION}\"\n"))?;
        }
        self.write(
            "walkers/src/main.rs",
            &read(&self.scratch.join("clone/crates/statecast-net/examples/tutorial.rs"))?,
        )?;
        self.run(Step::cargo(["test", "--config", "../settings/registry.toml"]), "walkers")
    }

    /// The npm package is the checkout's as it lies, committed or not.
    fn bundle_page(&self, program: &Path) -> Result<(), String> {
        javascript::install_chromium()?;
        let package = web::release()?;
        for file in ["index.html", "main.js"] {
            self.write(&format!("page/{file}"), &read(&root().join("xtask/js/vite").join(file))?)?;
        }
        self.write("page/package.json", r#"{ "private": true, "type": "module" }"#)?;
        self.run(javascript::npm().with(["pack", "--silent"]).with([package]), "page")?;
        self.run(javascript::npm().with(["install", VITE, &format!("./statecast-web-{VERSION}.tgz")]), "page")?;
        let visit = Step::new("node").with([root().join("xtask/js/vite/visit.js")]);
        self.run(visit.with([program, &root().join("examples/mods/campfire")]), "page")
    }

    fn run(&self, step: Step, folder: &str) -> Result<(), String> {
        eprintln!("xtask: {step}");
        // The same profile for all, and the quickest to build.
        let step = step.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        step.env("CARGO_TARGET_DIR", &self.built).inside(&self.scratch.join(folder)).run()
    }

    fn write(&self, file: &str, text: &str) -> Result<(), String> {
        let path = self.scratch.join(file);
        let folder = path.parent().unwrap_or(&self.scratch);
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).map_err(|error| at(&path, error))
    }
}

fn read(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| at(path, error))
}

fn at(path: &Path, error: std::io::Error) -> String {
    format!("{}: {error}", path.display())
}
