use crate::testing::{A, B, Loaded, load_one};
use crate::write::{self, CounterTable};
use std::io::{Result, Write};

fn two_subnets() -> Loaded {
    let outputs = [
        A.ibnetdiscover(),
        B.ibnetdiscover(),
        A.ibroute(),
        B.ibroute(),
        A.fill("0x<HOST> 2 1\n"),
    ];

    load_one(&outputs.concat())
}

fn written<T>(write: impl FnOnce(&mut dyn Write) -> Result<T>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_table_names_the_ports_of_its_own_subnet() {
    let text = written(|out| write::lfts(&two_subnets().topology, out));

    insta::assert_snapshot!(text, @r"
    Unicast lids [0-2] of switch Lid 1 guid 0x0002c90300000a00 ('leaf-a'):
    0x0001 000 # Switch portguid 0x0002c90300000a00: 'leaf-a'
    0x0002 003 # Channel Adapter portguid 0x0002c90300000a11: 'host-a'
    2 lids dumped
    Unicast lids [0-2] of switch Lid 1 guid 0x0002c90300000b00 ('leaf-b'):
    0x0001 000 # Switch portguid 0x0002c90300000b00: 'leaf-b'
    0x0002 003 # Channel Adapter portguid 0x0002c90300000b11: 'host-b'
    2 lids dumped
    ");
}

#[test]
fn paths_stay_within_their_subnet() {
    let text = written(|out| write::levels(&two_subnets().topology, out));

    assert_eq!(text, "0x0002c90300000a10 2 1\n");
}

#[test]
fn two_subnets_read_back_as_two() {
    let original = two_subnets();

    let copy = load_one(&written(|out| {
        write::ibnetdiscover(&original.topology, out)
    }));

    assert_eq!(copy.links(), original.links());
    assert_eq!(fabtop_topology::subnets(&copy.topology).len(), 2);
}

#[test]
fn slurm_gets_a_branch_for_each_subnet() {
    let text = written(|out| write::slurm(&two_subnets().topology, &|_| true, out));

    insta::assert_snapshot!(text, @r"
    # Written by fabtop
    SwitchName=leaf-a Nodes=host-a
    SwitchName=leaf-b Nodes=host-b
    SwitchName=level2-1 Switches=leaf-a,leaf-b
    ");
}

#[test]
fn graphviz_gets_each_switch_above_its_hosts() {
    let topology = load_one(&A.iblinkinfo()).topology;

    let text = written(|out| write::dot(&topology, &[], out));

    assert!(text.contains("n1 -- n0 [tooltip=\"leaf-a[3] - host-a (4xHDR)\"];"));
}

#[test]
fn named_ports_gauges_and_buckets_are_written_as_they_were_read() {
    let table = "timestamp,node_guid,port_num,raw_ber,module_temperature,hist0,hist15\n\
                 2026-12-21T09:00:00Z,leaf01,Ethernet12,1.5e-12,-3.25,900,\n\
                 2026-12-21T09:00:00Z,0x00000000000000a0,1,0.0,61.0,800,2\n";
    let frame = &load_one(table).frames[0];

    let text = written(|out| CounterTable::default().write(frame, &[0, 1], &[], out));

    assert_eq!(text, table);
}
