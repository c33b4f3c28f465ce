//! One run of ibdiagnet2, whose differences span much more than its pause.

use fabtop_checks::REGISTRY;
use fabtop_engine::{Engine, Options, Outlook};
use fabtop_formats::Files;
use fabtop_model::{Collector, Finding, Frame, Severity};

/// Two hosts send to a third over 4xHDR. In 3 s, that fills a third of its link, and each sender
/// waits for 3% of the time. In 1 s, the link would be full, and they would wait for 9%.
const DATABASE: &str = "\
START_NODES
NodeDesc,NumPorts,NodeType,NodeGUID
leaf,3,2,0xa0
sender1,1,1,0xb0
sender2,1,1,0xc0
receiver,1,1,0xd0
END_NODES
START_PORTS
NodeGuid,PortGuid,PortNum,LinkWidthActv,LinkSpeedActv,PortState
0xa0,0xa0,1,2,1024,4
0xa0,0xa0,2,2,1024,4
0xa0,0xa0,3,2,1024,4
0xb0,0xb1,1,2,1024,4
0xc0,0xc1,1,2,1024,4
0xd0,0xd1,1,2,1024,4
END_PORTS
START_LINKS
NodeGuid1,PortNum1,NodeGuid2,PortNum2
0xa0,1,0xb0,1
0xa0,2,0xc0,1
0xa0,3,0xd0,1
END_LINKS
START_PM_DELTA
NodeGUID,PortNumber,PortXmitDataExtended,PortXmitWaitExt
0xa0,1,0,0
0xa0,2,0,0
0xa0,3,6250000000,0
0xb0,1,3125000000,281250000
0xc0,1,3125000000,281250000
0xd0,1,0,0
END_PM_DELTA
";

/// The warnings about congestion, if the two readings and the pause of 1 s took this long.
fn warnings(stage_seconds: f64) -> Vec<Finding> {
    let text = format!(
        "{DATABASE}\
         START_STAGE_PERF_INFO\n\
         Name,Real,User,Sys\n\
         Port Counters,{stage_seconds},0.1,0.1\n\
         END_STAGE_PERF_INFO\n"
    );
    let content = fabtop_formats::parse("ibdiagnet2.db_csv", text.as_bytes()).unwrap();
    let mut files = Files::merge(vec![content.unwrap()], 0, &mut Vec::new());

    let options = Options {
        only: vec!["congestion-root"],
        ..Options::default()
    };
    let mut engine = Engine::new(REGISTRY, options, Outlook::WholeSpan);
    engine.set_topology(&files.topology());
    engine.push_window(&files.differences().unwrap());

    let mut findings = engine.report().findings;
    findings.retain(|finding| finding.severity > Severity::Info);
    findings
}

#[test]
fn a_span_of_three_seconds_makes_no_false_incast() {
    let two_sweeps_of_two_seconds = 5.0;

    assert_eq!(warnings(two_sweeps_of_two_seconds), []);
}

#[test]
fn the_same_counts_within_one_second_are_an_incast() {
    let findings = warnings(1.02);

    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].evidence["kind"], "incast");
}

/// A run at this hour, with totals. If it is not `busy`, nothing happened during its pause.
fn run_at(hour: u8, busy: bool) -> fabtop_formats::Content {
    let mut text = format!(
        "START_RUN_INFO\nDate\n\"2026-12-21 {hour:02}:00:00 UTC +0000\"\nEND_RUN_INFO\n{DATABASE}\
         START_PM_INFO\nNodeGUID,PortNumber,PortXmitDataExtended,PortXmitWaitExt\n\
         0xa0,3,{hour},0\n0xb0,1,{hour},0\n0xc0,1,{hour},0\nEND_PM_INFO\n"
    );
    if !busy {
        for count in ["6250000000", "3125000000", "281250000"] {
            text = text.replace(count, "0");
        }
    }

    let name = format!("{hour}/ibdiagnet2.db_csv");
    fabtop_formats::parse(&name, text.as_bytes())
        .unwrap()
        .unwrap()
}

#[test]
fn of_two_runs_each_keeps_the_congestion_that_it_saw() {
    for busy_hour in [None, Some(9), Some(10)] {
        let runs = [9, 10].map(|hour| run_at(hour, busy_hour == Some(hour)));
        let mut files = Files::merge(runs.into(), 0, &mut Vec::new());
        let mut engine = Engine::new(REGISTRY, Options::default(), Outlook::WholeSpan);

        engine.queue_differences(&mut files);
        let mut frame = Frame::default();
        while files.read(&mut frame, &mut Vec::new()) {
            engine.push(&frame);
        }
        engine.finish_differences();

        let report = engine.report();
        let is_root = |finding: &Finding| finding.check == "congestion-root";
        assert_eq!(report.coverage.readings, 2);
        assert_eq!(
            report.findings.iter().any(is_root),
            busy_hour.is_some(),
            "{busy_hour:?}"
        );
    }
}
