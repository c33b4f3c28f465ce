//! A real job's ranks on their way through the real Prometheus.

use super::{Agent, Database};
use crate::applications::{MPIRUN, mpi_program};
use crate::support::{BINARY, Folder, Run, list};
use fabtop_lab::{Daemon, eventually};
use serde_json::{Value, json};

/// Each counter of a process, with all that says what it is.
fn descriptions(counters: &Run) -> Vec<String> {
    let mut descriptions = Vec::new();

    for row in list(&counters.json()["counters"]) {
        let fields = ["process", "name", "unit", "gauge"].map(|field| &row[field]);
        descriptions.push(json!(fields).to_string());
    }

    descriptions.sort();
    descriptions
}

fn straggler(diagnosis: &Run) -> Option<Value> {
    if diagnosis.status != 1 {
        return None;
    }

    let mut warnings = diagnosis.warnings().into_iter();
    let found = warnings.find(|finding| finding["check"] == "slow-rank")?;
    Some(found["evidence"].clone())
}

#[test]
fn a_straggler_is_named_from_scraped_and_from_pushed_counters_after_its_job_has_ended() {
    let folder = mpi_program();
    folder.compile("mpicc -o solver $P/straggler.c");
    let other_folder = Folder::new();
    let scraping = Database::new(&folder);
    let receiving = Database::new(&other_folder);

    let _receiver = receiving.start_prometheus(&json!({}));
    let flags = format!(
        "--root . --interval 200ms --remote-write {}/api/v1/write --push-interval 500ms",
        receiving.url
    );
    let agent = Agent::start(&mut folder.command(BINARY), &flags);
    let _scraper = scraping.start_prometheus(&json!({"scrape_configs": [{
        "job_name": "fabtop",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [agent.address()]}],
    }]}));

    let launch =
        format!("exec {MPIRUN} env SLURM_JOB_ID=77 LD_PRELOAD=./libfabtop_mpi.so ./solver 3000 1");
    let job = Daemon::start(folder.command("sh").args(["-c", &launch]));
    let stored = |database: &Database, command: &str| {
        folder.fabtop(&format!("{command} --json --prometheus {}", database.url))
    };

    for database in [&scraping, &receiving] {
        eventually("the straggler", || {
            straggler(&stored(database, "diagnose")).is_some()
        });

        let live = descriptions(&folder.fabtop("counters --root . --json"));
        assert_eq!(descriptions(&stored(database, "counters")), live);
    }

    job.stop();

    for database in [&scraping, &receiving] {
        eventually("the job's end", || {
            database.count("fabtop_app_seconds_total") == Some(0)
        });

        let evidence = straggler(&stored(database, "diagnose")).unwrap();
        assert_eq!(evidence["rank"], 1);
        assert_eq!(evidence["job"], "77");

        let of_its_host = format!("diagnose --nodes {}", evidence["host"].as_str().unwrap());
        assert!(straggler(&stored(database, &of_its_host)).is_some());
        assert_eq!(straggler(&stored(database, "diagnose --nodes other")), None);
    }
}
