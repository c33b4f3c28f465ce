//! `--baseline` with the recording of a good run.

use super::*;
use serde_json::json;

/// An even job on these hosts, which ran an hour earlier and for half as long.
fn record_good_run(folder: &Folder, name: &str, hosts: Range<u32>) {
    let good = RecordedJob {
        hosts,
        start: (START - 3600) * SECOND,
        seconds: 30,
        ..even_job()
    };
    good.record(&folder.path(name));
}

#[test]
fn a_good_run_on_other_hosts_shows_what_differs() {
    let folder = Folder::new();
    record_good_run(&folder, "good", 11..15);
    let bad = RecordedJob {
        slow_rank: Some(5),
        congested: 0..30,
        ..even_job()
    };
    bad.record(&folder.path("bad"));

    let document = folder.fabtop("diagnose bad --baseline good --json").json();

    let differences = list(&document["differences"]).iter();
    let places = differences.map(|it| json!([it["quantity"], it["hosts"], it["rails"]]));
    let expected = [
        json!(["stall", "gpu001", ["mlx5_0"]]),
        json!(["mpi-time", "gpu[001-004]", []]),
    ];
    assert_eq!(Vec::from_iter(places), expected);

    let printed = folder.fabtop("diagnose bad --baseline good");
    printed.says("What differs from the baseline:");
}

#[test]
fn a_like_run_differs_in_nothing_on_whatever_hosts() {
    let folder = Folder::new();
    even_job().record(&folder.path("run"));

    for (name, hosts) in [("same", 1..5), ("some", 3..7), ("other", 11..13)] {
        record_good_run(&folder, name, hosts);

        let result = folder.fabtop(&format!("diagnose run --baseline {name}"));

        result.says("Nothing that both runs counted differs");
        assert_eq!(result.status, 0, "{}", result.out);
    }
}

#[test]
fn a_good_run_that_knows_only_guids_takes_its_hosts_from_the_input() {
    let folder = with_topology();
    folder.write("good", table(START..START + 9, START..START));
    folder.write("bad", table(START + 9..START + 18, START + 9..START + 18));

    let line = "diagnose topology bad --nodes node[001-004] --baseline good --json";
    let document = folder.fabtop(line).json();

    let mut differences = list(&document["differences"]).iter();
    assert!(
        differences.any(|it| it["quantity"] == "stall"),
        "{document}"
    );
}

#[test]
fn a_baseline_that_is_newer_than_the_input_gives_no_all_clear() {
    let folder = with_topology();
    record_good_run(&folder, "earlier", 1..5);
    even_job().record(&folder.path("later"));
    folder.write("monday", table(START..START + 1, START..START + 9));
    folder.write("tuesday", table(START + 9..START + 10, START..START + 9));

    for swapped in [
        "earlier --baseline later",
        "topology monday --baseline tuesday",
    ] {
        let result = folder.fabtop(&format!("diagnose {swapped}"));
        result.refuses("swap the two");
    }

    let in_order = folder.fabtop("diagnose topology tuesday --baseline monday");
    assert_eq!(in_order.status, 0, "{}", in_order.out);
}

#[test]
fn undated_snapshots_are_swapped_only_if_their_counters_say_so() {
    let folder = Folder::new();
    let write = |name: &str, words: u64, date: &str| {
        let dump = format!(
            "# Port counters: Lid 4 port 1 (CapMask: 0x5A00)\n\
             SymbolErrorCounter:..............0\n\
             PortXmitData:....................{words}\n"
        );
        folder.write(name, dump);
        folder.tool(&format!("touch -d {date} {name}"));
    };
    write("before", 100, "2026-01-01");
    write("after", 200, "2026-01-02");
    write("copy-of-before", 100, "2026-01-03");

    let swapped = folder.fabtop("diagnose before --baseline after");
    let copied = folder.fabtop("diagnose after --baseline copy-of-before");

    swapped.refuses("swap the two");
    assert_eq!(copied.status, 0, "{}", copied.err);
}
