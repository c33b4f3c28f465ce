use crate::testing::{A, load, load_one};
use fabtop_model::time::SECOND;
use fabtop_model::{Guid, Logged, LoggedPort};

const LOG: &str = include_str!("../../../../../../fuzz/seeds/text/opensm.log");
const OPTIONS: &str = include_str!("../../../../../../fuzz/seeds/text/opensm.conf");
const PARTITIONS: &str = include_str!("../../../../../../fuzz/seeds/text/partitions.conf");

fn logged(text: &str) -> Vec<Logged> {
    let loaded = load_one(text);
    let log = loaded.topology.manager_files.log.as_ref().unwrap();

    assert_eq!(loaded.problems, [""; 0]);
    log.entries.iter().map(|entry| entry.what.clone()).collect()
}

#[test]
fn a_log_gives_its_events_and_no_key() {
    let port = |guid, lid, number| LoggedPort {
        guid: Some(Guid(guid)),
        lid,
        number,
    };

    let expected = [
        Logged::Started,
        Logged::BecameMaster,
        Logged::Routed {
            engine: "minhop".into(),
            failed: Some("ftree".into()),
        },
        Logged::Trap {
            number: 129,
            from: port(0xf0, Some(3), Some(5)),
        },
        Logged::DuplicateGuid(Guid(0xf1)),
        Logged::Error {
            code: 0x2f18,
            text: "Got SM (0xf1) with sm_key".into(),
            times: 2,
        },
        Logged::LinkDown(port(0xf0, None, Some(6))),
        Logged::PortGone(port(0xf9, None, None)),
    ];
    assert_eq!(logged(LOG), expected);
}

#[test]
fn a_log_goes_on_into_the_new_year_and_a_copy_of_it_adds_nothing() {
    let topology = load(&[("a", LOG), ("b", LOG)]).topology;
    let log = topology.manager_files.log.as_ref().unwrap();

    assert_eq!(log.end - log.entries[0].time, 125 * SECOND);
    assert_eq!(log.entries.len(), logged(LOG).len());
}

#[test]
fn a_handover_at_the_start_is_no_takeover() {
    let log = |clock: &str| {
        format!(
            "Mar 01 09:00:00 000000 [1] 0x80 -> OpenSM 3.3.23\n\
             Mar 01 09:00:01 000000 [1] 0x80 -> Entering STANDBY state\n\
             Mar 01 {clock} 000000 [1] 0x80 -> Entering MASTER state\n"
        )
    };

    assert_eq!(logged(&log("09:00:11"))[1], Logged::BecameMaster);
    assert_eq!(logged(&log("11:00:00"))[1], Logged::TookOver);
}

#[test]
fn settings_keep_the_numbers_of_their_lines_among_other_output() {
    let loaded = load_one(&format!("{OPTIONS}{PARTITIONS}{}{LOG}", A.ibnetdiscover()));
    let files = &loaded.topology.manager_files;

    assert_eq!(loaded.problems, [""; 0]);
    assert_eq!(loaded.links(), load_one(&A.ibnetdiscover()).links());
    assert_eq!(files.options[0].text.lines().nth(4), Some("lmc 1"));
    assert_eq!(files.options[0].text.lines().count(), 8);
    assert_eq!(files.partitions[0].text.lines().count(), 14);
    assert!(!format!("{files:?}").contains("5ec2e7"));
}

#[test]
fn a_mistake_on_the_first_line_is_kept_and_prose_is_no_setting() {
    for line in ["routing_engin ftree", "sm_priority=5", "M_Key 0x5"] {
        assert!(super::settings::is_option(line), "{line}");
    }
    for line in [
        "guid of the switch",
        "sm_lid: 1",
        "node_name x",
        "lmc = a b",
    ] {
        assert!(!super::settings::is_option(line), "{line}");
    }
}

#[test]
fn a_collectors_prefix_changes_nothing() {
    for prefix in [
        "Jan 05 10:00:00 mgmt1 opensm[123]: ",
        "2026-01-05T10:00:00.123456Z ",
        "<14>1 2026-01-05T10:00:00+01:00 mgmt1 opensm - - - ",
        "/var/log/opensm.log:",
    ] {
        let lines: Vec<String> = LOG.lines().map(|line| format!("{prefix}{line}")).collect();

        assert_eq!(logged(&lines.join("\n")), logged(LOG), "{prefix}");
    }
}

#[test]
fn an_older_log_may_follow_a_newer_one() {
    let text = "Jan 05 09:00:00 000000 [1] 0x80 -> Errors during initialization\n\
                Jan 06 09:00:00 000000 [1] 0x02 -> nothing of note\n\
                Dec 27 09:00:00 000000 [1] 0x02 -> SUBNET UP\n";
    let topology = load_one(text).topology;
    let log = topology.manager_files.log.as_ref().unwrap();

    assert_eq!(logged(text), [Logged::SubnetUp, Logged::SweepFailed]);
    assert_eq!(log.end - log.entries[0].time, 10 * 86_400 * SECOND);
}

#[test]
fn a_damaged_line_is_quoted_without_its_key() {
    let problems = load_one(&format!("{}-m_key 0x5ec2e7\n", A.ibnetdiscover())).problems;

    assert_eq!(problems.len(), 1);
    assert!(!problems[0].contains("5ec2e7"));
}

#[test]
fn all_wrong_lines_before_the_first_right_one_are_kept() {
    let text = "lmc two\nrouting_engine: ftree\nsm_priority 3\n";

    let topology = load_one(text).topology;

    assert_eq!(topology.manager_files.options[0].text.trim(), text.trim());
}

#[test]
fn a_cut_multicast_table_leaves_no_verdict() {
    let text = "Switch 0xf0\n0xC001 : 0x001  0x0";

    let content = crate::parse("file", text.as_bytes()).unwrap().unwrap();

    assert!(content.problems.iter().any(|problem| problem.voids_verdict));
}
