//! Builds the browser client: for the demo with Rust alone, and for `cargo xtask web` made smaller by Binaryen.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::javascript;
use crate::step::{Step, root};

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
    let cached = cache().map(|cache| cache.join(format!("rust-wasm-{CONDA_RUST}")));
    if let Some(folder) = cached.as_deref().filter(|folder| is_complete(folder)) {
        return conda_cargo(folder);
    }
    eprintln!("xtask: the browser client needs Rust's {TARGET} target; installing it");
    if Step::new("rustup").with(["target", "add", TARGET]).inside(&root()).succeeds() && has_target() {
        return Ok(Step::cargo([]));
    }
    let folder = cached.ok_or_else(|| "there is no home folder to install it in".to_string());
    folder.and_then(|folder| install_from_conda(&folder).and_then(|()| conda_cargo(&folder))).map_err(|error| {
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

/// The project's folder in the user's cache.
fn cache() -> Option<PathBuf> {
    let named = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let cache =
        named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA")).or_else(|| Some(env::home_dir()?.join(in_home)));
    Some(cache?.join("statecast"))
}

/// An install that was cut short lacks this file, and is made again.
fn is_complete(folder: &Path) -> bool {
    folder.join("complete").exists()
}

fn install_from_conda(folder: &Path) -> Result<(), String> {
    if !Step::new("micromamba").with(["--version"]).succeeds() {
        return Err("micromamba is not on the path".into());
    }
    let unwritable = |error| format!("{} cannot be written: {error}", folder.display());
    fs::create_dir_all(folder.parent().unwrap_or(folder)).map_err(unwritable)?;
    // Another checkout may be doing the same.
    let lock = fs::File::create(folder.with_added_extension("lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    if is_complete(folder) {
        return Ok(());
    }
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(unwritable)?;
    }
    eprintln!("xtask: rustup could not; taking Rust {CONDA_RUST} from conda-forge (2 GB, in {})", folder.display());
    Step::new("micromamba")
        .with(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .with([folder])
        .with([format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")])
        .run()?;
    fs::write(folder.join("complete"), "").map_err(unwritable)
}

fn conda_cargo(folder: &Path) -> Result<Step, String> {
    let programs = folder.join(if cfg!(windows) { "Library/bin" } else { "bin" });
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs.clone()].into_iter().chain(env::split_paths(&path)));
    let path = path.map_err(|error| format!("{} cannot go on the path: {error}", programs.display()))?;
    Ok(Step::new(programs.join("cargo")).env("RUSTC", programs.join("rustc")).env("PATH", path))
}
