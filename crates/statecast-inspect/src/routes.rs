//! What each path gives.

use std::sync::Arc;

use crate::desk::Desk;
use crate::http::{Failure, Request, Response, Status};
use crate::playback::Player;
use crate::{metrics, read};

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../page/", $name)))),*]
    };
}

const FILES: &[(&str, &[u8])] = files![
    "index.html",
    "icon.svg",
    "frame.css",
    "panels.css",
    "api.js",
    "chart.js",
    "choice.js",
    "detail.js",
    "dom.js",
    "format.js",
    "list.js",
    "main.js",
    "map.js",
    "paint.js",
    "playback.js",
    "problems.js",
    "traffic.js",
];

pub(crate) struct Routes {
    pub(crate) desk: Arc<Desk>,
    pub(crate) player: Arc<Player>,
}

impl Routes {
    pub(crate) fn answer(&self, request: &Request) -> Result<Response, Failure> {
        let (desk, path) = (&*self.desk, request.path.as_str());
        let method = if path == "api/playback" { "POST" } else { "GET" };
        if request.method != method {
            return Err(Failure::new(Status::WRONG_METHOD, format!("use {method}")).with_header("Allow", method));
        }
        match path {
            "" => file("index.html"),
            "metrics" => metrics::answer(desk),
            "api/status" => read::status(desk, &self.player),
            "api/entities" => read::entities(desk, request),
            "api/entity" => read::entity(desk, request),
            "api/map" => read::map(desk, request),
            "api/history" => read::history(desk, request),
            "api/problems" => desk
                .ask(|_, notes| Ok(notes.problems.recent()))
                .map(|recent| Response::json(&recent.iter().map(|problem| &**problem).collect::<Vec<_>>())),
            "api/playback" => self.player.submit(request).map(|()| Response::json(&())),
            _ => file(path),
        }
    }
}

fn file(name: &str) -> Result<Response, Failure> {
    let found =
        FILES.iter().find(|file| file.0 == name).ok_or(Failure::new(Status::NOT_FOUND, "there is no such page"))?;
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(Response::new(content_type, found.1))
}
