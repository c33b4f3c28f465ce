use super::*;
use crate::wire::{LinkRecord, NodeRecord, PathRecord, PortInfoRecord, TableId, path};
use fabtop_infiniband::wire::port_info;
use zerocopy::FromZeros;

const BY_LID: [u32; 2] = [path::SLID, path::DLID];
const BY_GID: [u32; 2] = [path::SGID, path::DGID];

fn between(source: u16, destination: u16) -> PathRecord {
    PathRecord {
        slid: source.into(),
        dlid: destination.into(),
        sgid: gid(source),
        dgid: gid(destination),
        ..PathRecord::default()
    }
}

impl Bench {
    /// The paths that their source is told of.
    fn paths(&mut self, wanted: PathRecord, components: &[&[u32]]) -> Vec<PathRecord> {
        let header = header(
            method::GET_TABLE,
            AttributeId::PathRecord,
            &components.concat(),
        );
        self.ask(wanted.slid.get(), header, &wanted).unwrap()
    }

    fn set(&mut self, lid: u16, number: usize, field: fabtop_infiniband::wire::Field, value: u64) {
        self.change(lid, number, |port| {
            field.set(port.info.as_mut().unwrap(), value)
        });
    }
}

#[test]
fn a_table_holds_every_record_however_long_it_is() {
    let mut bench = Bench::new();
    let all = |attribute| header(method::GET_TABLE, attribute, &[]);

    let nodes = bench.ask(
        ALICE,
        all(AttributeId::NodeRecord),
        &NodeRecord::new_zeroed(),
    );
    let ports = bench.ask(
        ALICE,
        all(AttributeId::PortInfoRecord),
        &PortInfoRecord::new_zeroed(),
    );
    let links = bench.ask(
        ALICE,
        all(AttributeId::LinkRecord),
        &LinkRecord::new_zeroed(),
    );

    let lids: Vec<u16> = nodes.unwrap().iter().map(|node| node.lid.get()).collect();
    assert_eq!(lids, [1, 2, 4, 6, 8, 10]);
    assert_eq!(ports.unwrap().len(), 12);
    assert_eq!(links.unwrap().len(), 10);
}

#[test]
fn a_limited_member_learns_only_of_full_ones() {
    let mut bench = Bench::with(TENANTS);
    let all = header(method::GET_TABLE, AttributeId::NodeRecord, &[]);

    let nodes = bench.ask(BOB, all, &NodeRecord::new_zeroed()).unwrap();

    let lids: Vec<u16> = nodes.iter().map(|node| node.lid.get()).collect();
    assert_eq!(lids, [MANAGER, ALICE, BOB]);
}

#[test]
fn an_m_key_can_be_neither_read_nor_guessed() {
    let mut bench = Bench::new();
    bench.set(BOB, 1, port_info::M_KEY, 0x5ec2e7);

    let mut wanted = PortInfoRecord::new_zeroed();
    wanted.lid.set(BOB + 1);
    port_info::M_KEY.set(&mut wanted.info, 0x5ec2e7);

    let by_lid = trusted(header(method::GET, AttributeId::PortInfoRecord, &[0]));
    let record = &bench.ask(ALICE, by_lid, &wanted).unwrap()[0];
    assert_eq!(record.lid, BOB);
    assert_eq!(port_info::M_KEY.get(&record.info), 0);

    let by_key = header(method::GET, AttributeId::PortInfoRecord, &[0, 3]);
    assert!(refused(
        bench.ask(ALICE, by_key, &wanted),
        Refusal::NoRecords
    ));
}

#[test]
fn a_path_has_the_mtu_and_rate_of_the_worst_link_on_its_own_route() {
    let mut bench = Bench::new();
    bench.set(1, 3, port_info::MTU_CAP, 3);
    bench.set(2, 3, port_info::WIDTH, 1);

    let near = bench.paths(between(ALICE, MANAGER), &[&BY_LID])[0];
    let far = bench.paths(between(ALICE, BOB), &[&BY_LID])[0];

    assert_eq!([near.mtu, near.rate], [0x85, 0x87]);
    assert_eq!([far.mtu, far.rate], [0x83, 0x83]);

    let mut demanding = between(ALICE, BOB);
    demanding.mtu = 0x84;
    assert!(
        bench
            .paths(demanding, &[&BY_LID, &[path::MTU - 1, path::MTU]])
            .is_empty()
    );
}

#[test]
fn paths_that_share_no_lid_come_first_and_their_number_is_heeded() {
    let mut bench = Bench::new();
    let mut wanted = between(ALICE, BOB);
    wanted.reversible_and_count = 3;

    let paths = bench.paths(wanted, &[&BY_GID, &[path::COUNT]]);

    let lids: Vec<[u16; 2]> = paths
        .iter()
        .map(|path| [path.slid.get(), path.dlid.get()])
        .collect();
    assert_eq!(lids, [[6, 8], [7, 9], [6, 9]]);
    assert_eq!(bench.paths(wanted, &[&BY_GID]).len(), 4);
}

#[test]
fn a_path_needs_a_full_member_and_has_its_partitions_key_and_level() {
    let mut bench = Bench::with(TENANTS);
    bench.options.qos = true;
    bench.publish();

    let to_server = bench.paths(between(BOB, ALICE), &[&BY_LID])[0];
    assert_eq!(to_server.pkey, 0x0005);
    assert_eq!(to_server.sl(), 3);
    assert!(bench.paths(between(BOB, CAROL), &[&BY_LID]).is_empty());

    let mut in_default = between(BOB, ALICE);
    in_default.pkey.set(0xffff);
    assert!(
        bench
            .paths(in_default, &[&BY_LID, &[path::PKEY]])
            .is_empty()
    );

    let of_others = header(method::GET, AttributeId::PathRecord, &BY_LID);
    assert!(refused(
        bench.ask(CAROL, of_others, &between(BOB, ALICE)),
        Refusal::NoRecords
    ));
}

#[test]
fn the_engines_level_goes_before_a_wish() {
    let mut bench = Bench::new();
    bench.change(ALICE, 1, |port| port.path_sls = Some([2; 12].into()));

    assert_eq!(bench.paths(between(ALICE, BOB), &[&BY_LID])[0].sl(), 2);
    assert!(
        bench
            .paths(between(ALICE, BOB), &[&BY_LID, &[path::SL]])
            .is_empty()
    );
}

#[test]
fn a_route_that_loops_is_no_path_and_leaves_the_way_back_irreversible() {
    let mut bench = Bench::new();
    let switch = bench.subnet.find_lid(Lid(1)).unwrap().node;
    let table = &mut bench.subnet[switch].switch.as_mut().unwrap().planned_lft;
    Arc::make_mut(table).set(Lid(ALICE), 3);
    bench.publish();

    let mut there = between(ALICE, BOB);
    there.reversible_and_count = PathRecord::REVERSIBLE_BIT;

    assert!(bench.paths(between(BOB, ALICE), &[&BY_LID]).is_empty());
    assert_eq!(bench.paths(there, &[&BY_LID])[0].reversible_and_count, 0);
    assert!(
        bench
            .paths(there, &[&BY_LID, &[path::REVERSIBLE]])
            .is_empty()
    );
}

#[test]
fn the_path_to_a_group_is_told_only_within_its_partition() {
    let mut bench = Bench::with(TENANTS);
    let to_storage = |source| PathRecord {
        dgid: mgid("ff12:401b:8005::ffff:ffff"),
        ..between(source, 0)
    };

    let path = bench.paths(to_storage(BOB), &[&BY_GID])[0];

    assert_eq!([path.dlid, path.pkey], [0xc001, 0x8005]);
    assert!(bench.paths(to_storage(MANAGER), &[&BY_GID]).is_empty());
}

#[test]
fn a_port_that_has_used_its_allowance_still_gets_small_answers() {
    let mut bench = Bench::new();
    let all = header(method::GET_TABLE, AttributeId::PathRecord, &[]);
    bench.change(ALICE, 1, |port| port.lmc = 7);

    let mut replies = (0..100).map(|_| bench.ask(BOB, all, &PathRecord::default()));
    assert!(replies.next().unwrap().is_ok());
    assert!(replies.any(|reply| refused(reply, Refusal::NoResources)));

    assert_eq!(bench.paths(between(BOB, CAROL), &[&BY_LID]).len(), 1);
    assert!(bench.ask(CAROL, all, &PathRecord::default()).is_ok());
}

#[test]
fn a_table_of_lanes_that_cannot_be_read_is_not_made_up() {
    let mut bench = Bench::new();
    let mut id = TableId::new_zeroed();
    id.lid.set(2);
    id.numbers = [1, 3];

    let request = mad(
        header(method::GET, AttributeId::Sl2VlRecord, &[0, 1, 2]),
        id.as_bytes(),
    );
    let Some(Answer::Read(read)) = bench.administrator.answer(&request, peer(ALICE), bench.now)
    else {
        panic!("no table is read");
    };

    let reply = bench.administrator.finish(&read, None);
    assert_eq!(
        Header::read_from_prefix(&reply).unwrap().0.status,
        Refusal::Busy as u16
    );

    let all = header(method::GET_TABLE, AttributeId::Sl2VlRecord, &[]);
    assert!(refused(
        bench.ask(ALICE, all, &id),
        Refusal::InsufficientComponents
    ));
}
