//! Naming what is to be drained, and the routes around it.

use super::{DrainError, Drained};
use crate::testing::{Bench, Fabric};

fn drain(bench: &mut Bench, name: &str) -> Result<(), DrainError> {
    let item = Drained::named(&bench.subnet, name)?;
    item.check(&bench.subnet, &bench.drained)?;

    bench.drained.insert(item);
    Ok(())
}

#[test]
fn a_link_is_named_by_description_or_guid_and_from_either_end() {
    let bench = Bench::new(Fabric::tree());
    let named = |name: &str| Drained::named(&bench.subnet, name).unwrap();

    let link = named("leaf1[3]");

    assert_eq!(named(&link.to_string()), link);
    assert_eq!(link.other_end(&bench.subnet), Some(named("spine0[2]")));
}

#[test]
fn what_is_not_there_or_not_unique_is_refused() {
    let mut fabric = Fabric::tree();
    fabric.device("spine1").name = "spine0".to_owned();
    let mut bench = Bench::new(fabric);

    for name in ["leaf9", "host1", "0x777", "leaf1[999]", ""] {
        assert!(
            matches!(drain(&mut bench, name), Err(DrainError::Unknown(_))),
            "{name}"
        );
    }
    for name in ["leaf1[0]", "leaf1[5]"] {
        assert!(
            matches!(drain(&mut bench, name), Err(DrainError::NoSuchPort(..))),
            "{name}"
        );
    }
    assert!(matches!(
        drain(&mut bench, "spine0"),
        Err(DrainError::Ambiguous(_))
    ));
}

#[test]
fn the_last_path_of_a_host_is_not_drained() {
    let mut bench = Bench::new(Fabric::tree());
    drain(&mut bench, "spine0").unwrap();

    for name in ["spine1", "leaf2[4]", "leaf0", "leaf0[1]"] {
        assert!(
            matches!(drain(&mut bench, name), Err(DrainError::Needed(_))),
            "{name}"
        );
    }
}

#[test]
fn drained_switches_and_their_sharp_nodes_can_still_be_reached() {
    let mut fabric = Fabric::tree();
    fabric.cable("Mellanox Technologies Aggregation Node", "spine0");
    fabric.cable("spine0", "spine-behind");
    let mut bench = Bench::new(fabric);
    bench.bring_up();

    drain(&mut bench, "spine0").unwrap();
    bench.bring_up();

    for host in ["host2", "host3", "host4", "host5"] {
        assert_eq!(bench.fabric().path("host0", host)[1], "spine1");
    }
}

#[test]
fn switches_that_only_a_drained_one_leads_to_go_with_it() {
    let mut fabric = Fabric::tree();
    fabric.cable("spine0", "spine-behind");
    fabric.cable("spine-behind", "spine-last");
    let mut bench = Bench::new(fabric);

    drain(&mut bench, "spine0").unwrap();
    bench.bring_up();

    assert_eq!(bench.fabric().path("host0", "host5")[1], "spine1");
}
