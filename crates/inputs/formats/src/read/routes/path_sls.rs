//! ibdmchk's path SL file. A line has the source's node GUID, the destination's LID and the level.

use crate::part::Part;
use crate::read::reader::{Outcome, Reader};
use crate::text::numbers::hex;
use fabtop_model::{Guid, Lid, NodeKind};
use rustc_hash::FxHashMap;

const MAX_SERVICE_LEVEL: u8 = 15;

/// A shorter number than this is not taken for a GUID.
const MIN_GUID_DIGITS: usize = 9;

/// Whether the line gives a path's service level.
pub fn opens(line: &str) -> bool {
    PathSl::parse(line).is_some()
}

struct PathSl {
    source: Guid,
    destination: Lid,
    level: u8,
}

impl PathSl {
    fn parse(line: &str) -> Option<PathSl> {
        let mut words = line.strip_prefix("0x")?.split_ascii_whitespace();

        let digits = words.next().filter(|word| word.len() >= MIN_GUID_DIGITS)?;
        let path = PathSl {
            source: Guid(hex(digits)?),
            destination: Lid::assigned(words.next()?.parse().ok()?)?,
            level: words.next()?.parse().ok()?,
        };

        (path.level <= MAX_SERVICE_LEVEL && words.next().is_none()).then_some(path)
    }
}

/// Reads the service levels of paths.
#[derive(Default)]
pub struct PathSlReader {
    /// Each source's levels, indexed by the destination's LID.
    by_source: FxHashMap<Guid, Vec<u8>>,
}

impl Reader for PathSlReader {
    fn read_line(&mut self, line: &str, _: &mut Part) -> Outcome {
        let Some(path) = PathSl::parse(line) else {
            return Outcome::Foreign;
        };

        let levels = self.by_source.entry(path.source).or_default();
        let index = usize::from(path.destination.0);
        if levels.len() <= index {
            levels.resize(index + 1, 0);
        }

        levels[index] = path.level;
        Outcome::Taken
    }

    fn finish(&mut self, part: &mut Part) {
        for (guid, levels) in self.by_source.drain() {
            let node = part.topology.node(guid, NodeKind::Adapter);
            part.topology[node].path_sls = Some(levels.into());
        }
    }
}
