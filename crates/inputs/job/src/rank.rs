//! Which rank of its launch this process is.

use fabtop_model::hostlist;

/// The variables in which one launcher states a rank's number and how many there are.
struct Launcher {
    number: &'static str,
    count: &'static str,
}

const SLURM_COUNT: &str = "SLURM_STEP_NUM_TASKS";

/// Slurm's come last. Under `mpirun` in a job, they are those of the launcher's own daemons.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        number: "OMPI_COMM_WORLD_RANK",
        count: "OMPI_COMM_WORLD_SIZE",
    },
    Launcher {
        number: "MV2_COMM_WORLD_RANK",
        count: "MV2_COMM_WORLD_SIZE",
    },
    Launcher {
        number: "PMI_RANK",
        count: "PMI_SIZE",
    },
    Launcher {
        number: "SLURM_PROCID",
        count: SLURM_COUNT,
    },
];

/// One process of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rank {
    /// Its number, from 0.
    pub number: u32,
    /// How many ranks the launch has.
    pub count: u32,
    /// The launch's hosts in order, if the launcher lists them.
    pub hosts: Vec<String>,
}

impl Rank {
    /// Reads this process's environment. It is `None` outside a launch.
    pub fn detect() -> Option<Rank> {
        Rank::from_variables(|name| std::env::var(name).ok())
    }

    /// The only rank of a launch of one.
    pub fn alone() -> Rank {
        Rank {
            number: 0,
            count: 1,
            hosts: Vec::new(),
        }
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Rank> {
        let whole_number = |name| variable(name)?.parse::<u32>().ok();
        let slurm_hosts = || hostlist::expand(&variable("SLURM_STEP_NODELIST")?).ok();

        LAUNCHERS.iter().find_map(|launcher| {
            let count = whole_number(launcher.count)?;
            let number = whole_number(launcher.number).or_else(|| whole_number("PMIX_RANK"))?;

            let is_slurms_step = whole_number(SLURM_COUNT) == Some(count)
                && whole_number("SLURM_PROCID") == Some(number);
            let hosts = slurm_hosts().filter(|_| is_slurms_step);

            (number < count).then(|| Rank {
                number,
                count,
                hosts: hosts.unwrap_or_default(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SRUN: &str = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST=gpu[1-2]";

    fn rank(variables: &str) -> Option<Rank> {
        Rank::from_variables(|wanted| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            let (_, value) = pairs.find(|(name, _)| *name == wanted)?;
            Some(value.into())
        })
    }

    #[test]
    fn srun_gives_the_number_and_the_hosts() {
        let rank = rank(SRUN).unwrap();

        assert_eq!((rank.number, rank.count), (1, 2));
        assert_eq!(rank.hosts, ["gpu1", "gpu2"]);
    }

    #[test]
    fn mpirun_counts_before_the_step_of_its_daemons() {
        let variables = format!("{SRUN} OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8");
        let rank = rank(&variables).unwrap();

        assert_eq!((rank.number, rank.count), (5, 8));
        assert!(rank.hosts.is_empty());
    }

    #[test]
    fn a_batch_script_or_an_impossible_number_is_no_launch() {
        assert_eq!(rank("SLURM_PROCID=0 SLURM_NTASKS=8"), None);
        assert_eq!(rank("PMI_RANK=2 PMI_SIZE=2"), None);
    }
}
