//! Serves the page. Files are read on each request, so an edit shows on the next reload.

use std::io::{self, Cursor};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, thread};

use anyhow::{anyhow, bail, ensure};
use statecast_net::JoinAddress;
use tiny_http::{Header, Response};

/// The npm package, from this crate's folder. A game of your own would install it.
const PACKAGE: &str = "../../crates/statecast-web/package";

/// A web server on loopback.
pub(crate) struct Site {
    port: u16,
    join_address: Arc<Mutex<JoinAddress>>,
}

impl Site {
    /// Serves on a thread of its own, until the program ends.
    pub(crate) fn start(port: u16, join_address: JoinAddress) -> anyhow::Result<Site> {
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Ok(listener) => listener,
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => bail!(
                "port {port} is taken, perhaps by another demo. Stop that, or run `cargo xtask demo --port 0` to take \
                 any free port"
            ),
            Err(error) => bail!("cannot listen on port {port}: {error}. `--port 0` takes any free port"),
        };
        ensure!(
            wasm().is_file(),
            "the browser client is not built. `cargo xtask demo` builds it and then starts the game"
        );
        let port = listener.local_addr()?.port();
        let server = tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
        let site = Site { port, join_address: Arc::new(Mutex::new(join_address)) };
        let join_address = Arc::clone(&site.join_address);
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let address = join_address.lock().unwrap_or_else(PoisonError::into_inner).to_string();
                let response = answer(request.url(), address);
                // It fails if the browser has gone, and then there is nobody to tell.
                _ = request.respond(response);
            }
        });
        Ok(site)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    pub(crate) fn set_join_address(&self, address: JoinAddress) {
        *self.join_address.lock().unwrap_or_else(PoisonError::into_inner) = address;
    }
}

fn answer(url: &str, join_address: String) -> Response<Cursor<Vec<u8>>> {
    let path = url.split_once('?').map_or(url, |(path, _)| path);
    let found = match path {
        "/address" => Some((join_address.into_bytes(), "text/plain")),
        "/statecast/statecast.wasm" => fs::read(wasm()).ok().map(|module| (module, "application/wasm")),
        "/" => read(&crate_folder().join("web"), "index.html"),
        _ => match path.strip_prefix("/statecast/") {
            Some(name) => read(&crate_folder().join(PACKAGE), name),
            None => path.strip_prefix('/').and_then(|name| read(&crate_folder().join("web"), name)),
        },
    };
    let status = if found.is_some() { 200 } else { 404 };
    let (body, kind) = found.unwrap_or_else(|| (b"There is no such file.".into(), "text/plain"));
    let headers = [("Content-Type", kind), ("Cache-Control", "no-store"), ("X-Content-Type-Options", "nosniff")];
    let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
    headers.fold(Response::from_data(body).with_status_code(status), Response::with_header)
}

/// A file in a folder, and its type. Only plain names are looked up, so none can lead out of the folder.
fn read(folder: &Path, name: &str) -> Option<(Vec<u8>, &'static str)> {
    let (stem, extension) = name.rsplit_once('.')?;
    let is_plain = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let kind = match extension {
        _ if !stem.split('/').all(is_plain) => return None,
        "html" => "text/html; charset=utf-8",
        "css" => "text/css",
        "js" => "text/javascript",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    Some((fs::read(folder.join(name)).ok()?, kind))
}

/// The module that `cargo xtask demo` has just built, or else the package's own.
fn wasm() -> PathBuf {
    env::var_os("STATECAST_WASM").map_or_else(|| crate_folder().join(PACKAGE).join("statecast.wasm"), PathBuf::from)
}

fn crate_folder() -> PathBuf {
    // What `cargo run` says comes first: a build folder can outlive the checkout that filled it.
    let is_ours = env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == env!("CARGO_PKG_NAME"));
    env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_ours).unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into()).into()
}
