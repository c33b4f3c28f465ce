use super::inspector::MAX_SAMPLES;
use super::warning::trouble;
use crate::testing::load_one;
use fabtop_model::{NcclCompletion, NcclEvent, NcclLog, NcclTrouble};
use std::collections::BTreeSet;

const HEADING: &str = "gpu02:41:48 [1] transport/net_ib.cc:2200 NCCL WARN";
const TIMEOUT: &str = "NET/IB: Got completion from peer 192.0.2.5<42000> with status=12 opcode=0 \
                       len=0 vendor err 129 (Recv) hca mlx5_1";

const TOPOLOGY: &str = "switchguid=0x1\nSwitch 8 \"S-0000000000000001\" # \"leaf\" lid 1\n\
                        [1] \"H-0000000000000002\"[1](2) # \"gpu02 mlx5_1\" lid 2 4xNDR\n";

fn only_log(text: &str) -> NcclLog {
    let loaded = load_one(text);

    assert_eq!(loaded.problems, [""; 0]);
    assert_eq!(loaded.topology.nccl.logs.len(), 1);
    NcclLog::clone(&loaded.topology.nccl.logs[0])
}

fn timeout(adapter: Option<&str>, has_gids: bool) -> NcclTrouble {
    NcclTrouble::Completion(NcclCompletion {
        peer: Some("192.0.2.5".into()),
        status: 12,
        adapter: adapter.map(String::from),
        local_gid: has_gids.then(|| "10.1.0.2".into()),
        remote_gid: has_gids.then(|| "10.1.0.5".into()),
    })
}

#[test]
fn a_failed_completion_is_read_in_the_words_of_each_version() {
    let gids = "localGid ::ffff:10.1.0.2 remoteGids::ffff:10.1.0.5";
    let named = "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)";
    let old = "error 12, opcode 0, len 0, vendor err 129";
    let hca = Some("mlx5_1");

    for (rest, expected) in [
        (old.to_owned(), timeout(None, false)),
        (
            format!("{old} (Send) localGid ::ffff:10.1.0.2 remoteGid ::ffff:10.1.0.5"),
            timeout(None, true),
        ),
        (
            format!("status=12 opcode=0 len=0 vendor err 129 (Recv) {gids}"),
            timeout(None, true),
        ),
        (
            format!("{named} reqSize=0 vendor_err=129 req_type=Send {gids} hca mlx5_1"),
            timeout(hca, true),
        ),
        (
            format!("{named} vendor_err=129  hca mlx5_1"),
            timeout(hca, false),
        ),
    ] {
        let message = format!("NET/IB : Got completion from peer 192.0.2.5<42000> with {rest}");
        assert_eq!(trouble(&message), expected, "{message}");
    }
}

#[test]
fn an_event_is_read_in_the_words_of_each_version() {
    use NcclEvent::*;

    for (words, event) in [
        ("Got async event : port error", PortError),
        ("Got async error event: port active", PortActive),
        ("Got non-fatal async event: port error(10)", PortError),
        ("async fatal event: local catastrophic error", DeviceFatal),
        (
            "async fatal event on QP (0x55): local work queue catastrophic error",
            QueueError,
        ),
        ("Got async event : client reregistration", Harmless),
        ("GID table changed", Harmless),
    ] {
        let expected = NcclTrouble::Event {
            adapter: Some("mlx5_1".into()),
            port: Some(1),
            event,
        };
        assert_eq!(trouble(&format!("NET/IB : mlx5_1:1 {words}")), expected);
    }

    let unnamed = NcclTrouble::Event {
        adapter: None,
        port: None,
        event: PortError,
    };
    assert_eq!(trouble("NET/IB : Got async event : port error"), unnamed);
}

#[test]
fn whatever_a_launcher_puts_before_a_line_is_passed_over() {
    for prefix in [
        " 9: ",
        "[rank3]:",
        "[default3]:",
        "[1,9]<stdout>:",
        "gpu02: ",
        "[pod/job-1/main] 2026-12-21T09:00:00.123456789Z ",
        "[2026-12-21 09:00:00] ",
        "\x1b[36m(Worker pid=41)\x1b[0m ",
        "> ",
        " 40%|████      | 4/10 [00:04<00:06,  1.00it/s]",
    ] {
        let log = only_log(&format!("{prefix}step 1\n{prefix}{HEADING} {TIMEOUT}\n"));

        assert_eq!(log.warnings[0].host, "gpu02", "{prefix}");
        assert_eq!(log.warnings[0].what, timeout(Some("mlx5_1"), false));
        assert_eq!(
            log.warnings[0].first.time.is_some(),
            prefix.contains("2026")
        );
    }
}

#[test]
fn a_programs_output_is_not_taken_for_another_format() {
    let output = "time,node,port,loss\n01/02/2026,a,1,0.5\nlmc 3\n0x1234 \"x\"\n3: CA ready\n";

    let loaded = load_one(&format!("{output}{HEADING} {TIMEOUT}\n{output}"));

    assert_eq!(loaded.topology.nccl.logs[0].warnings.len(), 1);
    assert!(loaded.topology.manager_files.is_empty());
    assert!(loaded.topology.nodes().is_empty());
}

#[test]
fn a_topology_may_come_before_or_after_a_log() {
    let log = format!("{HEADING} {TIMEOUT}\n");

    for text in [format!("{TOPOLOGY}{log}"), format!("{log}{TOPOLOGY}")] {
        let loaded = load_one(&text);
        assert_eq!(loaded.links().len(), 1);
        assert_eq!(loaded.topology.nccl.logs[0].warnings.len(), 1);
    }
}

#[test]
fn a_warning_that_is_cut_anywhere_gives_no_wrong_value_and_is_not_lost() {
    for length in 0..TIMEOUT.len() {
        let torn = &TIMEOUT[..length];
        let log = only_log(&format!(
            "gpu03:7:7 [0] NCCL INFO Connected all rings\n\
             {HEADING} {torn}gpu03:7:9 [0] x.cc:1 NCCL WARN {TIMEOUT}\n"
        ));

        let first = &log.warnings[0].what;
        let is_kept = matches!(first, NcclTrouble::Other { is_of_network, .. } if *is_of_network);
        assert!(is_kept || *first == timeout(None, false), "{first:?}");
        assert_eq!(log.warnings[1].host, "gpu03");
    }
}

#[test]
fn lines_of_information_give_a_hosts_address_and_each_processs_adapter() {
    let log = only_log(
        "a:1:1 [0] NCCL INFO Bootstrap: Using ib0:fe80::5%ib0<0>\n\
         a:1:2 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_4:1/IB [RO]; OOB e:192.0.2.5<0>\n\
         a:1:2 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/1/GDRDMA\n\
         a:1:2 [0] NCCL INFO Channel 01/0 : 0[0] -> 9[1] [send] via NET/IB/0(1)/GDRDMA\n",
    );

    let host = &log.hosts["a"];
    assert!(host.addresses.iter().eq(["192.0.2.5", "fe80::5"]));
    assert!(host.adapters.iter().eq(["mlx5_0", "mlx5_4"]));
    assert!(host.used_adapters[&1].iter().eq(["mlx5_4"]));
}

#[test]
fn repetitions_take_no_room_and_a_new_run_is_a_new_log() {
    let run = format!("{HEADING} {TIMEOUT}\n").repeat(1000);

    let loaded = load_one(&format!("{run}NCCL version 2.21.5+cuda12.4\n{run}"));

    let logs = &loaded.topology.nccl.logs;
    assert_eq!(logs.len(), 2);
    assert_eq!(logs[1].warnings.len(), 1);
    assert_eq!(logs[1].warnings[0].times, 1000);
}

fn record(sequence: u32, source: &str) -> String {
    format!(
        r#"{{"header":{{"id":"0xab","rank":1,"n_ranks":2,"nnodes":2}},"metadata":{{"hostname":"gpu02.site","pid":41}},"coll_perf":{{"coll":"AllReduce","coll_sn":{sequence},"coll_exec_time_us":900,"coll_timing_source":"{source}","event_trace_ts":{{"kernel_events":[{{"channel_id":0}}]}}}}}}"#
    ) + "\n"
}

#[test]
fn a_long_log_of_inspector_keeps_what_a_shorter_one_keeps_too() {
    let kept = |sequences: std::ops::Range<u32>| -> BTreeSet<u32> {
        let text: String = sequences.map(|at| record(at, "kernel_gpu")).collect();
        let topology = load_one(&text).topology;

        let samples = &topology.nccl.timings[0][0].samples;
        samples.iter().map(|sample| sample.sequence).collect()
    };

    let long = kept(0..8000);
    let short = kept(5000..8000);

    assert!((MAX_SAMPLES / 4..=MAX_SAMPLES).contains(&long.len()));
    assert!(long.range(5000..).all(|sequence| short.contains(sequence)));
    assert!(long.first() < Some(&100) && long.last() > Some(&7900));
}

#[test]
fn a_last_line_that_is_cut_short_costs_only_itself() {
    let whole = record(1, "kernel_gpu") + &record(2, "collective_cpu");

    let loaded = load_one(&format!("{whole}{}", &whole[..70]));

    let timings = &loaded.topology.nccl.timings[0][0];
    assert_eq!(timings.host, "gpu02");
    assert_eq!(timings.samples.len(), 1);
    assert!(loaded.problems[0].starts_with("file:3"));
}
