//! `--once` and `--dry-run`, which make one pass and say what came of it.

use super::Manager;
use super::roles::Post;
use super::sweeping::{Scope, sentences};
use crate::election;
use anyhow::{Result, bail, ensure};
use fabtop_model::text::count;
use fabtop_subnet::Changes;
use std::fmt;
use std::time::Instant;

/// Lost MADs leave work for another pass. What fails twice alike, or this often, is reported.
const MAX_PASSES: usize = 16;

/// What a single run did, or would do.
pub struct Outcome {
    is_dry_run: bool,
    extent: String,
    engine: Option<String>,
    /// The changes of each pass.
    passes: Vec<Changes>,
    seconds: f64,
    pub problems: Vec<String>,
}

impl Manager {
    /// Brings the subnet up, or in a dry run works out what that would change.
    pub fn run_once(&mut self) -> Result<Outcome> {
        let started = Instant::now();
        let mut passes = Vec::new();
        let mut earlier = Vec::new();

        let problems = loop {
            let swept = self.sweep(&Scope::Everything)?;
            if passes.is_empty() {
                self.claim_for_one_run()?;
            }

            let pass = self.program()?;
            ensure!(
                !self.client.is_stopped(),
                "interrupted; run it again to finish"
            );

            passes.push(pass.changes);
            let problems = [sentences(&swept.problems), pass.problems].concat();
            let is_settled = (problems.is_empty() || problems == earlier) && !self.needs_plan;
            if is_settled || passes.len() == MAX_PASSES || self.args.dry_run {
                break problems;
            }

            self.adapt_attempts(&problems, &earlier);
            earlier = problems;
        };

        self.show_subnet(problems.clone());
        let status = self.status.lock();

        Ok(Outcome {
            is_dry_run: self.args.dry_run,
            extent: status.extent(),
            engine: status.engine.clone(),
            passes,
            seconds: started.elapsed().as_secs_f64(),
            problems,
        })
    }

    fn claim_for_one_run(&mut self) -> Result<()> {
        let ports = election::manager_ports(&self.subnet).collect();
        let sm_key = self.config.options.sm_key;
        let rivals = election::survey(&self.subnet, &mut self.client, ports, sm_key);

        let is_active = |state| state != fabtop_model::Manager::NOT_ACTIVE;
        let active = rivals.iter().filter(|rival| is_active(rival.manager.state));

        // Whatever the priorities, a manager that is about to exit must not displace one that stays.
        if let Some(rival) = active.max_by_key(|rival| rival.manager.state) {
            let name = self.name_of(rival.manager.port_guid);
            let state = rival.manager.state_name();

            if !self.args.dry_run {
                bail!(
                    "nothing was changed, since the manager on {name} is {state}; \
                     stop it first, or leave out --once to stand by for it"
                );
            }
            tracing::warn!(
                "the manager on {name} is {state}; this is what a takeover would change"
            );
        }

        if !self.args.dry_run {
            self.raise_flag()?;
            self.take_post(Post::Master);
        }
        Ok(())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "The subnet has {}", self.extent)?;
        match &self.engine {
            Some(engine) => writeln!(f, ", and is routed by {engine}.")?,
            None => writeln!(f, ".")?,
        }

        let phrases: Vec<String> = self.passes.iter().flat_map(Changes::phrases).collect();
        let heading = match (self.is_dry_run, phrases.is_empty()) {
            (true, true) => "Nothing would change.",
            (true, false) => "This would be set:",
            (false, true) => "Nothing had to change.",
            (false, false) => "This was set:",
        };

        writeln!(f, "{heading}")?;
        for phrase in phrases {
            writeln!(f, "  {phrase}")?;
        }
        for moved in self.passes.iter().flat_map(|changes| &changes.moved_lids) {
            writeln!(f, "  {moved}")?;
        }
        for problem in &self.problems {
            writeln!(f, "Problem: {problem}")?;
        }

        match (self.is_dry_run, self.problems.len()) {
            (true, _) => Ok(()),
            (false, 0) => writeln!(f, "The subnet is up, after {:.2} s.", self.seconds),
            (false, problems) => {
                writeln!(
                    f,
                    "The subnet is up only in part, with {}.",
                    count(problems, "problem")
                )
            }
        }
    }
}
