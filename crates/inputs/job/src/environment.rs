//! What launchers and schedulers tell a rank through its environment.

use rustix::process::{getpgrp, getsid};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};

const JOB_IDS: [&str; 2] = ["SLURM_JOB_ID", "PJM_JOBID"];
const RANK_COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
const LOCAL_RANK_COUNTS: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

/// Together these tell one launch from every other.
const LAUNCH_IDS: [&str; 5] = [
    "PMIX_NAMESPACE",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "PJM_JOBID",
    "PMI_JOBID",
];

/// The launch of which this process is a rank. A process on its own is a launch of one.
#[derive(Clone, Debug)]
pub struct LaunchEnvironment {
    /// The scheduler's id of the job.
    pub job: Option<String>,
    /// A word that is the same for all ranks of the launch, and for no other.
    pub token: String,
    /// How many ranks the launch has.
    pub ranks: usize,
    /// How many of them run on this host, or 1 if the launcher does not say.
    pub local_ranks: usize,
    /// This is the task to which `srun --pty` gave the terminal. The others may well run something
    /// else or have ended, and nobody sees what they print.
    pub has_terminal: bool,
}

/// How a process stands to its controlling terminal.
#[derive(Clone, Copy, PartialEq)]
enum Terminal {
    None,
    /// It is in the process group for which the terminal was opened.
    FirstGroup,
    /// A shell gave it a group of its own, as it does for a command that was typed.
    ShellsJob,
}

impl Terminal {
    fn detect() -> Terminal {
        if File::open("/dev/tty").is_err() {
            Terminal::None
        } else if getsid(None) == Ok(getpgrp()) {
            Terminal::FirstGroup
        } else {
            Terminal::ShellsJob
        }
    }
}

impl LaunchEnvironment {
    /// Reads this process's environment.
    pub fn detect() -> LaunchEnvironment {
        LaunchEnvironment::from_variables(|name| std::env::var(name).ok(), Terminal::detect)
    }

    fn from_variables(
        variable: impl Fn(&str) -> Option<String>,
        terminal: impl Fn() -> Terminal,
    ) -> LaunchEnvironment {
        let first_set = |names: &[&str]| {
            let mut values = names.iter().filter_map(|name| variable(name));
            values.find(|value| !value.is_empty())
        };
        let count = |names: &[&str]| {
            let stated = first_set(names).and_then(|text| text.parse::<usize>().ok());
            stated.unwrap_or(1).max(1)
        };

        // A launch from the step's shell inherits its variables. The tasks of another `srun` have
        // no terminal, and `mpirun` adds variables of its own.
        let is_first_task_of_pty_step = variable("SLURM_PTY_PORT").is_some()
            && variable("SLURM_PROCID").as_deref() == Some("0")
            && first_set(&LOCAL_RANK_COUNTS).is_none();
        let has_terminal = is_first_task_of_pty_step && terminal() != Terminal::None;

        let ranks = if has_terminal && terminal() == Terminal::ShellsJob {
            1
        } else {
            count(&RANK_COUNTS)
        };

        let local_ranks = if first_set(&LOCAL_RANK_COUNTS).is_some() {
            count(&LOCAL_RANK_COUNTS)
        } else if has_terminal {
            1
        } else {
            slurms_local_tasks(&variable).unwrap_or(1)
        };

        let mut hasher = DefaultHasher::new();

        if ranks == 1 {
            std::process::id().hash(&mut hasher);
            fabtop_model::time::now().hash(&mut hasher);
        } else {
            LAUNCH_IDS.map(&variable).hash(&mut hasher);
        }

        LaunchEnvironment {
            job: first_set(&JOB_IDS),
            token: format!("{:016x}", hasher.finish()),
            ranks,
            local_ranks: local_ranks.clamp(1, ranks),
            has_terminal,
        }
    }
}

/// Finds this node in a list such as `4(x2),3`, in which two nodes have four tasks and one three.
fn slurms_local_tasks(variable: impl Fn(&str) -> Option<String>) -> Option<usize> {
    let mut nodes_before: usize = variable("SLURM_NODEID")?.parse().ok()?;

    for item in variable("SLURM_STEP_TASKS_PER_NODE")?.split(',') {
        let item = item.trim_end_matches(')');
        let (tasks, nodes) = item.split_once("(x").unwrap_or((item, "1"));

        match nodes_before.checked_sub(nodes.parse().ok()?) {
            Some(rest) => nodes_before = rest,
            None => return tasks.parse().ok(),
        }
    }

    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTY_STEP: [(&str, &str); 3] = [
        ("SLURM_PTY_PORT", "40000"),
        ("SLURM_PROCID", "0"),
        ("SLURM_STEP_NUM_TASKS", "4"),
    ];

    fn at(terminal: Terminal, variables: &[(&str, &str)]) -> LaunchEnvironment {
        let variable = |wanted: &str| {
            let (_, value) = variables.iter().find(|(name, _)| *name == wanted)?;
            Some(value.to_string())
        };

        LaunchEnvironment::from_variables(variable, || terminal)
    }

    fn environment(variables: &[(&str, &str)]) -> LaunchEnvironment {
        at(Terminal::None, variables)
    }

    #[test]
    fn a_command_that_is_typed_in_a_step_runs_alone() {
        let typed = at(Terminal::ShellsJob, &PTY_STEP);

        assert!(typed.has_terminal);
        assert_eq!(typed.ranks, 1);
        assert_eq!(at(Terminal::FirstGroup, &PTY_STEP).ranks, 4);
    }

    #[test]
    fn a_launch_from_a_steps_shell_is_a_launch() {
        let mpirun = [PTY_STEP.as_slice(), &[("MPI_LOCALNRANKS", "4")]].concat();

        for launch in [environment(&PTY_STEP), at(Terminal::ShellsJob, &mpirun)] {
            assert!(!launch.has_terminal);
            assert_eq!(launch.ranks, 4);
        }
    }

    #[test]
    fn slurm_says_how_many_tasks_each_node_has() {
        let local_ranks = |node| {
            let launch = environment(&[
                ("SLURM_STEP_NUM_TASKS", "11"),
                ("SLURM_STEP_TASKS_PER_NODE", "4(x2),3"),
                ("SLURM_NODEID", node),
            ]);
            launch.local_ranks
        };

        assert_eq!(["0", "1", "2", "3"].map(local_ranks), [4, 4, 3, 1]);
    }

    #[test]
    fn a_process_on_its_own_is_a_launch_of_one() {
        let alone = environment(&[("PMI_SIZE", "0"), ("MPI_LOCALNRANKS", "4")]);

        assert_eq!(alone.ranks, 1);
        assert_eq!(alone.local_ranks, 1);
        assert_eq!(alone.job, None);
    }

    #[test]
    fn an_empty_variable_counts_as_unset() {
        let launch = environment(&[("SLURM_JOB_ID", ""), ("PJM_JOBID", "4711")]);

        assert_eq!(launch.job.as_deref(), Some("4711"));
    }

    #[test]
    fn ranks_share_a_token_with_their_own_step_only() {
        let token = |step| environment(&[("PMI_SIZE", "2"), ("SLURM_STEP_ID", step)]).token;

        assert_eq!(token("0"), token("0"));
        assert_ne!(token("0"), token("1"));
    }
}
