//! The ranks of jobs.

use super::HOSTILE_NAME;
use super::things::{serve, single_file};
use crate::browser::Browser;
use crate::recorded_ranks::record_ranks;
use crate::support::*;

#[test]
fn a_straggler_among_1024_ranks_is_marked_charted_and_linked_without_any_port() {
    let folder = Folder::new();
    record_ranks(&folder, "run", HOSTILE_NAME, 0..4);
    record_ranks(&folder, "run", "n2", 4..1024);
    let agent = serve(&folder, "run");
    let browser = Browser::start();
    let straggler = format!("rank 2 on {HOSTILE_NAME}");

    for url in [agent.url.clone(), single_file(&folder, "run")] {
        browser.open(&url);
        browser.wait_for_text(".extent", "1,024 processes");

        browser.click("nav a[href='#/ranks']");
        browser.wait_for_text(".job-list", "Job 77: 1,024 processes on 2 hosts");
        browser.click("[data-column=mpi_share] button");
        browser.wait_for_text("#table-ranks tbody tr:first-child", "straggler10%4 s40 MB");

        browser.click("a.straggler");
        browser.wait_for_text(".finding-rank h2", &straggler);
        browser.wait_for_text(".finding-rank [data-title='In MPI']", "peak 80%");

        browser.click(".finding-rank h2 a");
        browser.wait_for_text(".thing-heading h1", &straggler);
        browser.wait_for_text("[data-title='mpi.allreduce.bytes']", "peak 1 MB/s");

        browser.click(".thing-facts a[href^='#/host']");
        browser.wait_for_text("#table-ranks .table-count", "4 processes");
    }
}

#[test]
fn input_without_processes_offers_no_ranks() {
    let folder = Folder::new();
    let browser = Browser::start();

    browser.open(&single_file(&folder, "--sim healthy"));
    browser.wait_for(".badge.simulated");

    assert!(browser.texts("nav a").contains(&"Hosts".into()));
    assert!(!browser.texts("nav a").contains(&"Ranks".into()));
}
