//! From bytes, as people save them, to numbered lines.

use fabtop_model::limits;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

const BLOCK_BYTES: u64 = 64 << 10;

pub type Input = Box<dyn BufRead + Send>;

/// A file, or standard input for `-`, unpacked if it is gzipped.
pub fn open(path: &Path) -> io::Result<Input> {
    let mut input: Input = match path == Path::new("-") {
        true => Box::new(BufReader::new(io::stdin())),
        false => Box::new(BufReader::with_capacity(
            1 << 16,
            std::fs::File::open(path)?,
        )),
    };
    let packed = input.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    Ok(if packed {
        Box::new(BufReader::with_capacity(
            1 << 16,
            flate2::bufread::MultiGzDecoder::new(input),
        ))
    } else {
        input
    })
}

pub enum Stop {
    /// What came before is whole.
    Cut(io::Error),
    Refused(String),
}

/// Gives `each` every line, trimmed, with its number.
pub fn for_each(
    input: impl Read,
    mut each: impl FnMut(usize, &str) -> Result<(), String>,
) -> Result<(), Stop> {
    let mut input = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let (mut block, mut number, mut total) = (Vec::new(), 0, 0);
    loop {
        let kept = block.len();
        let result = input.by_ref().take(BLOCK_BYTES).read_to_end(&mut block);
        total += (block.len() - kept) as u64;
        // A carriage return at the very end may be half of a CRLF.
        let searched = &block[..block
            .len()
            .saturating_sub(usize::from(block.ends_with(b"\r")))];
        let whole = if matches!(result, Ok(0)) {
            block.len()
        } else {
            memchr::memrchr2(b'\n', b'\r', searched).map_or(0, |at| at + 1)
        };
        let text = std::str::from_utf8(&block[..whole])
            .map_or_else(|_| String::from_utf8_lossy(&block[..whole]), Into::into);
        // Mail and web pages turn spaces into ones that do not break.
        let text = if !text.is_ascii() {
            text.replace('\u{a0}', " ").into()
        } else {
            text
        };
        let mut rest = &*text;
        while !rest.is_empty() {
            let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            number += 1;
            // A table's row may start or end with the tabs of empty cells.
            each(number, rest[..end].trim_matches(' ')).map_err(Stop::Refused)?;
            rest = rest[end..]
                .strip_prefix("\r\n")
                .or(rest.get(end + 1..))
                .unwrap_or("");
        }
        block.drain(..whole);
        match result {
            Err(error) => return Err(Stop::Cut(error)),
            Ok(0) => return Ok(()),
            _ if block.len() > limits::LINE_BYTES => {
                return Err(Stop::Refused(format!(
                    "line {} is longer than 1 MiB, so this is no text dump",
                    number + 1
                )));
            }
            _ if total > limits::FILE_BYTES => {
                return Err(Stop::Refused(
                    "it holds more than 4 GiB of text; split it".into(),
                ));
            }
            _ => {}
        }
    }
}
