//! The RDMA lab does to its links what it is told to, and keeps its steps apart.

use fabtop_lab::RdmaLab;

const LOOK: &str = "cat /sys/class/infiniband/rxe1/ports/1/state; tc -n switch qdisc show";

#[test]
fn each_step_sees_the_links_as_they_were_set_before_it() {
    let mut lab = RdmaLab::new(2);
    lab.step(
        "failing",
        "echo said; echo complained >&2; echo kept >file; exit 3",
    );
    lab.limit_all_rates(2000)
        .delay(1, 20)
        .unplug(1)
        .step("shaped", LOOK);
    lab.mend(1).lose(0, 5).step("mended", LOOK);

    let run = lab.run();

    let failing = run.step("failing");
    assert_eq!(failing.stdout, "said\n");
    assert_eq!(failing.stderr, "complained\n");
    assert_eq!(failing.status, 3);
    assert!(run.folder().join("file").exists());

    let shaped = run.step("shaped").stdout;
    for words in ["DOWN", "rate 2Mbit", "delay 20ms"] {
        assert!(shaped.contains(words), "{shaped}");
    }

    let mended = run.step("mended").stdout;
    assert!(
        mended.contains("ACTIVE") && mended.contains("loss 5%"),
        "{mended}"
    );
    assert!(!mended.contains("delay"), "{mended}");
}
