//! Builds the browser client: for the demo with Rust alone, and for `cargo xtask web` made smaller by Binaryen.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::step::{Step, root};
use crate::{conda, javascript};

const TARGET: &str = "wasm32-unknown-unknown";
/// The Rust to take from conda-forge, where rustup cannot add the target.
const CONDA_RUST: &str = "1.96.0";

/// Completes the npm package as players should get it, and returns its folder.
pub(crate) fn release() -> Result<PathBuf, String> {
    javascript::install_tools()?;
    let module = compile()?;
    let small = module.with_extension("small.wasm");
    // Short functions, with the like ones side by side, are what gzip does best on.
    javascript::tool("binaryen/bin/wasm-opt")
        .with(["--one-caller-inline-max-function-size=20", "--flatten", "--rereloop", "-Oz", "-Oz"])
        .with([
            "--reorder-functions-by-name",
            "--strip-debug",
            "--strip-producers",
            "--strip-target-features",
            "--output",
        ])
        .with([&small, &module])
        .inside(&root())
        .run()?;
    complete(&small)
}

/// Returns a module that is larger, keeps its functions' names, and needs no Node to make.
pub(crate) fn compile() -> Result<PathBuf, String> {
    // A folder of its own, since the compiler may not be the one that fills the rest.
    let built = root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into())).join("web");
    wasm_cargo()?
        .with(["rustc", "--package", "statecast-web", "--lib", "--crate-type", "cdylib"])
        .with(["--profile", "wasm", "--target", TARGET, "--target-dir"])
        .with([&built])
        .env("CARGO_ENCODED_RUSTFLAGS", flags())
        .inside(&root())
        .run()?;
    Ok(built.join(TARGET).join("wasm/statecast_web.wasm"))
}

fn complete(module: &Path) -> Result<PathBuf, String> {
    let package = root().join("crates/statecast-web/package");
    copy(module, &package.join("statecast.wasm"))?;
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        copy(&root().join(licence), &package.join(licence))?;
    }
    Ok(package)
}

/// In place of the user's flags, which are for their own machine. Players are not sent the name of their home folder.
fn flags() -> String {
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let remap = cargo_home.map(|home| format!("--remap-path-prefix={}=cargo", home.display()));
    let for_size = ["-Csymbol-mangling-version=v0", "-Ctarget-feature=+simd128"].map(String::from);
    for_size.into_iter().chain(remap).collect::<Vec<_>>().join("\x1f")
}

/// In one step, since a server may be reading the old file.
fn copy(from: &Path, to: &Path) -> Result<(), String> {
    let draft = to.with_extension(format!("{}.tmp", std::process::id()));
    fs::copy(from, &draft)
        .and_then(|_| fs::rename(&draft, to))
        .map_err(|error| format!("{} could not be copied to {}: {error}", from.display(), to.display()))
}

/// A cargo that can build for the target. It installs one if it must.
fn wasm_cargo() -> Result<Step, String> {
    if has_target() {
        return Ok(Step::cargo([]));
    }
    let name = format!("rust-wasm-{CONDA_RUST}");
    if let Some(folder) = conda::installed(&name) {
        return conda_cargo(&folder);
    }
    eprintln!("xtask: the browser client needs Rust's {TARGET} target; installing it");
    if Step::new("rustup").with(["target", "add", TARGET]).inside(&root()).succeeds() && has_target() {
        return Ok(Step::cargo([]));
    }
    eprintln!("xtask: rustup could not; taking Rust {CONDA_RUST} from conda-forge (2 GB)");
    let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")];
    conda::install(&name, &packages).and_then(|folder| conda_cargo(&folder)).map_err(|error| {
        format!(
            "Rust's {TARGET} target could not be installed. `rustup target add {TARGET}` failed, and as for \
             conda-forge, {error}.\nInstall the target the way that you installed Rust, or install micromamba, and try again."
        )
    })
}

fn has_target() -> bool {
    let rustc = Step::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let folder = rustc.with(["--print", "target-libdir", "--target", TARGET]).inside(&root()).output();
    folder.is_some_and(|folder| Path::new(folder.trim()).is_dir())
}

fn conda_cargo(folder: &Path) -> Result<Step, String> {
    let programs = conda::programs(folder);
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&path)));
    let path = path.map_err(|error| format!("{} cannot go on the path: {error}", programs.display()))?;
    Ok(Step::new(programs.join("cargo")).env("RUSTC", programs.join("rustc")).env("PATH", path))
}
