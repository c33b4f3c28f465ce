//! `--once` and `--dry-run` on a subnet that has no manager.

use crate::support::{Running, run};
use fabtop_lab::{Lab, net};

#[test]
fn a_dry_run_changes_nothing_and_says_what_a_real_one_does() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 3));

    let dry = run(&lab, "--dry-run");
    assert_eq!(dry.status, Some(0), "{}", dry.stderr);
    assert!(!lab.run("iblinkinfo").contains("Active"));
    assert!(!lab.path("state-first").exists());

    let real = run(&lab, "--once");
    assert_eq!(real.status, Some(0), "{}", real.stderr);
    assert!(!lab.run("iblinkinfo").contains("Initialize"));

    let changes = |text: &str| -> Vec<String> {
        let indented = text.lines().filter(|line| line.starts_with("  "));
        indented.map(str::to_owned).collect()
    };
    assert!(dry.stdout.contains("a first LID for 36 ports"));
    assert_eq!(changes(&dry.stdout), changes(&real.stdout));
}

#[test]
fn a_manager_that_stays_brings_the_subnet_up_and_ends_cleanly() {
    let lab = Lab::unmanaged(&net::fat_tree(4, 2));

    let manager = Running::master(&lab, "");

    assert!(lab.run("sminfo").contains("SMINFO_MASTER"));
    assert!(manager.log(&lab).contains("6 switches and 8 adapter ports"));
    assert!(manager.daemon.stop().success());
}
