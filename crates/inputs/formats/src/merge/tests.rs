use crate::testing::{A, B, load, load_one, perfquery};

#[test]
fn a_lid_means_the_subnet_in_the_same_folder() {
    let loaded = load(&[
        ("a/topology", &A.ibnetdiscover()),
        ("a/counters/leaf", &perfquery(1, 5)),
        ("b/topology", &B.ibnetdiscover()),
        ("b/leaf", &perfquery(1, 7)),
    ]);

    assert_eq!(loaded.problems, [""; 0]);
    assert_eq!(
        loaded.values(),
        [
            "leaf-a[3] SymbolErrorCounter=5.0",
            "leaf-b[3] SymbolErrorCounter=7.0"
        ]
    );
}

#[test]
fn a_lid_means_the_subnet_in_the_same_file() {
    let loaded = load(&[
        ("a", &(perfquery(1, 5) + &A.ibnetdiscover())),
        ("b", &B.ibnetdiscover()),
    ]);

    assert_eq!(loaded.values(), ["leaf-a[3] SymbolErrorCounter=5.0"]);
}

#[test]
fn a_lid_that_two_subnets_have_is_a_problem_and_attaches_to_neither() {
    let loaded = load(&[
        ("a", &A.ibnetdiscover()),
        ("b", &B.ibnetdiscover()),
        ("errors", &perfquery(1, 5)),
    ]);

    assert_eq!(loaded.values(), ["lid:1@errors[3] SymbolErrorCounter=5.0"]);
    assert_eq!(
        loaded.problems,
        [
            "errors:1: LID 1 is ambiguous, since it could be any of leaf-a, leaf-b; put each \
             subnet's files in a folder of their own. Its counters are kept apart"
        ]
    );
}

#[test]
fn a_lid_that_only_one_subnet_has_needs_no_folder() {
    let loaded = load(&[
        ("a", &A.ibnetdiscover()),
        ("b", &B.ibnetdiscover().replace("lid 1", "lid 9")),
        ("errors", &perfquery(9, 5)),
    ]);

    assert_eq!(loaded.values(), ["leaf-b[3] SymbolErrorCounter=5.0"]);
}

#[test]
fn a_lid_does_not_leave_the_subnet_that_it_came_with() {
    let loaded = load(&[
        ("a/topology", &A.ibnetdiscover()),
        ("a/errors", &perfquery(9, 5)),
        ("b/topology", &B.ibnetdiscover().replace("lid 1", "lid 9")),
    ]);

    assert_eq!(
        loaded.values(),
        ["lid:9@a/errors[3] SymbolErrorCounter=5.0"]
    );
    assert!(loaded.problems[0].contains("but is leaf-b in another"));
}

#[test]
fn a_lid_in_a_counter_table_is_placed_in_the_same_way() {
    let loaded = load(&[
        ("a/topology", &A.ibnetdiscover()),
        ("a/table", "node,port,PortXmitWait\nlid:1,3,40\n"),
        ("b/topology", &B.ibnetdiscover()),
    ]);

    assert_eq!(loaded.values(), ["leaf-a[3] PortXmitWait=40.0"]);
}

#[test]
fn a_lid_that_no_file_explains_names_its_own_node() {
    let loaded = load_one(&perfquery(9, 5));

    assert_eq!(loaded.values(), ["lid:9[3] SymbolErrorCounter=5.0"]);
}

#[test]
fn routes_go_by_guid_whatever_folder_they_are_in() {
    let loaded = load(&[
        ("a/topology", &A.ibnetdiscover()),
        ("a/routes", &B.ibroute()),
        ("b/topology", &B.ibnetdiscover()),
    ]);

    let mut nodes = loaded.topology.nodes().to_vec();
    nodes.retain(|node| node.lft.is_some());
    assert_eq!(nodes.len(), 1);
    assert_eq!(nodes[0].name(), "leaf-b");
}

#[test]
fn listings_of_links_with_the_same_lids_stay_apart() {
    let whole = A.iblinkinfo() + &B.iblinkinfo();
    let partial = A.iblinkinfo_of_switch() + &B.iblinkinfo_of_switch();

    for text in [whole, partial] {
        let loaded = load_one(&text);

        assert_eq!(loaded.problems, [""; 0]);
        assert_eq!(loaded.links(), ["host-a - leaf-a[3]", "host-b - leaf-b[3]"]);
    }
}

#[test]
fn a_far_end_is_not_taken_from_another_subnet() {
    let loaded = load(&[("a", &A.iblinkinfo_of_switch()), ("b", &B.ibnetdiscover())]);

    assert_eq!(loaded.problems, [""; 0]);
    assert_eq!(loaded.links(), ["host-a - leaf-a[3]", "host-b - leaf-b[3]"]);
}

#[test]
fn listings_with_the_same_names_too_need_a_prompt_between_them() {
    let first = A.iblinkinfo();
    let second = B.iblinkinfo().replace("-b", "-a");

    let joined = load_one(&format!("{first}{second}"));
    assert_eq!(joined.links(), [""; 0]);
    assert!(joined.problems[0].contains("LID 1 is ambiguous"));

    let logged = load_one(&format!("{first}$ iblinkinfo -C mlx5_1\n{second}"));
    assert_eq!(logged.links().len(), 2);
    assert_eq!(logged.problems, [""; 0]);
}

#[test]
fn each_subnet_keeps_the_differences_and_the_pause_of_its_latest_run() {
    let runs = [
        A.database("09:10:00", 2, 20),
        A.database("09:00:00", 1, 10),
        B.database("09:00:30", 5, 50),
    ];
    let in_folders = load(&[("1/db", &runs[0]), ("2/db", &runs[1]), ("3/db", &runs[2])]);
    let in_one_file = load_one(&runs.concat());

    for loaded in [in_folders, in_one_file] {
        let window = loaded.differences.unwrap();

        assert_eq!(window.deltas, [20, 50]);
        assert_eq!(window.seconds, [2.0, 5.0]);
        assert_eq!(window.duration(), 575.0);
    }
}

/// The seconds of the two ends of a 4xHDR link, after a run with a pause of one second.
///
/// Each end has sent what takes the link so many seconds. `stage` is a row of `STAGE_PERF_INFO`.
fn spans(stage: &str, seconds_of_sending: [f64; 2]) -> Vec<f64> {
    let words_per_second = 25e9 / 4.0;
    let [by_switch, by_host] = seconds_of_sending.map(|seconds| seconds * words_per_second);

    let database = A.fill(&format!(
        "START_PM_DELTA\n\
         NodeGUID,PortNumber,PortXmitDataExtended\n\
         0x<SWITCH>,3,{by_switch}\n\
         0x<HOST>,1,{by_host}\n\
         END_PM_DELTA\n\
         START_STAGE_PERF_INFO\n\
         Name,Real,User,Sys\n\
         Discovery,9.5,0.1,0.1\n\
         {stage},0.1,0.1\n\
         END_STAGE_PERF_INFO\n"
    ));

    let loaded = load(&[("topology", &A.ibnetdiscover()), ("db", &database)]);
    loaded.differences.unwrap().seconds
}

#[test]
fn differences_span_the_pause_and_one_of_the_two_sweeps() {
    assert_eq!(spans("Port Counters,5.0", [1.0, 0.0]), [3.0, 3.0]);
    assert_eq!(spans("\"Port Counters\",1.5", [1.0, 0.0]), [1.25, 1.25]);
}

#[test]
fn differences_span_at_least_what_the_busiest_link_needed() {
    assert_eq!(spans("Port Counters,5.0", [4.0, 1.0]), [4.0, 4.0]);
    assert_eq!(spans("Routing,5.0", [3.0, 1.0]), [3.0, 3.0]);
}

#[test]
fn a_count_that_no_span_allows_does_not_dilute_the_other_ports() {
    assert_eq!(spans("Port Counters,5.0", [900.0, 1.0]), [900.0, 3.0]);
}

#[test]
fn an_impossible_length_of_the_stage_is_ignored() {
    for real in ["0.5", "-3", "inf", "NaN", "N/A"] {
        let stage = format!("Port Counters,{real}");
        assert_eq!(spans(&stage, [0.5, 0.0]), [1.0, 1.0], "{real}");
    }
}

#[test]
fn a_pm_file_yields_only_to_the_database_of_its_own_ports() {
    let pm = "Port=3 GUID=0x<SWITCH>\nport_xmit_wait=0x7\n";

    let loaded = load(&[
        ("a.db_csv", &A.database("09:00:00", 1, 10)),
        ("a.pm", &A.fill(pm)),
        ("b.pm", &B.fill(pm)),
    ]);

    assert_eq!(loaded.frames.len(), 1);
    assert_eq!(loaded.frames[0].values, [10, 7]);
}

#[test]
fn the_path_levels_of_an_adapter_in_two_subnets_are_a_problem() {
    let second_port = B.fill(
        "Switch 8 \"S-<SWITCH>\"\n\
         [3] \"H-0002c90300000a10\"[2]\n\
         Ca 2 \"H-0002c90300000a10\"\n",
    );

    let loaded = load(&[
        ("a", &A.ibnetdiscover()),
        ("b", &second_port),
        ("levels", &A.fill("0x<HOST> 2 1\n")),
    ]);

    assert!(loaded.problems[0].starts_with("host-a: has ports in several subnets"));
}

#[test]
fn the_wide_form_of_a_counter_replaces_the_narrow() {
    let wide = "# Port extended counters: Lid 9 port 3\nSymbolErrorCounter:...70000\n";

    let loaded = load_one(&(perfquery(9, u16::MAX) + wide));

    assert_eq!(loaded.values(), ["lid:9[3] SymbolErrorCounter=70000.0"]);
}
