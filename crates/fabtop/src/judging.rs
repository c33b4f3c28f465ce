//! The flags that tune the engine, for every command that runs it.

use crate::input::{self, Input};
use anyhow::{Context, Result, bail};
use fabtop_checks::REGISTRY;
use fabtop_engine::{Config, Engine, ExpectedPorts, Options, Outlook, UnknownCheck};
use fabtop_model::{Cable, Needs, time};
use std::path::PathBuf;

/// A tick is some nanoseconds, so anything this long is a number whose unit was left out.
const MAX_TICK_SECONDS: f64 = 1e-3;

/// Which checks run, and with what limits.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Checks")]
pub struct CheckArgs {
    /// The length of one tick of PortXmitWait, such as 4ns [default: estimated for each port]
    #[arg(long, value_name = "TIME", value_parser = tick)]
    pub tick: Option<f64>,
    /// Run only these checks
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = check_name)]
    pub only: Vec<&'static str>,
    /// Leave these checks out
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = check_name)]
    pub skip: Vec<&'static str>,
    /// A saved topology, or a cabling plan (CSV, xlsx, NDT or .topo), that the fabric should match
    #[arg(long, value_name = "FILE")]
    pub expect: Vec<PathBuf>,
    /// The active ports that this node must have, and their least Gb/s, as in 8 or 8@400
    #[arg(long, value_name = "COUNT[@GBPS]", value_delimiter = ',')]
    pub expect_ports: Vec<ExpectedPorts>,
    /// A TOML file of thresholds and of findings to silence
    #[arg(long, value_name = "FILE", env = "FABTOP_CONFIG")]
    pub config: Option<PathBuf>,
}

/// Reads the value of `--tick` as seconds.
pub fn tick(text: &str) -> Result<f64> {
    let seconds = time::parse_seconds(text)?;
    if seconds >= MAX_TICK_SECONDS {
        bail!("a tick is far below 1ms; give its unit, as in 4ns");
    }

    Ok(seconds)
}

fn check_name(text: &str) -> Result<&'static str, UnknownCheck> {
    fabtop_engine::check_name(text, &fabtop_engine::names(REGISTRY))
}

impl CheckArgs {
    /// What must be collected for the checks that are wanted.
    pub fn needs(&self) -> Needs {
        fabtop_engine::needs(REGISTRY, &self.selection())
    }

    /// An engine that runs the wanted checks on this input.
    pub fn engine(&self, input: &mut Input, outlook: Outlook) -> Result<Engine> {
        Ok(Engine::new(REGISTRY, self.options(input)?, outlook))
    }

    /// Reads the files that the flags name.
    pub fn options(&self, input: &mut Input) -> Result<Options> {
        Ok(Options {
            config: self.read_config()?,
            tick: self.tick,
            is_stored: !input.live,
            has_one_topology: input.has_one_topology,
            hosts: input.hosts.clone(),
            expected: self.read_plan(input)?,
            expected_ports: self.expected_ports(input)?,
            ..self.selection()
        })
    }

    fn selection(&self) -> Options {
        Options {
            only: self.only.clone(),
            skip: self.skip.clone(),
            ..Options::default()
        }
    }

    fn expected_ports(&self, input: &Input) -> Result<Vec<ExpectedPorts>> {
        if self.expect_ports.is_empty() {
            return Ok(Vec::new());
        }

        let topology = input.topology();
        let is_seen_from_host = |node| fabtop_checks::is_seen_from_host(&topology, node);
        if topology.local_hosts.is_empty() && !topology.nodes().iter().any(is_seen_from_host) {
            bail!(
                "--expect-ports needs a host's own list of adapters, and {} has none; add \
                 --local, or give the output of ibstat",
                input.name
            );
        }

        Ok(self.expect_ports.clone())
    }

    fn read_config(&self) -> Result<Config> {
        let Some(path) = &self.config else {
            return Ok(Config::default());
        };
        let file_name = || path.display().to_string();

        let text = input::read_text(path)?;
        let config: Config = toml::from_str(&text).with_context(file_name)?;

        let check_names = fabtop_engine::names(REGISTRY);
        config.validate(&check_names).with_context(file_name)?;
        Ok(config)
    }

    fn read_plan(&self, input: &mut Input) -> Result<Option<Vec<Cable>>> {
        let Some(first_path) = self.expect.first() else {
            input.problems.extend(input.unjudged_plans.drain(..));
            return Ok(None);
        };

        let plan = input::expected(&self.expect, &mut input.problems)?;
        let mut cables = plan.cables;
        for collector in &plan.sources {
            cables.extend(collector.topology().cables());
        }

        if cables.is_empty() {
            bail!(
                "{} lists no cable; give a topology, \
                 or a CSV with the columns from, from_port, to and to_port",
                first_path.display()
            );
        }

        let check = "topology-mismatch";
        if !self.skip.contains(&check) && (self.only.is_empty() || self.only.contains(&check)) {
            let name = first_path.display().to_string();
            let problems = fabtop_checks::plan_problems(&name, &input.topology(), &cables);
            input.problems.extend(problems);
        }

        Ok(Some(cables))
    }
}
