//! The flags that tune a diagnosis, wherever one is made.

use crate::input::{self, Input};
use anyhow::{Context, Result, anyhow, bail};
use fabtop_checks::{Config, Options};
use fabtop_model::{Check, time};
use std::path::PathBuf;
use std::process::Command;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Checks")]
pub struct CheckArgs {
    /// The length of one tick of PortXmitWait, such as 4ns [default: estimated for each port]
    #[arg(long, value_name = "TIME", value_parser = tick)]
    pub tick: Option<f64>,
    /// Run only these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    pub only: Vec<Check>,
    /// Leave these checks out
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    pub skip: Vec<Check>,
    /// A saved topology, or a cabling plan in CSV, that the fabric should match
    #[arg(long, value_name = "FILE")]
    pub expect: Vec<PathBuf>,
    /// A TOML file of thresholds and of findings to silence
    #[arg(long, value_name = "FILE", env = "FABTOP_CONFIG")]
    pub config: Option<PathBuf>,
}

pub fn tick(text: &str) -> Result<f64, String> {
    Some(time::parse_seconds(text)?)
        .filter(|&seconds| seconds < 1e-3)
        .ok_or("a tick is far below 1ms; give its unit, as in 4ns".into())
}

impl CheckArgs {
    pub fn wants(&self, checks: &[Check]) -> bool {
        let options = Options {
            only: self.only.clone(),
            skip: self.skip.clone(),
            ..Options::default()
        };
        checks.iter().any(|&check| options.wants(check))
    }

    pub fn options(&self, input: &mut Input) -> Result<Options> {
        let config = self.config.as_ref().map_or(Ok(Config::default()), |path| {
            let config: Config = toml::from_str(&input::read_text(path)?)
                .with_context(|| path.display().to_string())?;
            config
                .validate()
                .map(|()| config)
                .map_err(|rule| anyhow!("{}: {rule}", path.display()))
        })?;
        let mut plan = input::stored(&self.expect, None, None, &mut input.problems)?;
        plan.cables.extend(
            plan.sources
                .iter()
                .flat_map(|source| source.topology().cables()),
        );
        if plan.cables.is_empty()
            && let Some(path) = self.expect.first()
        {
            bail!(
                "{} lists no cable; give a topology, or a CSV with the columns from, from_port, to and to_port",
                path.display()
            );
        }
        let expected = Some(plan.cables).filter(|cables| !cables.is_empty());
        Ok(Options {
            config,
            tick: self.tick,
            only: self.only.clone(),
            skip: self.skip.clone(),
            hosts: input.hosts.clone(),
            expected,
        })
    }
}

/// Asks Slurm: the queue for a running job, and the accounts for one that has ended.
pub fn hosts_of_job(id: &str) -> Result<String> {
    let job = format!("--jobs={id}");
    let ask = |program: &str, arguments: &[&str]| {
        let output = Command::new(program)
            .args(["--noheader", &job])
            .args(arguments)
            .output()
            .ok()
            .filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
            .filter(|hosts| !hosts.is_empty() && hosts != "None assigned")
    };
    let hosts = ask("squeue", &["--format=%N"]).or_else(|| {
        ask(
            "sacct",
            &["--allocations", "--parsable2", "--format=NodeList"],
        )
    });
    hosts.with_context(|| {
        format!("neither squeue nor sacct gave the hosts of job {id}; name them with --nodes")
    })
}
