//! An input that is open, as commands read and name it.

use crate::output::{self, Document, Problems};
use crate::pacing::{self, Clock};
use anyhow::{Result, bail};
use fabtop_model::{Collector, Frame, PortId, Topology, hostlist};
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

pub struct Input {
    pub(super) source: Box<dyn Collector>,
    pub name: String,
    /// Readings are taken now, and so must be paced.
    pub live: bool,
    pub simulated: bool,
    pub hosts: Option<BTreeSet<String>>,
    pub problems: Problems,
}

impl Input {
    pub fn topology(&self) -> Arc<Topology> {
        self.source.topology()
    }

    pub fn read(&mut self, frame: &mut Frame) -> bool {
        let mut problems = Vec::new();
        let more = self.source.read(frame, &mut problems);
        self.problems.extend(problems);
        more
    }

    pub fn source(&mut self) -> &mut dyn Collector {
        &mut *self.source
    }

    /// Gives up the collector, for a thread of its own.
    pub fn into_source(self) -> Box<dyn Collector> {
        self.source
    }

    /// Gives `each` all stored readings, or live ones at this pace, until it returns false or the user interrupts.
    pub fn watch(
        &mut self,
        interval: Duration,
        duration: Option<Duration>,
        mut each: impl FnMut(&Frame, &Input) -> Result<bool>,
    ) -> Result<()> {
        pacing::catch_signals()?;
        let (mut clock, mut frame) = (Clock::new(interval, duration), Frame::default());
        while (if self.live {
            clock.tick()
        } else {
            !pacing::stopped()
        }) && self.read(&mut frame)
            && each(&frame, self)?
        {}
        Ok(())
    }

    /// Whether a port is one of the chosen hosts', or is cabled to one.
    pub fn concerns(&self, topology: &Topology, port: PortId) -> bool {
        let listed = |hosts: &BTreeSet<String>| {
            topology[port]
                .peer
                .into_iter()
                .chain([port])
                .any(|end| hostlist::has(hosts, &topology.node_of(end).host()))
        };
        self.hosts.as_ref().is_none_or(listed)
    }

    pub fn needs_routes(&self) -> Result<()> {
        if !self.topology().has_routes() {
            bail!(
                "{} has no forwarding tables; add the output of dump_fts or ibroute, or OpenSM's dumps",
                self.name
            );
        }
        Ok(())
    }

    pub fn title(&self) -> String {
        fabtop_model::text::printable(&format!(
            "{}{}",
            if self.simulated { "SIMULATED: " } else { "" },
            self.name
        ))
        .into_owned()
    }

    pub fn board(&self) -> fabtop_engine::RecentHistory {
        let mut board = fabtop_engine::RecentHistory::default();
        board.title = self.title();
        board
    }

    pub fn heading(&self, out: &mut dyn Write) -> std::io::Result<()> {
        writeln!(out, "Input: {}", self.title())
    }

    pub fn json(&self, body: impl serde::Serialize, out: &mut dyn Write) -> Result<()> {
        output::json(
            &Document {
                schema_version: output::SCHEMA_VERSION,
                simulated: self.simulated,
                input: &self.name,
                body,
                problems: &self.problems.list,
            },
            out,
        )
    }
}
