//! Which counters a port or an adapter has in sysfs, and how wide they are.

use crate::network::counts_traffic;
use crate::scan::Scan;
use crate::selection::Selection;
use fabtop_model::{Counter, Role, catalogue};
use std::path::{Path, PathBuf};

/// The counters of the specification's PortCounters.
const STANDARD: &str = "counters";

/// The 64-bit forms, which some vendor drivers show apart.
const EXTENDED: &str = "counters_ext";

/// The driver's own counters.
const HARDWARE: &str = "hw_counters";

/// The folders that hold counters, in the order in which they are listed.
pub const GROUPS: [&str; 3] = [STANDARD, EXTENDED, HARDWARE];

/// This file among the driver's counters is a setting.
const CACHE_SETTING: &str = "lifespan";

/// A counter with the file that holds its value.
pub struct SysfsCounter {
    pub counter: Counter,
    pub path: PathBuf,
}

/// The selected counters in all groups under `folder`.
pub fn list(folder: &Path, selection: &Selection, scan: &mut Scan) -> Vec<SysfsCounter> {
    let mut listed = Vec::new();

    for group in GROUPS {
        let group_folder = folder.join(group);
        let names = scan.names(&group_folder);

        // The kernel shows unicast counters only where it reads PortCountersExtended.
        let traffic_is_wide = names.iter().any(|name| name.contains("unicast"));

        for name in &names {
            if name == CACHE_SETTING || !selection.wants_counter(name) {
                continue;
            }

            let found = SysfsCounter {
                counter: describe(group, name, traffic_is_wide),
                path: group_folder.join(name),
            };
            add(&mut listed, found, group, name);
        }
    }

    listed
}

fn describe(group: &str, file_name: &str, traffic_is_wide: bool) -> Counter {
    let counter = Counter {
        help: format!("{group}/{file_name}"),
        ..catalogue::counter(file_name)
    };

    if group != STANDARD || !counts_traffic(counter.role) {
        counter
    } else if traffic_is_wide {
        counter.wide()
    } else {
        counter.of_unknown_width()
    }
}

/// Adds a counter, whose name an earlier group may have taken.
fn add(listed: &mut Vec<SysfsCounter>, mut found: SysfsCounter, group: &str, file_name: &str) {
    let earlier = listed
        .iter_mut()
        .find(|known| known.counter.name == found.counter.name);
    let Some(earlier) = earlier else {
        listed.push(found);
        return;
    };

    if group == EXTENDED {
        earlier.counter = found.counter.wide();
        earlier.path = found.path;
        return;
    }

    // It has no role, so that the checks do not count the same thing twice.
    found.counter.name = format!("hw_{file_name}");
    found.counter.role = Role::Other;
    listed.push(found);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    fn counters_of(files: &[&str]) -> Vec<Counter> {
        let tree = Tree::new();
        for file in files {
            tree.write(file, "0");
        }

        let listed = list(&tree.path(""), &tree.selection(), &mut Scan::default());
        listed.into_iter().map(|found| found.counter).collect()
    }

    #[test]
    fn traffic_is_of_unknown_width_without_unicast_counters() {
        let counters = counters_of(&["counters/port_xmit_data"]);

        assert_eq!(counters[0].name, "PortXmitData");
        assert_eq!(counters[0].maybe_bits, Some(32));
    }

    #[test]
    fn traffic_is_wide_beside_unicast_counters() {
        let counters = counters_of(&["counters/port_xmit_data", "counters/unicast_rcv_packets"]);

        assert_eq!(counters[0].bits, 64);
        assert_eq!(counters[0].maybe_bits, None);
    }

    #[test]
    fn an_extended_counter_replaces_its_narrow_form() {
        let counters = counters_of(&["counters/port_xmit_data", "counters_ext/port_xmit_data_64"]);

        assert_eq!(counters.len(), 1);
        assert_eq!(counters[0].help, "counters_ext/port_xmit_data_64");
        assert_eq!(counters[0].bits, 64);
    }

    #[test]
    fn a_drivers_counter_of_the_same_name_is_kept_without_a_role() {
        let counters = counters_of(&["counters/symbol_error", "hw_counters/symbol_error"]);

        assert_eq!(counters[1].name, "hw_symbol_error");
        assert_eq!(counters[1].role, Role::Other);
    }

    #[test]
    fn the_lifespan_is_no_counter() {
        assert_eq!(counters_of(&["hw_counters/lifespan"]), []);
    }
}
