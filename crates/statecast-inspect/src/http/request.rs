use std::io::{self, Read};
use std::str::FromStr;

use super::{Failure, Status};

/// The longest request line and headers. Browsers send every cookie that any program on localhost has set.
const MAX_HEAD: usize = 32 << 10;
const MAX_HEADERS: usize = 64;

#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// Once it has passed the guard, what follows the token's folder.
    pub(crate) path: String,
    query: Vec<(String, String)>,
    /// With names in lower case.
    headers: Vec<(String, String)>,
}

impl Request {
    /// The outer error is the connection's, and the inner one is for the peer to hear.
    pub(super) fn read(stream: &mut impl Read) -> io::Result<Result<Request, Failure>> {
        let (mut head, mut len) = (vec![0; MAX_HEAD], 0);
        while len < MAX_HEAD {
            match stream.read(&mut head[len..])? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                more => len += more,
            }
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut parsed = httparse::Request::new(&mut headers);
            match parsed.parse(&head[..len]) {
                Ok(httparse::Status::Complete(_)) => return Ok(Ok(Request::new(&parsed))),
                Ok(httparse::Status::Partial) => {}
                Err(httparse::Error::TooManyHeaders) => break,
                Err(error) => return Ok(Err(Failure::bad(format!("that is not an HTTP/1 request: {error}")))),
            }
        }
        let text = format!("a request may have {MAX_HEAD} bytes and {MAX_HEADERS} headers");
        Ok(Err(Failure::new(Status::TOO_LARGE, text)))
    }

    fn new(parsed: &httparse::Request) -> Request {
        let target = parsed.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = parsed.headers.iter();
        Request {
            method: parsed.method.unwrap_or_default().into(),
            path: path.into(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: headers.map(|it| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into())).collect(),
        }
    }

    pub(super) fn headers(&self, name: &str) -> Vec<&str> {
        self.headers.iter().filter(|header| header.0 == name).map(|header| header.1.as_str()).collect()
    }

    /// A parameter of the query, unless it is missing or empty.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|pair| pair.0 == name).map(|pair| pair.1.as_str()).filter(|text| !text.is_empty())
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Failure> {
        let parse = |text: &str| text.parse().map_err(|_| Failure::bad(format!("`{name}` is not a number in range")));
        self.text(name).map(parse).transpose()
    }
}
