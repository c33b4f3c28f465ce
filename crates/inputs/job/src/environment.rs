//! What launchers and schedulers tell a rank through its environment.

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
}

impl LaunchEnvironment {
    /// Reads this process's environment.
    pub fn detect() -> LaunchEnvironment {
        LaunchEnvironment::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> LaunchEnvironment {
        let first_set = |names: &[&str]| {
            let mut values = names.iter().filter_map(|name| variable(name));
            values.find(|value| !value.is_empty())
        };
        let count = |names: &[&str]| {
            let stated = first_set(names).and_then(|text| text.parse::<usize>().ok());
            stated.unwrap_or(1).max(1)
        };

        let ranks = count(&RANK_COUNTS);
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
            local_ranks: count(&LOCAL_RANK_COUNTS).min(ranks),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(variables: &[(&str, &str)]) -> LaunchEnvironment {
        LaunchEnvironment::from_variables(|wanted| {
            let (_, value) = variables.iter().find(|(name, _)| *name == wanted)?;
            Some(value.to_string())
        })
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
