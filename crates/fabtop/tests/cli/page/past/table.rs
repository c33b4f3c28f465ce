//! Three days of one port's counters, with a gap of three hours and a burst of errors.

use super::{api, at, between, faults_shown, seconds_of, sum};
use crate::service::Agent;
use crate::support::{BINARY, Folder, list};
use serde_json::json;
use std::ops::Range;

const PORT: &str = "0x0002c90300434800:1";
const HOUR: i64 = 3600;
const END: i64 = 72 * HOUR;
const GAP: Range<i64> = 10 * HOUR + 1..13 * HOUR;
const BURST: i64 = 40 * HOUR;

/// A reading each minute. The port sends 4,000 bytes a second, and counts 5,000 errors at once.
fn folder() -> Folder {
    let mut table = String::from("timestamp,node_guid,port_num,PortXmitData,SymbolErrorCounter\n");

    for second in (0..=END).step_by(60).filter(|second| !GAP.contains(second)) {
        let errors = if second >= BURST { 5000 } else { 0 };
        let words = 1000 * second + 1;
        table += &format!("{},0x0002c90300434800,1,{words},{errors}\n", at(second));
    }

    let folder = Folder::new();
    folder.write("table.csv", table);
    folder
}

#[test]
fn three_days_keep_their_order_their_gap_and_every_error() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");

    let timeline = api(&agent, "timeline");
    let series = api(&agent, &format!("series?ports={PORT},nothing:1"));

    assert_eq!(seconds_of(&timeline["range"]), [0, END]);
    let steps: Vec<[i64; 2]> = list(&series["steps"]).iter().map(seconds_of).collect();
    let pauses = steps.windows(2).map(|pair| pair[0][1] + 1..pair[1][0]);
    assert_eq!(
        Vec::from_iter(pauses.filter(|pause| !pause.is_empty())),
        [GAP]
    );

    let port = &series["ports"][0];
    assert_eq!(sum(&port["errors"]), 5000);
    assert!(list(&port["sent"]).iter().all(|rate| rate == 4000.0));
    assert!(list(&port["stall"]).iter().all(|stall| stall.is_null()));
    assert!(series["ports"][1]["errors"][0].is_null());
    assert_eq!(list(&series["notes"]).len(), 1);

    // The released route takes the same id, encoded or not.
    let encoded = api(&agent, &format!("history/{}", PORT.replace(':', "%3A")));
    assert_eq!(encoded, api(&agent, &format!("history/{PORT}")));
}

#[test]
fn zooming_in_shows_each_reading() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");
    let when = between(BURST - 120, BURST + 60);

    let series = api(&agent, &format!("series?ports={PORT}&{when}"));
    let timeline = api(&agent, &format!("timeline?{when}"));

    assert_eq!(series["ports"][0]["errors"], json!([0, 5000, 0]));
    assert_eq!(seconds_of(&series["steps"][1]), [BURST - 60, BURST]);
    assert_eq!(timeline["steps"][1]["errors"], 5000);
    assert_eq!(seconds_of(&timeline["steps"][1]), [BURST - 60, BURST]);
}

#[test]
fn a_picked_span_takes_in_the_readings_just_outside_it() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");
    let judged = |from, to| api(&agent, &format!("overview?{}", between(from, to)));

    let nearly_all = judged(BURST - 299, BURST - 1);
    let a_little = judged(BURST - 250, BURST - 50);

    assert_eq!(seconds_of(&nearly_all["extent"]), [BURST - 300, BURST]);
    assert_eq!(nearly_all["verdict"], "faults");
    assert_eq!(seconds_of(&a_little["extent"]), [BURST - 240, BURST - 60]);
}

#[test]
fn a_time_without_readings_has_no_verdict_and_bad_requests_are_explained() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");

    for second in [-HOUR, 11 * HOUR, END + HOUR] {
        let overview = api(&agent, &format!("overview?to={}", at(second)));
        assert_eq!(overview["verdict"], "no-verdict", "{second}");
    }

    let moment = api(&agent, &format!("overview?to={}", at(BURST - 30)));
    assert_eq!(seconds_of(&moment["extent"]), [BURST - 60, BURST]);
    assert_eq!(moment["verdict"], "faults");
    assert!(faults_shown(&agent, &between(0, HOUR)).is_empty());

    let refusal = |request: String| agent.get(&format!("api/v1/{request}"));
    assert!(refusal(format!("timeline?{}", between(9, 1))).contains("swap them"));
    assert!(refusal(format!("series?ports={}", "a:1,".repeat(17))).contains("at most 16"));
}

#[test]
fn a_time_in_which_a_port_or_its_waits_went_unread_is_not_plainly_fine() {
    let topology = "Switch 2 \"S-0000000000001000\" # \"leaf\" base port 0 lid 1 lmc 0\n\
        [1] \"H-0000000000002000\"[1](2001) # \"gpu1 mlx5_0\" lid 2 4xHDR\n\n\
        Ca 1 \"H-0000000000002000\" # \"gpu1 mlx5_0\"\n\
        [1](2001) \"S-0000000000001000\"[1] # lid 2 lmc 0 \"leaf\" lid 1 4xHDR\n";

    let mut table = String::from("timestamp,node_guid,port_num,PortXmitData,SymbolErrorCounter\n");
    for second in 0..20 {
        table += &format!("{},0x0000000000001000,1,{second},0\n", at(second));
        if second < 10 {
            table += &format!("{},0x0000000000002000,1,{second},0\n", at(second));
        }
    }

    let folder = Folder::new();
    folder.write("fabric.txt", topology);
    folder.write("table.csv", table);
    let agent = Agent::start(&mut folder.command(BINARY), "fabric.txt table.csv");

    let early = api(&agent, &format!("overview?{}", between(2, 5)));
    let late = api(&agent, &format!("overview?{}", between(12, 15)));

    assert_eq!(early["reservation"], "congestion was not judged");
    assert_eq!(late["reservation"], "1 port went unread");
}

#[test]
fn the_description_has_the_refusals_of_each_route_that_takes_a_time() {
    let folder = folder();
    let agent = Agent::start(&mut folder.command(BINARY), "table.csv");

    let description = api(&agent, "openapi.json");
    let responses = |route: &str| &description["paths"][route]["get"]["responses"];

    assert!(responses("/api/v1/hosts")["400"].is_object());
    assert!(responses("/api/v1/overview")["503"].is_object());
    assert!(responses("/api/v1/status")["400"].is_null());
}
