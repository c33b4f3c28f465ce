use super::*;
use fabtop_infiniband::wire::port_info;

const GROUP: &str = "ff12::1234";
const SEND_ONLY: u8 = 4;

impl Bench {
    /// The LIDs of those who get the packets of a multicast LID.
    fn receivers(&mut self, mlid: u16) -> Vec<u64> {
        let groups = self.administrator.take_groups().into_iter();
        let members = groups
            .filter(|group| group.mlid == mlid)
            .flat_map(|group| group.members);

        members
            .filter(|member| member.receives)
            .map(|member| member.port.0 - 0x100)
            .collect()
    }
}

#[test]
fn a_limited_member_joins_its_broadcast_group_as_linux_does() {
    let mut bench = Bench::with(TENANTS);
    let components = [
        member::MGID,
        member::PORT_GID,
        member::PKEY,
        member::JOIN_STATE,
    ];
    let join = header(method::SET, AttributeId::MemberRecord, &components);
    let in_storage = |lid| MemberRecord {
        pkey: 0x0005.into(),
        ..member_record(lid, "ff12:401b:8005::ffff:ffff", 1)
    };

    let joined = bench.ask(BOB, join, &in_storage(BOB)).unwrap()[0];

    assert_eq!([joined.mlid, joined.pkey], [0xc001, 0x8005]);
    assert_eq!(
        [joined.mtu, joined.rate, joined.scope_and_state],
        [0x84, 0x83, 0x21]
    );
    assert!(refused(
        bench.ask(MANAGER, join, &in_storage(MANAGER)),
        Refusal::Invalid
    ));
}

#[test]
fn a_group_lasts_while_it_has_a_full_member_and_a_configured_one_for_ever() {
    let mut bench = Bench::new();
    let send_only = |bench: &mut Bench| bench.membership(method::SET, BOB, GROUP, SEND_ONLY);
    assert!(refused(send_only(&mut bench), Refusal::Invalid));

    assert_eq!(bench.join(ALICE, GROUP).unwrap().mlid, 0xc001);
    send_only(&mut bench).unwrap();
    assert_eq!(bench.receivers(0xc001), [6]);
    assert!(refused(bench.leave(BOB, GROUP), Refusal::Invalid));

    bench.join(ALICE, BROADCAST).unwrap();
    bench.leave(ALICE, BROADCAST).unwrap();
    bench.leave(ALICE, GROUP).unwrap();

    let totals = bench.administrator.totals();
    assert_eq!([totals.groups, totals.memberships], [1, 0]);
    assert_eq!(bench.join(CAROL, "ff12::5").unwrap().mlid, 0xc001);
}

#[test]
fn join_states_add_up_and_a_repeated_join_changes_no_tables() {
    let mut bench = Bench::new();
    bench.join(ALICE, BROADCAST).unwrap();
    bench.administrator.take_groups();

    bench.join(ALICE, BROADCAST).unwrap();
    assert!(!bench.administrator.has_new_groups());

    let both = bench
        .membership(method::SET, ALICE, BROADCAST, SEND_ONLY)
        .unwrap();
    assert_eq!(both.join_state(), 1 | SEND_ONLY);
    assert_eq!(
        bench.leave(ALICE, BROADCAST).unwrap().join_state(),
        SEND_ONLY
    );
    assert!(bench.receivers(0xc000).is_empty());
}

#[test]
fn solicited_node_groups_share_a_lid_and_are_like_their_broadcast_group() {
    let mut bench = Bench::new();
    let [first, second] = ["ff12:601b:ffff::1:ff00:106", "ff12:601b:ffff::1:ff00:108"];

    let created = bench.join(ALICE, first).unwrap();
    assert_eq!([created.mtu, created.rate], [0x84, 0x83]);
    assert_eq!(bench.join(BOB, second).unwrap().mlid, created.mlid);

    bench.leave(ALICE, first).unwrap();
    assert_eq!(bench.receivers(0xc001), [8]);
    assert_eq!(bench.join(ALICE, "ff12:601b:ffff::1").unwrap().mlid, 0xc002);
    assert!(refused(
        bench.join(ALICE, "ff12:601b:8005::1"),
        Refusal::Invalid
    ));
}

#[test]
fn a_group_without_an_address_is_given_a_new_one() {
    let mut bench = Bench::new();

    let chosen = [ALICE, BOB].map(|lid| bench.join(lid, "::").unwrap().mgid);

    assert_eq!(chosen, ["ff12:a01b:fe80::1", "ff12:a01b:fe80::2"].map(mgid));
    assert!(refused(bench.join(ALICE, "fe80::1"), Refusal::Invalid));
}

#[test]
fn a_port_that_is_too_slow_for_a_group_cannot_join_it() {
    let mut bench = Bench::new();
    bench.change(BOB, 1, |port| {
        port_info::SPEED.set(port.info.as_mut().unwrap(), 1)
    });

    assert_eq!(bench.join(ALICE, GROUP).unwrap().rate, 0x87);
    assert!(refused(bench.join(BOB, GROUP), Refusal::Invalid));
    assert!(bench.join(BOB, BROADCAST).is_ok());
}

#[test]
fn only_a_trusted_requester_speaks_for_others_or_learns_of_them() {
    let mut bench = Bench::new();
    let of_bob = member_record(BOB, BROADCAST, 1);
    let request = |method, components| header(method, AttributeId::MemberRecord, components);

    assert!(refused(
        bench.ask(ALICE, request(method::SET, &CREATING), &of_bob),
        Refusal::Denied
    ));
    let joined = bench.ask(ALICE, trusted(request(method::SET, &CREATING)), &of_bob);
    assert_eq!(joined.unwrap()[0].proxy, MemberRecord::PROXY_BIT);
    assert!(refused(
        bench.ask(CAROL, request(method::DELETE, &CREATING), &of_bob),
        Refusal::Denied
    ));

    let all = request(method::GET_TABLE, &[]);
    let by_port = request(method::GET_TABLE, &[member::PORT_GID]);
    assert_eq!(
        bench.ask(CAROL, all, &of_bob).unwrap()[0].port_gid,
        Gid::NONE
    );
    assert_eq!(
        bench.ask(CAROL, trusted(all), &of_bob).unwrap()[0].port_gid,
        gid(BOB)
    );
    assert!(bench.ask(CAROL, by_port, &of_bob).unwrap().is_empty());
}

#[test]
fn one_port_cannot_use_up_the_multicast_lids() {
    let mut bench = Bench::new();

    let created = (0..32).filter(|_| bench.join(ALICE, "::").is_ok()).count();

    assert_eq!(created, 8);
    assert!(refused(bench.join(ALICE, "::"), Refusal::NoResources));
    assert!(bench.join(BOB, "::").is_ok());
}

#[test]
fn a_member_goes_when_its_link_bounces_or_it_loses_its_key() {
    let mut bench = Bench::new();
    for lid in [ALICE, BOB, CAROL] {
        bench.join(lid, BROADCAST).unwrap();
    }
    bench.join(BOB, GROUP).unwrap();

    bench.change(BOB, 1, |port| {
        port_info::STATE.set(port.info.as_mut().unwrap(), 2)
    });
    bench.change(CAROL, 1, |port| port.pkeys = Some([0].into()));
    assert_eq!(bench.receivers(0xc000), [6]);
    assert_eq!(bench.administrator.totals().groups, 1);

    // A host may join as soon as its link is active, which is before the next snapshot says so.
    bench.join(BOB, BROADCAST).unwrap();
    bench.change(BOB, 1, |port| {
        port_info::STATE.set(port.info.as_mut().unwrap(), 4)
    });
    assert_eq!(bench.receivers(0xc000), [6, 8]);
}

#[test]
fn configured_groups_follow_the_files() {
    let mut bench = Bench::with(TENANTS);
    assert_eq!(bench.administrator.totals().groups, 2);

    bench.partitions = Partitions::default();
    bench.publish();
    assert_eq!(bench.administrator.totals().groups, 1);

    bench.options.disable_multicast = true;
    bench.publish();
    assert_eq!(bench.administrator.totals().groups, 0);
    assert!(refused(
        bench.join(ALICE, BROADCAST),
        Refusal::UnsupportedAttribute
    ));
}
