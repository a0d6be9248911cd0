use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

/// The page may load only its own files, may not be framed, and cannot turn a string into markup or code.
const GUARDS: &str = "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'\r\n\
    X-Content-Type-Options: nosniff\r\n\
    Referrer-Policy: no-referrer\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n\
    Cache-Control: no-store\r\n\
    Connection: close\r\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status(&'static str);

impl Status {
    const OK: Status = Status("200 OK");
    pub(super) const MOVED: Status = Status("307 Temporary Redirect");
    const BAD: Status = Status("400 Bad Request");
    pub(super) const FORBIDDEN: Status = Status("403 Forbidden");
    pub(crate) const NOT_FOUND: Status = Status("404 Not Found");
    pub(crate) const WRONG_METHOD: Status = Status("405 Method Not Allowed");
    pub(super) const TOO_LARGE: Status = Status("431 Request Header Fields Too Large");
    pub(crate) const UNAVAILABLE: Status = Status("503 Service Unavailable");
}

/// Why a request gets no other answer, in words.
#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    text: String,
    /// More header lines, each with its line end.
    headers: String,
}

impl Failure {
    pub(crate) fn new(status: Status, text: impl Into<String>) -> Failure {
        Failure { status, text: text.into(), headers: String::new() }
    }

    pub(crate) fn bad(text: impl Into<String>) -> Failure {
        Failure::new(Status::BAD, text)
    }

    /// `value` must not be a peer's.
    pub(crate) fn with_header(self, name: &str, value: &str) -> Failure {
        Failure { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }
}

#[derive(Debug)]
pub(crate) struct Response {
    status: Status,
    content_type: &'static str,
    headers: String,
    body: Cow<'static, [u8]>,
}

impl Response {
    pub(crate) fn new(content_type: &'static str, body: impl Into<Cow<'static, [u8]>>) -> Response {
        Response { status: Status::OK, content_type, headers: String::new(), body: body.into() }
    }

    pub(crate) fn json(value: &impl Serialize) -> Response {
        Response::new("application/json", serde_json::to_vec(value).expect("every map here has strings for keys"))
    }

    pub(super) fn write(&self, stream: &mut impl Write) -> io::Result<()> {
        let Response { status: Status(status), content_type, headers, body } = self;
        let about = format!("Content-Type: {content_type}\r\nContent-Length: {}\r\n", body.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{about}{GUARDS}{headers}\r\n").as_bytes())?;
        stream.write_all(body)
    }
}

impl From<Failure> for Response {
    fn from(Failure { status, text, headers }: Failure) -> Response {
        Response { status, headers, ..Response::new("text/plain; charset=utf-8", (text + "\n").into_bytes()) }
    }
}
