use super::*;
use crate::testing::Tree;
use std::fs;

struct Reading {
    /// The raw value of each series.
    values: Vec<Option<u64>>,
    /// The message of each problem.
    messages: Vec<String>,
}

fn read(local: &mut Local) -> Reading {
    let mut frame = Frame::default();
    let mut problems = Vec::new();
    local.read(&mut frame, &mut problems);

    let slots = 0..frame.layout.series();
    let messages = problems.into_iter().map(|problem| problem.message);
    Reading {
        values: slots.map(|slot| frame.get(slot)).collect(),
        messages: messages.collect(),
    }
}

/// Asserts that two readings in a row report this problem alone, and the one after `mend` none.
#[track_caller]
fn assert_reported_until_mended(tree: &Tree, message: &str, mend: impl FnOnce()) {
    let mut local = Local::open(tree.selection());

    assert_eq!(read(&mut local).messages, [message]);
    assert_eq!(read(&mut local).messages, [message]);

    mend();
    assert_eq!(read(&mut local).messages, [""; 0]);
}

#[test]
fn an_empty_tree_has_nothing_to_read() {
    assert!(Local::open(Tree::new().selection()).is_empty());
}

#[test]
fn a_bad_counter_is_reported_for_as_long_as_it_is_bad() {
    let tree = Tree::new();
    tree.adapter("mlx5_0");
    tree.port_file("mlx5_0", "counters/symbol_error", "N/A");

    assert_reported_until_mended(&tree, "holds \"N/A\", which is no count", || {
        tree.adapter("mlx5_0");
    });
}

#[test]
fn an_odd_state_is_reported_for_as_long_as_it_is_odd() {
    let tree = Tree::new();
    tree.adapter("mlx5_0").port_file("mlx5_0", "state", "?");

    let message = "is missing or odd, so the port's state is unknown";
    assert_reported_until_mended(&tree, message, || {
        tree.adapter("mlx5_0");
    });
}

#[test]
fn a_port_without_counters_is_reported_until_it_has_some() {
    let tree = Tree::new();
    tree.port_file("mlx5_0", "state", "4: ACTIVE");
    fs::create_dir(tree.path("sys/class/infiniband/mlx5_0/ports/1/counters")).unwrap();

    assert_reported_until_mended(&tree, "has no counters", || {
        tree.adapter("mlx5_0");
    });
}

#[test]
fn a_device_without_ports_is_reported_until_it_has_some() {
    let tree = Tree::new();
    fs::create_dir_all(tree.path("sys/class/infiniband/mlx5_0/ports")).unwrap();

    assert_reported_until_mended(&tree, "has no ports that can be read", || {
        tree.adapter("mlx5_0");
    });
}

#[test]
fn a_stale_segment_is_reported_until_it_is_removed() {
    let tree = Tree::new();
    tree.segment(42, 0, 5);

    let message = "is stale: its process has ended; `fabtop counters --remove-stale` removes it";
    assert_reported_until_mended(&tree, message, || {
        fs::remove_file(tree.path("dev/shm/fabtop-42-1-0")).unwrap();
    });
}

#[test]
fn a_corrupt_segment_is_reported_until_it_is_whole() {
    let tree = Tree::new();
    tree.process(42).write("dev/shm/fabtop-42-1-0", "nonsense");

    let message = "is corrupt: it has no counter segment's header";
    assert_reported_until_mended(&tree, message, || {
        tree.segment(42, 0, 5);
    });
}

#[test]
fn a_failing_l3_counter_is_reported_once_in_each_reading() {
    let tree = Tree::new();
    tree.block("l3cache0").card_file("l3cache0/enable", "1");
    tree.card_file("l3cache0/event0", "0x4c: MEMORY_READS");
    tree.card_file("l3cache0/counter0", "?");

    assert_reported_until_mended(&tree, "holds \"?\", which is no count", || {
        tree.card_file("l3cache0/counter0", "0x1");
    });
}

#[test]
fn problems_that_the_caller_took_are_still_reported() {
    let tree = Tree::new();
    tree.port_file("efa_0", "state", "4: ACTIVE");
    let mut local = Local::open(tree.selection());

    assert_eq!(local.take_problems().len(), 1);
    assert_eq!(read(&mut local).messages, ["has no counters"]);
}

#[test]
fn everything_is_read_with_no_budget_at_all() {
    let tree = Tree::new();
    tree.adapter("mlx5_0").process(42).segment(42, 0, 5);
    tree.card_file("pcie0/IN_P_BYTE_CNT", "0x9");
    let mut local = Local::open_within(Budget::new(0), tree.selection());

    let reading = read(&mut local);

    assert_eq!(reading.values, [Some(7), Some(9), Some(5)]);
    assert_eq!(reading.messages, [""; 0]);
}

#[test]
fn a_new_scan_takes_over_the_descriptors_of_the_old_one() {
    let tree = Tree::new();
    tree.adapter("mlx5_0").process(42).segment(42, 0, 5);
    let budget = Budget::new(10);
    let mut local = Local::open_within(budget.clone(), tree.selection());
    read(&mut local);
    assert_eq!(budget.available(), 8);

    tree.adapter("mlx5_1").segment(42, 1, 5);
    local.conclude();
    read(&mut local);
    assert_eq!(budget.available(), 6);

    drop(local);
    assert_eq!(budget.available(), 10);
}

#[test]
fn the_segments_of_one_process_are_added_up() {
    let tree = Tree::new();
    tree.process(42).segment(42, 0, 5).segment(42, 1, 30);

    assert_eq!(read(&mut Local::open(tree.selection())).values, [Some(35)]);
}

#[test]
fn a_process_that_removes_its_closed_segment_is_no_problem() {
    let tree = Tree::new();
    tree.process(42).segment(42, 0, 5);
    let mut local = Local::open_within(Budget::new(0), tree.selection());

    fs::remove_file(tree.path("dev/shm/fabtop-42-1-0")).unwrap();
    let reading = read(&mut local);

    assert!(!reading.values.contains(&Some(5)));
    assert_eq!(reading.messages, [""; 0]);
}

#[test]
fn a_scan_that_finds_the_same_keeps_the_layout() {
    let tree = Tree::new();
    tree.adapter("mlx5_0");
    let mut local = Local::open(tree.selection());
    let before = local.layout.clone();

    tree.write("dev/shm/unrelated", "");
    local.conclude();
    read(&mut local);

    assert!(Arc::ptr_eq(&before, &local.layout));
}

fn keeper_of_job(tree: &Tree) -> Local {
    Local::open(Selection {
        keeper: Some("job".into()),
        ..tree.selection()
    })
}

fn scan_and_read(local: &mut Local) -> Vec<Option<u64>> {
    local.conclude();
    read(local).values
}

fn segments_left(tree: &Tree) -> usize {
    fs::read_dir(tree.path("dev/shm")).unwrap().count()
}

#[test]
fn a_keeper_removes_its_own_ended_segments_and_goes_on_showing_their_values() {
    let tree = Tree::new();
    tree.kept_segment(41, "job", 5);
    tree.kept_segment(42, "job", 6).process(42);
    tree.kept_segment(43, "another job", 7);
    let mut local = keeper_of_job(&tree);

    assert_eq!(scan_and_read(&mut local), [Some(5), Some(6)]);
    assert_eq!(segments_left(&tree), 2);
    assert_eq!(scan_and_read(&mut local), [Some(5), Some(6)]);
}

#[test]
fn a_keeper_leaves_out_the_running_processes_of_other_jobs() {
    let tree = Tree::new();
    let processes = [
        (1, "7", "job"),
        (2, "7", "another step"),
        (3, "8", "job"),
        (4, "", ""),
        (5, "8", ""),
        (6, "8", "another job"),
        (7, "", "another job"),
    ];
    for (pid, job, keeper) in processes {
        tree.segment_of_job(pid, job, keeper, pid.into());
        tree.process(pid);
    }

    let pids_read = |keeper: Option<&str>, job: Option<&str>| -> Vec<u64> {
        let mut local = Local::open(Selection {
            keeper: keeper.map(String::from),
            job: job.map(String::from),
            ..tree.selection()
        });
        scan_and_read(&mut local).into_iter().flatten().collect()
    };

    assert_eq!(pids_read(Some("job"), Some("7")), [1, 2, 3, 4]);
    assert_eq!(pids_read(Some("job"), None), [1, 3, 4, 5]);
    assert_eq!(pids_read(None, Some("7")), [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn a_process_that_runs_another_program_keeps_its_first_segment() {
    let tree = Tree::new();
    tree.kept_segment(42, "job", 6).process(42);
    tree.write("proc/42/maps", "");

    assert_eq!(scan_and_read(&mut keeper_of_job(&tree)), [Some(6)]);
    assert_eq!(segments_left(&tree), 1);
}

#[test]
fn a_stream_of_short_processes_does_not_make_readings_grow() {
    let tree = Tree::new();
    let mut local = keeper_of_job(&tree);
    let mut seen = std::collections::BTreeSet::new();

    for batch in 0..10 {
        for pid in batch * 100..(batch + 1) * 100 {
            tree.kept_segment(pid, "job", pid.into());
        }

        let values = scan_and_read(&mut local);
        assert!(values.len() <= 300, "{}", values.len());
        assert_eq!(segments_left(&tree), 0);
        seen.extend(values.into_iter().flatten());
    }

    assert_eq!(seen.len(), 1000);
}

#[test]
fn a_segment_that_its_process_has_only_just_created_is_no_problem() {
    let tree = Tree::new();
    tree.process(42).write("dev/shm/fabtop-42-1-0", "");
    let mut local = Local::open(tree.selection());
    assert_eq!(read(&mut local).messages, [""; 0]);

    tree.segment(42, 0, 5);
    assert_eq!(scan_and_read(&mut local), [Some(5)]);
}
