//! What NCCL puts before each message.
//!
//! ```text
//! gpu02:4100:4188 [1] NCCL INFO ...
//! [2026-12-21 09:00:00] gpu02:4100:4188 [1] transport/net_ib.cc:2200 (function) NCCL WARN ...
//! ```
//!
//! Launchers put anything before that, so it is read from the right.

use crate::text::times::parse_time;
use fabtop_model::Nanos;

/// The most words from the GPU's number to the level: the number, the source line and the function.
const MAX_WORDS_AFTER_PROCESS: usize = 3;

const MAX_HOST_BYTES: usize = 255;

/// A date and a time, with `0` for any digit. A `T` may stand for the space.
const TIME_PATTERN: &[u8] = b"0000-00-00 00:00:00";

/// The process that wrote a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Heading<'a> {
    pub host: &'a str,
    pub pid: u32,
    /// What stands before the word that has the host's name.
    pub before: &'a str,
}

/// Reads the heading with which the text ends.
pub fn heading(text: &str) -> Option<Heading<'_>> {
    let mut rest = text.trim_ascii_end();

    for _ in 0..MAX_WORDS_AFTER_PROCESS {
        let (earlier, word) = rest.rsplit_once([' ', '\t'])?;
        rest = earlier.trim_ascii_end();

        if is_gpu(word) {
            return process(rest);
        }
    }

    None
}

fn is_gpu(word: &str) -> bool {
    let number = word
        .strip_prefix('[')
        .and_then(|word| word.strip_suffix(']'));
    number.is_some_and(|number| number.parse::<i32>().is_ok())
}

/// Reads the `host:pid:tid` with which the text ends.
fn process(text: &str) -> Option<Heading<'_>> {
    let (before, word) = text.rsplit_once([' ', '\t']).unwrap_or(("", text));

    let (word, thread) = word.rsplit_once(':')?;
    let (word, pid) = word.rsplit_once(':')?;
    thread.parse::<u32>().ok()?;

    // NCCL cuts a host's name at its first dot.
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let host = &word[word.trim_end_matches(is_in_name).len()..];
    if host.is_empty() || host.len() > MAX_HOST_BYTES {
        return None;
    }

    let pid = pid.parse().ok()?;
    Some(Heading { host, pid, before })
}

/// The last time in the text, without its zone.
pub fn last_time(text: &str) -> Option<Nanos> {
    let fits = |(&byte, &wanted): (&u8, &u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b' ' => matches!(byte, b' ' | b'T'),
        _ => byte == wanted,
    };

    let mut windows = text.as_bytes().windows(TIME_PATTERN.len());
    let start = windows.rposition(|window| window.iter().zip(TIME_PATTERN).all(fits))?;

    parse_time(&text[start..start + TIME_PATTERN.len()]).ok()
}
