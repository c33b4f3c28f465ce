//! A server follows its fabric and its node as they change.

use super::agent::Agent;
use crate::support::{BINARY, Folder};
use fabtop_lab::{Daemon, Lab, eventually, net};
use std::process::Stdio;

#[test]
fn a_pulled_link_and_a_new_manager_show_without_a_restart() {
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let agent = Agent::start(&mut lab.command(BINARY), "--fabric --interval 100ms");

    let port = format!("{{node=\"{:#018x}\",port=\"3\"", net::FIRST_SWITCH + 5);
    let errors = || agent.metric(&["errors_total", &port]);
    let is_named_and_shows = |up: f64| {
        let info = agent.metric(&["fabtop_port_info", &port, "peer_name=\"spine0[4]\""]);
        info == Some(1.0) && agent.metric(&["fabtop_port_up", &port]) == Some(up)
    };
    eventually("zeros", || errors() == Some(0.0) && is_named_and_shows(1.0));

    lab.console("Unlink \"leaf3\"[3]");
    eventually("the link to go", || is_named_and_shows(0.0));
    lab.console("ReLink \"leaf3\"[3]");
    eventually("the link to return", || is_named_and_shows(1.0));

    lab.stop_first_manager();
    eventually("no master", || {
        agent.get("api/v1/findings").contains("no-master")
    });

    lab.start_manager(Some("host5"), &["-r"]);
    let new_master = format!("{:#018x}", net::FIRST_HOST + 11);
    eventually("the new master", || {
        let priority = agent.metric(&["manager_priority", &new_master, "master"]);
        priority.is_some()
    });
    eventually("readings at the new LIDs", || {
        agent.metric(&["source_unread_values"]) == Some(0.0) && errors().is_some()
    });
}

#[test]
fn routes_are_judged_and_a_skipped_check_is_never_a_zero() {
    let lab = Lab::up(&net::torus(5, 5), "minhop", &[]);

    let agent = Agent::start(&mut lab.command(BINARY), "--fabric --skip link-degraded");

    assert!(agent.metric(&["fabtop_findings", "credit-loop"]) > Some(0.0));
    assert_eq!(agent.metric(&["check_judged", "credit-loop"]), Some(1.0));
    assert_eq!(agent.metric(&["fabtop_findings", "link-degraded"]), None);
    assert_eq!(agent.metric(&["check_judged", "link-degraded"]), Some(0.0));
}

#[test]
fn local_devices_are_fresh_and_applications_are_bounded() {
    let folder = Folder::new();
    let counters = [
        ("counters/port_xmit_data", "1"),
        ("counters/symbol_error", "N/A (no PMA)"),
    ];
    folder.port("mlx5_0", 1, &counters);
    folder.compile("cc prefix/share/fabtop/solver.c $FLAGS");
    let flags = "--root . --interval 1h --max-app-series 2";
    let agent = Agent::start(&mut folder.command(BINARY), flags);

    folder.port("mlx5_0", 1, &[("counters/port_xmit_data", "1000")]);
    let mut solver = folder.command("./a.out");
    let _solver = Daemon::start(solver.stdin(Stdio::piped()).stdout(Stdio::null()));

    eventually("fresh values", || {
        agent.metric(&["transmit_bytes_total"]) == Some(4000.0)
            && agent.metric(&["app_series_dropped"]) == Some(1.0)
            && agent.metric(&["source_unread_values"]) == Some(1.0)
            && agent.metric(&["app_events_total"]) == Some(1000.0)
            && agent.metric(&["errors_total"]).is_none()
    });
}

#[test]
fn the_api_lists_every_problem_for_as_long_as_its_cause_lasts() {
    let folder = Folder::new();
    let counters = [("counters/port_xmit_data", "1")];
    folder.port("mlx5_0", 1, &counters);
    let agent = Agent::start(&mut folder.command(BINARY), "--root . --interval 100ms");
    assert_eq!(agent.problems(), [""; 0]);

    // A port without counters is a problem, and thirty are more than one minute's log takes.
    let devices: Vec<String> = (1..=30).map(|number| format!("mlx5_{number}")).collect();
    for device in &devices {
        folder.port(device, 1, &[]);
    }
    eventually("thirty problems", || agent.problems().len() == 30);
    eventually("word of the rest", || agent.times_said("more problem") > 0);

    for device in &devices {
        std::fs::remove_dir_all(folder.path("sys/class/infiniband").join(device)).unwrap();
    }
    eventually("their end", || agent.problems().is_empty());
}
