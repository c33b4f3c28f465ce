//! Each engine on the subnets that it is for, and on those that it is not.

use crate::fabric::Fabric;
use crate::support::{bring_up, run, write};
use fabtop_lab::{Lab, net, sample};

#[test]
fn fat_trees_come_up_with_every_engine_that_fits() {
    for (radix, levels, engine) in [
        (8, 2, "ftree"),
        (4, 3, "ftree"),
        (4, 3, "updn"),
        (4, 2, "minhop"),
    ] {
        let lab = Lab::unmanaged(&net::fat_tree(radix, levels));

        let report = bring_up(&lab, &format!("--engine {engine}"));

        assert!(report.contains(&format!("routed by {engine}.")), "{report}");
        Fabric::sound(&lab);
    }
}

#[test]
fn ibtracert_gets_from_any_node_to_any_other() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));
    bring_up(&lab, "");
    let lids = Fabric::read(&lab).lids();

    let mut pairs = String::new();
    for from in lids.values() {
        for to in lids.values().filter(|&to| to != from) {
            pairs += &format!("{from} {to}\n");
        }
    }
    write(&lab, "pairs", &pairs);

    let traces = lab.run("ibtracert --ports-file pairs");
    assert_eq!(traces.matches("\nTo ").count(), 14 * 13, "{traces}");
}

#[test]
fn tables_with_a_credit_loop_are_sent_only_by_force() {
    let lab = Lab::unmanaged(&net::torus(6, 1));

    let refused = run(&lab, "--once --engine minhop");
    assert_eq!(refused.status, Some(2));
    assert!(
        refused.stderr.contains("a credit loop through sw"),
        "{refused:?}"
    );
    assert!(Fabric::read(&lab).ends().all(|end| end.lid == 0));
    assert!(!lab.run("iblinkinfo").contains("Active"));

    bring_up(&lab, "--engine minhop --force");
    assert!(Fabric::active(&lab).has_credit_loop(&lab, ""));
}

#[test]
fn the_list_of_engines_is_tried_in_turn() {
    let lab = Lab::unmanaged(&net::torus(5, 5));

    let refused = run(&lab, "--once --engine ftree,no_fallback");
    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("ftree does not fit"), "{refused:?}");

    for engines in ["ftree", "dragonfly+,minhop,updn,torus"] {
        assert!(bring_up(&lab, &format!("--engine {engines}")).contains("routed by updn."));
        Fabric::sound(&lab);
    }
}

#[test]
fn two_adapters_need_no_switch() {
    let lab = Lab::unmanaged("Ca 1 \"a\"\n[1] \"b\"[1]\n\nCa 1 \"b\"\n[1] \"a\"[1]\n");

    bring_up(&lab, "");

    assert_eq!(Fabric::active(&lab).cables.len(), 2);
    assert!(lab.run("smpquery nodedesc 2").ends_with(".b\n"));
}

#[test]
fn a_manager_on_a_switch_reaches_both_ports_of_an_adapter() {
    let lab = Lab::unmanaged(
        "Switch 4 \"sw\"\n[1] \"a\"[1]\n[2] \"a\"[2]\n\nCa 2 \"a\"\n[1] \"sw\"[1]\n[2] \"sw\"[2]\n",
    );

    assert!(bring_up(&lab, "").contains("1 switch and 2 adapter ports"));
    Fabric::sound(&lab);
}

#[test]
#[ignore = "needs the samples in ../shared"]
fn real_fabrics_come_up() {
    for name in [
        "edr-timeout-line-loopbacks",
        "grouped-sdr-lmc1",
        "mixed-speed-lab-loopbacks",
        "qdr-ddr-x5-unnamed-hosts",
        "qdr-fdr10-two-level",
        "ndr-aggregation-nodes",
        "hdr-edr-selene-storage",
    ] {
        let text =
            std::fs::read_to_string(sample(&format!("public/ibnetdiscover/{name}.txt"))).unwrap();
        let lab = Lab::unmanaged(&cabling_of(&text));

        bring_up(&lab, "--engine ftree");

        Fabric::sound(&lab);
        let again = bring_up(&lab, "");
        assert!(
            !again.contains("LID") && !again.contains("forwarding"),
            "{name}: {again}"
        );
    }
}

/// The lines of a dump that ibsim can read.
fn cabling_of(dump: &str) -> String {
    let starts = ["Switch", "Ca", "Rt", "[", "switchguid", "caguid", "vendid"];
    let is_read =
        |line: &&str| line.is_empty() || starts.iter().any(|start| line.starts_with(start));

    dump.lines()
        .filter(is_read)
        .flat_map(|line| [line, "\n"])
        .collect()
}
