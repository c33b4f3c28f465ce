//! Real traffic over Soft-RoCE, beside perftest. It is one test, since a boot is costly.

mod guest;

use fabtop_lab::{RdmaLab, RdmaRun};
use guest::{Order, Report, TRIES};

/// The test starts itself in the guest, with an order in this variable.
const ORDER: &str = "FABTOP_TEST_ORDER";

const OPERATIONS: [&str; 3] = ["write", "read", "send"];
const KILOBITS: u32 = 4000;
const SIZE: u32 = 65_536;
const MEBIBYTE: u32 = 1 << 20;

/// The shaped rate in bytes a second.
const RATE: f64 = KILOBITS as f64 * 1000.0 / 8.0;

/// Headers leave 98% of the rate. A run that gets less than this lost time to the emulator's stalls.
const FLOOR: f64 = 0.93 * RATE;

/// DSCP 26, and capable of ECN.
const TRAFFIC_CLASS: u8 = 106;

#[test]
fn measurements_agree_with_perftest_and_faults_are_told_apart() {
    if let Ok(order) = std::env::var(ORDER) {
        let report = guest::obey(&serde_json::from_str(&order).unwrap());
        return println!("\nREPORT {}", serde_json::to_string(&report).unwrap());
    }

    let mut lab = RdmaLab::new(2);
    queue_healthy_paths(&mut lab);
    queue_shaped_paths(&mut lab);
    queue_faults(&mut lab);

    let run = lab.run();
    check_healthy_paths(&run);
    check_shaped_paths(&run);
    check_faults(&run);
}

fn queue_healthy_paths(lab: &mut RdmaLab) {
    for operation in OPERATIONS {
        let sweep = Order {
            sizes: vec![1, 5000],
            both_ways: true,
            ..order(operation, 100)
        };
        queue(lab, &format!("sweep-{operation}"), "", &sweep);
    }

    lab.set_up(
        "timeout 200 tcpdump -Z root -nv -c 40 -i eth0 udp port 4791 >packets 2>capture &
        until grep -qs listening capture; do sleep 0.2; done",
    );
    let marked = Order {
        traffic_class: TRAFFIC_CLASS,
        ..order("write", 50)
    };
    queue(lab, "marked", "", &marked);
    lab.set_up("wait");

    let small = |milliseconds| Order {
        sizes: vec![64],
        ..order("send", milliseconds)
    };
    queue(lab, "short", "", &small(50));
    queue(lab, "long", "", &small(1500));
    queue(
        lab,
        "late",
        "taskset -c 0",
        &Order {
            late_by: 2000,
            ..order("write", 100)
        },
    );
}

fn check_healthy_paths(run: &RdmaRun) {
    for operation in OPERATIONS {
        measured(run, &format!("sweep-{operation}"), 4);
    }
    measured(run, "late", 2);

    measured(run, "marked", 2);
    let packets = std::fs::read_to_string(run.folder().join("packets")).unwrap();
    let mark = format!("(tos {TRAFFIC_CLASS:#x},");
    assert_eq!(packets.matches(&mark).count(), 40, "{packets}");

    let short = measured(run, "short", 2);
    let long = measured(run, "long", 2);
    assert!(long.ends[0][0].messages > short.ends[0][0].messages);
    assert_eq!(long.allocations, short.allocations);
}

fn queue_shaped_paths(lab: &mut RdmaLab) {
    lab.limit_all_rates(KILOBITS);
    for operation in OPERATIONS {
        let command = format!("ib_{operation}_bw -s {SIZE} -n 40 -t 4 -u 20 -N");
        lab.step(
            &format!("perftest-{operation}"),
            &perftest_undisturbed(&command),
        );

        let shaped = Order {
            floors: vec![FLOOR; 2],
            ..order(operation, 2000)
        };
        queue(lab, operation, "", &shaped);
    }

    // One message of this size would take longer than the deadline.
    lab.limit_rate(1, KILOBITS / 4);
    queue(
        lab,
        "quarter",
        "",
        &Order {
            sizes: vec![MEBIBYTE],
            floors: vec![FLOOR / 4.0, FLOOR],
            ..order("write", 2000)
        },
    );

    lab.mend(0).delay(1, 200);
    lab.step("perftest-delay", &perftest("ib_send_lat -s 8 -n 15 -u 20"));
    queue(
        lab,
        "delay",
        "",
        &Order {
            sizes: vec![8],
            ..order("send", 100)
        },
    );
    lab.mend(1);
}

fn check_shaped_paths(run: &RdmaRun) {
    for operation in OPERATIONS {
        let theirs = perftest_column(run, operation, SIZE, 3) * f64::from(MEBIBYTE);
        for row in &measured(run, operation, 2).ends[0] {
            assert_close(operation, row.bandwidth.unwrap(), theirs);
        }
    }

    let rate = perftest_column(run, "write", SIZE, 3) * f64::from(MEBIBYTE);
    let quarter = measured(run, "quarter", 2);
    assert_close(
        "to the slow end",
        quarter.ends[0][0].bandwidth.unwrap(),
        rate / 4.0,
    );
    assert_close(
        "from the slow end",
        quarter.ends[0][1].bandwidth.unwrap(),
        rate,
    );

    let theirs = perftest_column(run, "delay", 8, 4) / 1e6;
    for row in &measured(run, "delay", 2).ends[0] {
        assert_close("latency", row.median.unwrap(), theirs);
    }
}

fn queue_faults(lab: &mut RdmaLab) {
    for operation in OPERATIONS {
        queue(
            lab,
            &format!("corrupt-{operation}"),
            "",
            &Order {
                expects_other_data: true,
                ..order(operation, 50)
            },
        );
    }
    queue(
        lab,
        "stopped",
        "",
        &Order {
            stops: true,
            ..order("write", 600_000)
        },
    );

    let user = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    let large = Order {
        sizes: vec![MEBIBYTE],
        ..order("write", 50)
    };
    queue(
        lab,
        "no-memory",
        &format!("prlimit --memlock=0 {user}"),
        &large,
    );
    queue(
        lab,
        "little-memory",
        &format!("prlimit --memlock=65536 {user}"),
        &large,
    );
    queue(
        lab,
        "soft-limit",
        &format!("prlimit --memlock=0:unlimited {user}"),
        &order("write", 50),
    );

    let cut = "tc -n switch qdisc replace dev swp0 root netem loss 100%";
    queue(
        lab,
        "dies",
        "",
        &Order {
            meanwhile: Some(cut.into()),
            ..order("write", 600_000)
        },
    );
    lab.set_up("ip neighbour flush all");
    queue(lab, "dead", "", &order("write", 100));

    lab.unplug(0).unplug(1);
    queue(lab, "down", "", &order("write", 100));
    lab.set_up("rdma link delete rxe0; rdma link delete rxe1");
    queue(lab, "no-device", "", &order("write", 100));
}

fn check_faults(run: &RdmaRun) {
    let failures = |name: &str| -> Vec<String> {
        let rows = report(run, name).ends.into_iter().flatten();
        rows.map(|row| row.failure.unwrap_or_default()).collect()
    };

    for operation in OPERATIONS {
        assert_eq!(
            failures(&format!("corrupt-{operation}")),
            ["corrupt", "", "corrupt", ""]
        );
    }
    assert!(failures("stopped").is_empty());
    assert_eq!(failures("dies"), ["unreachable"; 4]);
    assert_eq!(failures("dead"), ["unreachable"; 4]);
    measured(run, "soft-limit", 2);

    for (name, remedy) in [
        ("no-memory", "ulimit -l"),
        ("little-memory", "ulimit -l"),
        ("down", "rxe1 port 1: its link is down; check the cable"),
        ("no-device", "load the adapter's driver"),
    ] {
        let line = report(run, name).error.unwrap();
        assert!(line.contains(remedy) && !line.contains('\n'), "{line}");
        assert_eq!(run.step(name).stderr, "");
    }
}

fn order(operation: &str, milliseconds: u64) -> Order {
    Order {
        operation: operation.to_owned(),
        sizes: vec![SIZE],
        milliseconds,
        ..Order::default()
    }
}

/// The guest gets a copy of this program, which any user may run.
fn queue(lab: &mut RdmaLab, name: &str, wrapper: &str, order: &Order) {
    let program = std::env::current_exe().unwrap();
    let order = serde_json::to_string(order).unwrap();

    lab.set_up(&format!(
        "[ -e /dev/shm/test ] || install '{}' /dev/shm/test",
        program.display()
    ));
    lab.step(
        name,
        &format!("cd /; {ORDER}='{order}' {wrapper} /dev/shm/test --nocapture"),
    );
}

fn perftest(command: &str) -> String {
    format!(
        "{command} -F -x 1 -d rxe1 >/dev/null &
        await_port 18515
        {command} -F -x 1 -d rxe0 127.0.0.1
        wait"
    )
}

/// perftest gets as many tries as the probe does.
fn perftest_undisturbed(command: &str) -> String {
    let floor = FLOOR / f64::from(MEBIBYTE);

    format!(
        "for try in $(seq {TRIES}); do
            {{ {}; }} >try
            cat try
            awk '$1 == {SIZE} && $4 >= {floor} {{ ok = 1 }} END {{ exit !ok }}' try && break
        done",
        perftest(command)
    )
}

/// The greatest figure in a column, over all tries.
fn perftest_column(run: &RdmaRun, name: &str, size: u32, column: usize) -> f64 {
    let step = run.step(&format!("perftest-{name}"));
    let rows = step
        .stdout
        .lines()
        .filter(|line| line.trim().starts_with(&format!("{size} ")));
    let figures = rows.map(|row| row.split_whitespace().nth(column).unwrap().parse().unwrap());

    let greatest = figures.reduce(f64::max);
    greatest.unwrap_or_else(|| panic!("{step:?}"))
}

/// What a step reported. Whatever happened, it must have freed everything.
fn report(run: &RdmaRun, name: &str) -> Report {
    let step = run.step(name);
    let line = step
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("REPORT "));
    let line = line.unwrap_or_else(|| panic!("{name}: {step:?}"));
    println!("{name}: {line}");

    let report: Report = serde_json::from_str(line).unwrap();
    assert_eq!(report.left_over, "", "{name}");
    report
}

/// The report of a step that must have measured everything, with the same figures at both ends.
fn measured(run: &RdmaRun, name: &str, rows: usize) -> Report {
    let report = report(run, name);
    assert_eq!(report.error, None);
    assert_eq!([report.ends[0].len(), report.ends[1].len()], [rows; 2]);

    for (near, far) in report.ends[0].iter().zip(&report.ends[1]) {
        assert_eq!([&near.failure, &far.failure], [&None; 2], "{name}");
        assert!(near.bandwidth.unwrap() > 0.0 && near.median.unwrap() > 0.0);
        assert_ne!(near.is_outgoing, far.is_outgoing);
        assert_eq!([near.bandwidth, near.median], [far.bandwidth, far.median]);
    }
    report
}

fn assert_close(what: &str, ours: f64, theirs: f64) {
    println!("{what}: {ours} against {theirs}");
    assert!(
        (ours / theirs - 1.0).abs() <= 0.1,
        "{what}: {ours} against {theirs}"
    );
}
