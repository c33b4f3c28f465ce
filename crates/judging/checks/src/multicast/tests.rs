use super::*;
use crate::auditing::{findings, healthy, port};
use std::sync::Arc;

/// The kinds of fault where two leaves and two spines list these ports. `None` is no table.
///
/// A leaf has hosts on ports 1 and 2, and the spines on 3 and 4. A spine has the leaves on 1 and 2.
fn faults(tables: [Option<&[u8]>; 4]) -> Vec<String> {
    let mut topology = healthy();
    let far = |port| topology.far_node(port).unwrap();

    let leaves = ["node001", "node003"].map(|host| far(port(&topology, host)));
    let spines = [3, 4].map(|number| far(topology[leaves[0]].port(number).unwrap()));

    for (switch, ports) in leaves.into_iter().chain(spines).zip(tables) {
        topology[switch].mft = ports.map(|ports| {
            let groups = BTreeMap::from([(0xc000, ports.to_vec())]);
            Arc::new(Mft {
                groups,
                ..Mft::default()
            })
        });
    }

    let findings = findings(&[CHECK], topology);
    let kinds = findings.iter().map(|finding| &finding.evidence["kind"]);
    kinds.map(|kind| kind.as_str().unwrap().into()).collect()
}

fn of_all(tables: [&[u8]; 4]) -> Vec<String> {
    faults(tables.map(Some))
}

#[test]
fn a_tree_is_fine_and_so_is_a_branch_that_only_sends() {
    assert_eq!(of_all([&[1, 2, 3], &[1, 3], &[1, 2], &[]]), [""; 0]);
    assert_eq!(of_all([&[0, 1, 2], &[3], &[1], &[]]), [""; 0]);
}

#[test]
fn each_fault_is_told_from_the_others() {
    assert_eq!(of_all([&[1, 3, 4], &[1, 3, 4], &[1, 2], &[1, 2]]), ["loop"]);
    assert_eq!(of_all([&[1, 3], &[1], &[1, 2], &[]]), ["one-way"]);
    assert_eq!(of_all([&[1, 3], &[1, 4], &[1], &[2]]), ["split"]);
    assert_eq!(of_all([&[1, 2, 9], &[], &[], &[]]), ["dead-port"]);
}

#[test]
fn a_table_that_is_not_known_splits_nothing() {
    assert_eq!(faults([Some(&[1, 3]), Some(&[1, 3]), None, None]), [""; 0]);
}
