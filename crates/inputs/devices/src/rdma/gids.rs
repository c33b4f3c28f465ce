//! A port's GID table.

use crate::scan::Scan;
use fabtop_model::Guid;
use std::path::Path;

/// A table has up to 1,024 entries and is filled from its start, so it ends at a gap of this many.
const MAX_GAP: usize = 32;

const MAX_ENTRIES: usize = 1024;

/// The length of a GID's subnet prefix as sysfs prints it, with the colon that follows.
const PREFIX_LENGTH: usize = "fe80:0000:0000:0000:".len();

/// The entries that are in use.
#[derive(Default)]
pub struct Gids {
    pub values: Vec<String>,
    /// The place of each in the table.
    pub indices: Vec<usize>,
}

impl Gids {
    /// Reads the table of the port in `folder`.
    pub fn read(folder: &Path, scan: &mut Scan) -> Gids {
        let mut gids = Gids::default();
        let mut gap = 0;

        for index in 0..MAX_ENTRIES {
            match scan.text(&folder.join(format!("gids/{index}"))) {
                Some(gid) if interface_id(&gid).is_some() => {
                    gids.values.push(gid);
                    gids.indices.push(index);
                    gap = 0;
                }
                // A container sees the entries of others as empty, and its own may come late.
                Some(_) if gids.values.is_empty() => {}
                _ => gap += 1,
            }

            if gap >= MAX_GAP {
                break;
            }
        }

        gids
    }

    /// Watches the entries in use, and the first free one, which a new address would take.
    pub fn watch(&self, folder: &Path, scan: &mut Scan) {
        let first_free = (0..MAX_ENTRIES).find(|index| !self.indices.contains(index));

        for index in self.indices.iter().chain(&first_free) {
            scan.watch.add(folder.join(format!("gids/{index}")));
        }
    }
}

/// The second half of a GID, unless that is empty.
pub fn interface_id(gid: &str) -> Option<Guid> {
    Guid::parse(gid.get(PREFIX_LENGTH..)?).filter(|guid| guid.0 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn indices_read(used: &[usize]) -> Vec<usize> {
        let tree = Tree::new();
        for index in 0..128 {
            let id = usize::from(used.contains(&index));
            let gid = format!("fe80:0000:0000:0000:0000:0000:0000:{id:04x}");
            tree.write(&format!("gids/{index}"), gid);
        }

        Gids::read(&tree.path(""), &mut Scan::default()).indices
    }

    #[test]
    fn a_long_table_is_read_across_its_holes() {
        let used: Vec<usize> = (0..4).chain(20..61).collect();

        assert_eq!(indices_read(&used), used);
    }

    #[test]
    fn the_first_entry_in_use_may_come_late() {
        assert_eq!(indices_read(&[100, 101]), [100, 101]);
    }
}
