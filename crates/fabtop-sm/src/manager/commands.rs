//! What a running manager does for `drain`, `undrain`, `reroute` and SIGHUP.

use super::Manager;
use super::roles::Post;
use crate::args::Command;
use crate::config::Config;
use anyhow::{Result, bail, ensure};
use fabtop_model::text::count;
use fabtop_subnet::routes::Drained;
use std::collections::BTreeSet;

impl Manager {
    /// Carries a command out, and says what came of it.
    pub(super) fn carry_out(&mut self, command: &Command) -> Result<String> {
        ensure!(
            self.post == Post::Master,
            "this manager is not master; ask the one that is"
        );

        let engine_before = self.engine;
        let mut answer = self.dispatch(command)?;

        // Another engine may mean other SLs, which running jobs do not learn.
        if let (Some(before), Some(now)) = (engine_before, self.engine)
            && before != now
        {
            answer += &format!(
                " The routes are now by {}, and no longer by {}.",
                now.name(),
                before.name()
            );
        }
        Ok(answer)
    }

    fn dispatch(&mut self, command: &Command) -> Result<String> {
        match command {
            Command::Drain { name } => self.drain(name),
            Command::Undrain { name } => self.undrain(name),
            Command::Reroute => {
                self.discards_routes = true;
                let moved = self.reroute_with(self.state.drained.clone());
                self.discards_routes = false;

                Ok(format!(
                    "All routes were chosen afresh, which moved {}.",
                    moved?
                ))
            }
            Command::Status { .. } => Ok(self.status.lock().to_string()),
        }
    }

    fn drain(&mut self, name: &str) -> Result<String> {
        let item = Drained::named(&self.subnet, name)?;
        item.check(&self.subnet, &self.state.drained)?;

        let mut drained = self.state.drained.clone();
        drained.insert(item);
        let moved = self.reroute_with(drained)?;

        let name = item.name(&self.subnet);
        tracing::info!("drained {name}");
        Ok(format!("{name} is drained, which moved {moved}."))
    }

    fn undrain(&mut self, name: &str) -> Result<String> {
        let item = Drained::named(&self.subnet, name)?;
        let other_end = item.other_end(&self.subnet);
        let name = item.name(&self.subnet);

        let mut drained = self.state.drained.clone();
        drained.retain(|&other| other != item && Some(other) != other_end);
        ensure!(
            drained != self.state.drained,
            "{name} is not drained; `status` lists what is"
        );

        let moved = self.reroute_with(drained)?;
        tracing::info!("took {name} back");
        Ok(format!("{name} is in use again, which moved {moved}."))
    }

    /// Plans and sends the routes, and returns the number that moved, in words.
    fn reroute_with(&mut self, drained: BTreeSet<Drained>) -> Result<String> {
        ensure!(
            !self.needs_plan,
            "the subnet has no routes that could be moved; `status` says why"
        );

        // A request that is refused leaves no trace.
        self.plan_routes(&drained)?;
        if let Err(error) = self.state.set_drained(drained) {
            self.needs_plan = true;
            self.needs_sweep = true;
            return Err(error);
        }

        // If not all is sent, the pass has to be made again.
        self.needs_sweep = true;
        let pass = self.program()?;
        self.needs_sweep = self.needs_plan || !pass.problems.is_empty();

        if let Some(problem) = pass.problems.first() {
            bail!("not all routes have moved yet, since {problem}; the manager tries again");
        }
        Ok(count(pass.changes.moved_routes, "route"))
    }

    /// Reads the site's files again, and keeps the old settings if they have a mistake.
    pub(super) fn reload(&mut self) {
        let config = Config::load(&self.args).and_then(|config| {
            if let (Some(path), None) = (&self.config.partition_file, &config.partition_file) {
                bail!(
                    "{} has gone, and only a restart opens its partitions",
                    path.display()
                );
            }
            Ok(config)
        });

        match config {
            Ok(config) => {
                tracing::info!("the configuration was read again");
                self.config = config;
            }
            Err(error) => tracing::error!("the configuration stays as it was: {error:#}"),
        }

        self.subnet.forget_tables();
        self.needs_plan = true;
        self.show_identity();
    }
}
