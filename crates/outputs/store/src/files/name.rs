//! What a file's name says about it, so that a reader can seek without opening any.

use fabtop_model::{Nanos, Span};
use std::path::{Path, PathBuf};

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Kind {
    /// Readings that are not yet Parquet.
    FrameJournal,
    /// Events that are not yet Parquet.
    EventJournal,
    /// Readings of ports.
    Ports,
    /// Readings of everything else.
    Values,
    /// Events.
    Events,
    /// A list of series.
    Series,
    /// All that is known of the nodes and ports.
    Inventory,
    /// The ports' names and cables, for SQL. In format 1 it also holds the whole layout.
    Topology,
}

impl Kind {
    /// The folder that holds files of this kind.
    pub fn folder(self) -> &'static str {
        match self {
            Kind::FrameJournal | Kind::EventJournal => "journal",
            Kind::Ports => "ports",
            Kind::Values => "values",
            Kind::Events => "events",
            Kind::Series => "series",
            Kind::Inventory => "inventory",
            Kind::Topology => "topology",
        }
    }

    /// How the names of such files end.
    pub fn extension(self) -> &'static str {
        match self {
            Kind::FrameJournal => "frames",
            Kind::EventJournal => "events",
            _ => "parquet",
        }
    }

    /// Whether such files are still being appended to, or once were.
    pub fn is_journal(self) -> bool {
        matches!(self, Kind::FrameJournal | Kind::EventJournal)
    }
}

/// A file's place in its host's order of writing. The files of one part share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// Format 1 has only the time of the first reading. Its files come before all others.
    Time(Nanos),
    /// Format 2 counts up from 1.
    Sequence(u64),
}

/// The file that says what another file's contents mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parent {
    /// In format 1, the topology file that begins at this time.
    Epoch(Nanos),
    /// In format 2, the list of series or the inventory that has this checksum.
    Checksum(u32),
}

impl Parent {
    /// The parent of a file that needs none.
    pub const NONE: Parent = Parent::Checksum(0);
}

/// A file's name, taken apart.
///
/// In format 2 it reads `HOST_SEQUENCE_PARENT_START_END_CHECKSUM`, and in format 1
/// `HOST_EPOCH_START_CHECKSUM`. A host's name has no underscore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileName {
    /// What the file holds.
    pub kind: Kind,
    /// The host that wrote it.
    pub host: String,
    /// Its place in that host's order of writing.
    pub position: Position,
    /// The file that explains it.
    pub parent: Parent,
    /// The times of its first and last entry. Journals and format 1 know only the first.
    pub span: Span,
    /// In format 2 the CRC-32 of the rest of the name and the Parquet footer. In format 1 it is
    /// that of the whole file.
    pub checksum: u32,
}

impl FileName {
    /// Takes a name apart, if it is that of a file of this kind.
    pub fn parse(kind: Kind, name: &str) -> Option<FileName> {
        let stem = name.strip_suffix(kind.extension())?.strip_suffix('.')?;
        let words: Vec<&str> = stem.split('_').collect();

        let parsed = match words[..] {
            [host, epoch, start, checksum] => FileName {
                kind,
                host: host.into(),
                position: Position::Time(start.parse().ok()?),
                parent: Parent::Epoch(epoch.parse().ok()?),
                span: instant(start.parse().ok()?),
                checksum: parse_checksum(checksum)?,
            },
            [host, sequence, parent, start, end, checksum] => FileName {
                kind,
                host: host.into(),
                position: Position::Sequence(sequence.parse().ok()?),
                parent: Parent::Checksum(parse_checksum(parent)?),
                span: Span {
                    start: start.parse().ok()?,
                    end: end.parse().ok()?,
                },
                checksum: parse_checksum(checksum)?,
            },
            _ => return None,
        };

        // Numbers can be spelled in several ways, and only one of them leads back to the file.
        (parsed.file_name() == name).then_some(parsed)
    }

    /// Whether release 0.1 wrote the file.
    pub fn is_format_1(&self) -> bool {
        matches!(self.position, Position::Time(_))
    }

    /// The name by which other files refer to this one.
    pub fn as_parent(&self) -> Parent {
        match self.position {
            Position::Time(epoch) => Parent::Epoch(epoch),
            Position::Sequence(_) => Parent::Checksum(self.checksum),
        }
    }

    /// The same name for a file of another kind.
    pub fn with_kind(&self, kind: Kind) -> FileName {
        FileName {
            kind,
            ..self.clone()
        }
    }

    /// Completes the name of a file that ends in `footer`. A journal has none.
    pub fn sealed(mut self, footer: &[u8]) -> FileName {
        self.checksum = self.expected_checksum(footer);
        self
    }

    /// Whether this is still the name under which a file with this footer was written.
    pub fn matches(&self, footer: &[u8]) -> bool {
        self.checksum == self.expected_checksum(footer)
    }

    /// Where the file lies in the recording.
    pub fn path(&self, recording: &Path) -> PathBuf {
        recording.join(self.kind.folder()).join(self.file_name())
    }

    fn expected_checksum(&self, footer: &[u8]) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.stem().as_bytes());
        hasher.update(footer);
        hasher.finalize()
    }

    fn file_name(&self) -> String {
        let extension = self.kind.extension();
        format!("{}_{:08x}.{extension}", self.stem(), self.checksum)
    }

    fn stem(&self) -> String {
        let host = &self.host;
        let Span { start, end } = self.span;
        let parent = match self.parent {
            Parent::Epoch(epoch) => epoch.to_string(),
            Parent::Checksum(checksum) => format!("{checksum:08x}"),
        };

        match self.position {
            Position::Time(_) => format!("{host}_{parent}_{start}"),
            Position::Sequence(sequence) => format!("{host}_{sequence:010}_{parent}_{start}_{end}"),
        }
    }
}

/// The span that begins and ends at `time`.
pub fn instant(time: Nanos) -> Span {
    Span {
        start: time,
        end: time,
    }
}

fn parse_checksum(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PART: &str = "n1_0000000007_0000abcd_-5_20_00000001.parquet";

    #[test]
    fn a_name_of_format_2_gives_its_place_parent_and_span() {
        let name = FileName::parse(Kind::Ports, PART).unwrap();

        assert_eq!(name.position, Position::Sequence(7));
        assert_eq!(name.parent, Parent::Checksum(0xabcd));
        assert_eq!(name.span, Span { start: -5, end: 20 });
    }

    #[test]
    fn files_of_format_1_come_before_all_others() {
        let old = FileName::parse(Kind::Ports, "n1_900_999_eee31ff7.parquet").unwrap();

        assert_eq!(old.parent, Parent::Epoch(900));
        assert!(old.position < Position::Sequence(1));
    }

    #[test]
    fn other_names_and_other_spellings_are_refused() {
        for name in ["copy.parquet", "n1_1_2_3.parquet", "n1_1_2_00000003.frames"] {
            assert_eq!(FileName::parse(Kind::Ports, name), None, "{name}");
        }
    }

    #[test]
    fn the_checksum_covers_the_name_itself() {
        let name = FileName::parse(Kind::Ports, PART).unwrap();
        let mut name = name.sealed(b"footer");
        assert!(name.matches(b"footer"));

        name.span.end += 1;

        assert!(!name.matches(b"footer"));
    }
}
