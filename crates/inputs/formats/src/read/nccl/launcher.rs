//! What `srun` and `mpirun` say when a task ends before its time.
//!
//! ```text
//! srun: error: gpu05: task 33: Out Of Memory
//! srun: error: Node failure on gpu05
//! slurmstepd: error: *** STEP 7.0 ON gpu01 CANCELLED AT 2026-12-21T09:00:00 DUE TO TIME LIMIT ***
//! mpirun noticed that process rank 33 with PID 0 on node gpu05 exited on signal 9 (Killed).
//! ```

const QUOTED_CHARACTERS: usize = 60;

/// The end of a task.
pub struct Death {
    /// Its host. It is empty where the whole job was ended.
    pub host: String,
    /// The launcher's words.
    pub how: String,
}

/// The death that the line tells of, if any.
pub fn death(line: &str) -> Option<Death> {
    let (host, how) = of_srun(line)
        .or_else(|| of_slurmstepd(line))
        .or_else(|| of_mpirun(line))?;

    let short_name = host.split('.').next()?;
    Some(Death {
        host: short_name.chars().take(QUOTED_CHARACTERS).collect(),
        how: how.chars().take(QUOTED_CHARACTERS).collect(),
    })
}

fn of_srun(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once("srun: error: ")?;
    if let Some(host) = rest.strip_prefix("Node failure on ") {
        return Some((host, "Node failure"));
    }

    let (host, how) = rest.split_once(": ")?;
    (how.starts_with("task") && !host.contains(' ')).then_some((host, how))
}

fn of_slurmstepd(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once("error: *** ")?;
    let (_, rest) = rest.split_once(" CANCELLED AT ")?;

    let reason = rest.split_once("DUE TO ").map(|(_, reason)| reason);
    Some((
        "",
        reason.unwrap_or("CANCELLED").trim_end_matches([' ', '*']),
    ))
}

fn of_mpirun(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line.split_once(" noticed that process rank ")?;
    let (_, rest) = rest.split_once(" on node ")?;

    rest.trim_end_matches('.').split_once(' ')
}
