//! Turns a file into text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// The most text that is read from one file, after unpacking.
const MAX_TEXT: u64 = 1 << 30;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The text of a plain or gzip file, whatever its name. UTF-16 with a byte order mark becomes UTF-8; other bytes stay
/// as they are, so that names in an older encoding stay distinct.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    unpack(File::open(path)?, MAX_TEXT)
}

fn unpack(mut file: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut magic = Vec::new();
    file.by_ref().take(2).read_to_end(&mut magic)?;
    let whole = magic.as_slice().chain(file);
    let text = if magic == GZIP_MAGIC {
        decode(MultiGzDecoder::new(whole), limit).context("its gzip data is cut short or damaged; copy it again")?
    } else {
        decode(whole, limit)?
    };
    ensure!(text.len() as u64 <= limit, "it holds more than {} MiB of text; use a part of it", limit >> 20);
    if let Some(at) = text.iter().position(|&byte| byte == 0) {
        let line = text[..at].split(|&byte| byte == b'\n').count();
        bail!("line {line} has a NUL byte, so it is not text; save it as plain text");
    }
    Ok(text)
}

fn decode(bytes: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    decoder.take(limit + 1).read_to_end(&mut text)?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn gzip_and_byte_order_marks_are_known_by_content() {
        let utf16 = b"\xff\xfea\0,\0b\0".to_vec();
        let joined = [gzip(b"a,"), gzip(b"b")].concat();
        for file in [b"a,b".to_vec(), b"\xef\xbb\xbfa,b".to_vec(), gzip(b"a,b"), gzip(&utf16), utf16, joined] {
            assert_eq!(unpack(&file[..], MAX_TEXT).unwrap(), b"a,b");
        }
    }

    #[test]
    fn gzip_cut_anywhere_is_an_error() {
        let file = gzip(b"tick,entity,x,y\n0,0,1,2\n1,0,2,3\n");
        for length in 2..file.len() {
            let error = unpack(&file[..length], MAX_TEXT).unwrap_err().to_string();
            assert!(error.contains("cut short"), "{length} bytes: {error}");
        }
    }

    #[test]
    fn too_much_text_and_binary_files_are_refused() {
        assert!(unpack(&gzip(&[b'0'; 2 << 20])[..], 1 << 20).unwrap_err().to_string().contains("more than 1 MiB"));
        assert!(unpack(&b"PK\x03\x04\0\0"[..], MAX_TEXT).unwrap_err().to_string().starts_with("line 1 has a NUL"));
    }
}
