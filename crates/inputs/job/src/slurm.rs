//! Asking Slurm about a job.

use std::process::Command;

/// A job of which Slurm knows no hosts.
#[derive(Debug, thiserror::Error)]
#[error("neither squeue nor sacct gave the hosts of job {0}; name them with --nodes")]
pub struct UnknownJob(String);

/// The job's hostlist, from the queue if it is running and from the accounts if it has ended.
pub fn hosts_of_job(id: &str) -> Result<String, UnknownJob> {
    if let Some(hosts) = ask("squeue", id, &["--format=%N"]) {
        return Ok(hosts);
    }

    let arguments = ["--allocations", "--parsable2", "--format=NodeList"];
    ask("sacct", id, &arguments).ok_or_else(|| UnknownJob(id.into()))
}

fn ask(program: &str, id: &str, arguments: &[&str]) -> Option<String> {
    let answer = Command::new(program)
        .arg("--noheader")
        .arg(format!("--jobs={id}"))
        .args(arguments)
        .output();
    tracing::debug!(program, ?answer, "asked Slurm for a job's hosts");

    let output = answer.ok().filter(|output| output.status.success())?;
    hostlist_in(&String::from_utf8_lossy(&output.stdout))
}

/// A job that never ran has no hosts, which each program says in its own way.
fn hostlist_in(answer: &str) -> Option<String> {
    match answer.trim() {
        "" | "None assigned" => None,
        hosts => Some(hosts.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_never_ran_has_no_hosts() {
        assert_eq!(hostlist_in("gpu[1-4]\n").as_deref(), Some("gpu[1-4]"));
        assert_eq!(hostlist_in("None assigned\n"), None);
        assert_eq!(hostlist_in("\n"), None);
    }
}
