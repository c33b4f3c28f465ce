//! The files that have one GUID on each line.

use crate::mistake::{Mistake, Parsed, content_lines};
use crate::number;
use crate::options::Key;

const LAST_UNICAST_LID: u64 = 0xbfff;

/// The LIDs that `guid2lid` keeps for one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LidRange {
    /// The port's GUID.
    pub guid: u64,
    /// Its base LID.
    pub first: u16,
    /// Its highest LID.
    pub last: u16,
}

/// Reads a list of GUIDs, such as the roots of a routing engine. The rest of a line is a comment.
pub fn guid_list(text: &str) -> Parsed<Vec<u64>> {
    rows(text, "a GUID that starts with 0x", |guid, _| Some(guid))
}

/// Reads `guid2lid`, whose lines give a port's GUID, its first LID and its last.
pub fn guid2lid(text: &str) -> Parsed<Vec<LidRange>> {
    rows(text, "a GUID and two unicast LIDs", |guid, rest| {
        let [first, last] = rest else {
            return None;
        };

        let first = number::within(first, 1..=LAST_UNICAST_LID).ok()?;
        let last = number::within(last, u64::from(first)..=LAST_UNICAST_LID).ok()?;
        Some(LidRange { guid, first, last })
    })
}

/// Reads the keys of `guid2mkey`, whose lines give a port's GUID and its M_Key.
pub fn guid2mkey(text: &str) -> Parsed<Vec<Key>> {
    rows(text, "a GUID and a key", |_, rest| {
        number::parse(rest.first()?).map(Key)
    })
}

fn rows<T>(text: &str, expected: &str, read: impl Fn(u64, &[&str]) -> Option<T>) -> Parsed<Vec<T>> {
    let mut value = Vec::new();
    let mut mistakes = Vec::new();

    for (line, content) in content_lines(text) {
        let words: Vec<&str> = content.split_whitespace().collect();
        let guid = number::parse(words[0]).filter(|&guid| guid != 0);

        match guid.and_then(|guid| read(guid, &words[1..])) {
            Some(row) => value.push(row),
            None => mistakes.push(Mistake::fatal(line, format!("write {expected} here"))),
        }
    }

    Parsed { value, mistakes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_line_of_guid2lid_costs_only_itself() {
        let parsed = guid2lid("0x11 0x0004 0x0007\n\n0x12 0xc000 0xc000\r\n0x13 9 9\r\n0x14 9 8");

        let firsts: Vec<u16> = parsed.value.iter().map(|range| range.first).collect();
        let lines: Vec<usize> = parsed.mistakes.iter().map(|mistake| mistake.line).collect();
        assert_eq!(firsts, [4, 9]);
        assert_eq!(lines, [3, 5]);
    }

    #[test]
    fn a_root_may_be_followed_by_its_name() {
        let parsed = guid_list("# spines\n0x2c9 spine0\n0x2ca # spine1\nspine2\n");

        assert_eq!(parsed.value, [0x2c9, 0x2ca]);
        assert_eq!(parsed.mistakes[0].line, 4);
    }
}
