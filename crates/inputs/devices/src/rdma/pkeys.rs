//! An InfiniBand port's partition keys.

use crate::files;
use crate::scan::Scan;
use std::path::Path;

/// The bits of a P_Key that name its partition. An entry without any is empty.
const PARTITION_BITS: u16 = 0x7fff;

/// Each entry costs a firmware command, so the table is taken to end at a gap of this many.
const MAX_EMPTY_PKEYS: usize = 8;

fn number(path: &Path, scan: &mut Scan) -> Option<u64> {
    files::number(scan.text(path)?.as_bytes())
}

/// The keys in a port's table, or `None` if that cannot be read.
pub fn read(folder: &Path, scan: &mut Scan) -> Option<Box<[u16]>> {
    let mut keys = Vec::new();
    let mut gap = 0;
    let mut index = 0;

    while let Some(entry) = number(&folder.join(index.to_string()), scan) {
        let key = entry as u16;
        if key & PARTITION_BITS == 0 {
            gap += 1;
        } else {
            keys.push(key);
            gap = 0;
        }

        // A new key most likely goes into the first free entry.
        if gap <= 1 {
            scan.watch.add(folder.join(index.to_string()));
        }

        index += 1;
        if gap >= MAX_EMPTY_PKEYS && !keys.is_empty() {
            break;
        }
    }

    (index > 0).then(|| keys.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn keys_of(table: &[u16]) -> Option<Box<[u16]>> {
        let tree = Tree::new();
        for (index, key) in table.iter().enumerate() {
            tree.write(&index.to_string(), format!("{key:#06x}"));
        }

        read(&tree.path(""), &mut Scan::default())
    }

    #[test]
    fn empty_entries_are_left_out_of_the_keys() {
        let keys = keys_of(&[0x7fff, 0, 0x8000, 0x8012, 0]);

        assert_eq!(*keys.unwrap(), [0x7fff, 0x8012]);
    }

    #[test]
    fn a_table_is_empty_only_if_all_of_it_is() {
        let mut table = [0; 32];
        assert_eq!(keys_of(&table), Some([].into()));

        table[31] = 0x8012;
        assert_eq!(keys_of(&table), Some([0x8012].into()));
        assert_eq!(keys_of(&[]), None);
    }
}
