//! Recognising a table's header, and finding its columns by any common name.

use super::columns;
use crate::text::words::{cells, column_key};

/// The keys of the names that one column may have, the most telling first.
pub type Names = &'static [&'static str];

/// The node at which a cable or a flow starts.
pub const FROM: Names = &[
    "from",
    "source",
    "src",
    "a",
    "nodea",
    "node1",
    "fromnode",
    "startdevice",
    "switch",
];

/// The node at which a cable or a flow ends.
pub const TO: Names = &[
    "to",
    "destination",
    "dst",
    "b",
    "nodeb",
    "node2",
    "tonode",
    "enddevice",
    "peer",
];

/// Spaces come last, since names may hold them.
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];

/// Nearly every header holds one of these, and nearly no row does.
const TELLING_WORDS: [&str; 4] = ["port", "to", "interface", "ifname"];

/// How much of a line is searched for them.
const SEARCHED_BYTES: usize = 4096;

/// The first row of a table.
pub struct Header {
    /// What separates the cells.
    pub separator: u8,
    /// The columns' names as they are written.
    pub names: Vec<String>,
    /// The key of each name.
    pub keys: Vec<String>,
}

impl Header {
    /// Reads the line if it is the header of a known kind of table.
    pub fn parse(line: &str) -> Option<Header> {
        let start = &line[..line.floor_char_boundary(SEARCHED_BYTES)];
        let start = start.to_ascii_lowercase();
        if !TELLING_WORDS.iter().any(|word| start.contains(word)) {
            return None;
        }

        SEPARATORS
            .into_iter()
            .filter(|&separator| line.as_bytes().contains(&separator))
            .map(|separator| Header::split(line, separator))
            .find(Header::is_known)
    }

    fn split(line: &str, separator: u8) -> Header {
        let names: Vec<String> = cells(line, separator).into_iter().map(Into::into).collect();
        let keys = names.iter().map(|name| column_key(name)).collect();

        Header {
            separator,
            names,
            keys,
        }
    }

    fn is_known(&self) -> bool {
        // A row whose descriptions happen to be the names of columns still has its GUID.
        let has_guid = self.names.iter().any(|name| name.starts_with("0x"));

        !has_guid && (columns::is_of_counters(self) || self.is_of_pairs())
    }

    /// Any sentence may hold "from" and "to", so spaces do not separate such a table.
    fn is_of_pairs(&self) -> bool {
        self.separator != b' ' && self.has(FROM) && self.has(TO)
    }

    fn has(&self, names: Names) -> bool {
        self.find(names).is_some()
    }

    /// The index of the column with the most telling of these names.
    pub fn find(&self, names: Names) -> Option<usize> {
        let position = |name: &&str| self.keys.iter().position(|key| key == name);
        names.iter().find_map(position)
    }
}
