use super::*;
use crate::Report;
use crate::wire::{InformInfo, Notice};
use fabtop_infiniband::wire::{notice, port_info};
use std::time::Duration;

const ANY: u16 = u16::MAX;

fn subscription(trap_number: u16) -> InformInfo {
    InformInfo {
        first_lid: ANY.into(),
        is_generic: 1,
        subscribes: 1,
        kind: ANY.into(),
        trap_number: trap_number.into(),
        producer: 0xff_ffff.into(),
        ..InformInfo::default()
    }
}

fn notice_of(report: &Report) -> Notice {
    Notice::read_from_prefix(&report.mad[size_of::<Header>()..])
        .unwrap()
        .0
}

fn set_inform_info() -> Header {
    header(method::SET, AttributeId::InformInfo, &[])
}

impl Bench {
    fn subscribe(&mut self, lid: u16, info: InformInfo) -> Result<Vec<InformInfo>, u16> {
        self.ask(lid, set_inform_info(), &info)
    }

    fn trap(&mut self, lid: u16, number: u64) {
        let mut trap = [0xee; 64];
        notice::TRAP_NUMBER.set(&mut trap, number);
        notice::ISSUER_LID.set(&mut trap, lid.into());

        self.administrator.forward_trap(&trap);
    }

    /// The subscriber and the trap's number, for each report that is due.
    fn reports(&mut self) -> Vec<(u16, u64)> {
        let reports = self.administrator.due_reports(self.now);
        let number = |report| notice::TRAP_NUMBER.get(&notice_of(report).trap);

        reports
            .iter()
            .map(|report| (report.to.lid, number(report)))
            .collect()
    }

    fn set_state(&mut self, lid: u16, state: u64) {
        self.change(lid, 1, |port| {
            port_info::STATE.set(port.info.as_mut().unwrap(), state)
        });
    }
}

#[test]
fn ports_and_groups_that_come_and_go_are_reported_until_the_subscription_ends() {
    let mut bench = Bench::new();
    bench.subscribe(ALICE, subscription(ANY)).unwrap();
    bench.subscribe(CAROL, subscription(67)).unwrap();

    bench.join(BOB, "ff12::1").unwrap();
    bench.set_state(BOB, 2);
    bench.set_state(BOB, 4);
    assert_eq!(
        bench.reports(),
        [
            (ALICE, 66),
            (ALICE, 65),
            (ALICE, 67),
            (CAROL, 67),
            (ALICE, 64)
        ]
    );

    let ending = InformInfo {
        subscribes: 0,
        ..subscription(ANY)
    };
    bench.subscribe(ALICE, ending).unwrap();
    bench.set_state(CAROL, 2);
    assert_eq!(bench.reports(), []);
    assert_eq!(bench.administrator.totals().subscriptions, 0);
    assert!(refused(bench.subscribe(ALICE, ending), Refusal::Invalid));
}

#[test]
fn a_report_is_sent_again_until_its_own_subscriber_acknowledges_it_or_four_times() {
    let mut bench = Bench::new();
    bench.subscribe(ALICE, subscription(128)).unwrap();
    bench.subscribe(BOB, subscription(128)).unwrap();
    bench.trap(1, 128);

    for mut report in bench.administrator.due_reports(bench.now) {
        report.mad[3] |= method::RESPONSE_BIT;
        assert!(
            bench
                .administrator
                .answer(&report.mad, peer(ALICE), bench.now)
                .is_none()
        );
    }
    assert_eq!(bench.reports(), []);

    let mut repeated = Vec::new();
    for _ in 0..10 {
        bench.now += Duration::from_secs(2);
        repeated.extend(bench.reports());
    }

    assert_eq!(repeated, [(BOB, 128); 3]);
    let totals = bench.administrator.totals();
    assert_eq!([totals.reports_delivered, totals.reports_lost], [1, 1]);
}

#[test]
fn a_trap_is_forwarded_within_its_range_and_partition_and_cannot_pose_as_the_managers() {
    let mut bench = Bench::with(TENANTS);
    let of_carol = InformInfo {
        first_lid: CAROL.into(),
        ..subscription(ANY)
    };
    bench.subscribe(ALICE, of_carol).unwrap();
    bench.subscribe(BOB, of_carol).unwrap();

    bench.trap(CAROL, 144);
    bench.trap(MANAGER, 144);
    bench.trap(CAROL, 65);

    assert_eq!(bench.reports(), [(ALICE, 144)]);
}

#[test]
fn a_wrong_m_key_is_reported_only_to_the_trusted_and_without_the_key() {
    let mut bench = Bench::new();
    assert!(refused(
        bench.subscribe(ALICE, subscription(256)),
        Refusal::Denied
    ));
    bench.subscribe(ALICE, subscription(ANY)).unwrap();
    bench
        .ask(BOB, trusted(set_inform_info()), &subscription(256))
        .unwrap();

    bench.trap(1, 256);

    let reports = bench.administrator.due_reports(bench.now);
    assert_eq!(reports.len(), 1);
    assert_eq!(reports[0].to.lid, BOB);
    assert_eq!(notice_of(&reports[0]).trap[24..32], [0; 8]);
}

#[test]
fn subscriptions_and_waiting_reports_are_bounded() {
    let mut bench = Bench::new();

    let taken = (100..200).filter(|&number| bench.subscribe(ALICE, subscription(number)).is_ok());
    assert_eq!(taken.count(), 32);
    assert!(bench.subscribe(ALICE, subscription(128)).is_ok());

    for _ in 0..1030 {
        bench.trap(1, 128);
    }
    assert_eq!(bench.administrator.totals().reports_lost, 6);
}
