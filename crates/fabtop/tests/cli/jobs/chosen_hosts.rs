//! `--nodes` never seems to clear a host of which the input says nothing.

use super::*;

#[test]
fn listings_warn_of_hosts_that_the_input_lacks_or_spells_otherwise() {
    let folder = with_topology();
    folder.write("table", table(START..START + 3, 0..0));
    folder.fabtop("record topology table -o run");

    for command in [
        "ports topology",
        "discover topology",
        "counters topology table",
        "events topology table",
        "events topology topology",
        "events run",
    ] {
        let listing = |hosts: &str| folder.fabtop(&format!("{command} --nodes {hosts}"));

        assert_eq!(listing("node[001-002]").err, "", "{command}");
        listing("node001,login1").says("login1");
        listing("NODE002").says("knows NODE002 as node002;");
    }
}

#[test]
fn a_host_whose_link_a_table_lacks_gets_no_verdict() {
    const NODE007: &str = "0x02fab700000000d0";
    const LEAF02: &str = "0x02fab70000000020";

    let whole = table(START..START + 3, 0..0);
    let mut rows: Vec<&str> = whole.lines().collect();
    rows.retain(|row| !row.contains(NODE007) && !row.contains(LEAF02));

    let folder = with_topology();
    folder
        .write("whole", &whole)
        .write("part", rows.join("\n") + "\n");
    let diagnose = |table| folder.fabtop(&format!("diagnose topology {table} --nodes node007"));

    assert_eq!(diagnose("whole").status, 0);
    diagnose("part").refuses("1 of 1 host had no two readings");
}
