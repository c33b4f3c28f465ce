//! An input that is open, as commands read and name it.

use super::read_ahead::ReadAhead;
use super::recordings::Recordings;
use crate::output::{self, Document, Problems};
use crate::pacing::{self, Clock, Interrupted};
use anyhow::{Result, bail};
use fabtop_engine::RecentHistory;
use fabtop_job::HostNames;
use fabtop_model::text::printable;
use fabtop_model::{Collector, Finding, Frame, LinkLayer, PortId, Topology, hostlist};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

/// All the sources that the flags named, as one.
pub struct Input {
    pub(super) source: Box<dyn Collector>,
    /// What to call it.
    pub name: String,
    /// Readings are taken now, and so must be paced.
    pub live: bool,
    /// It is only other tools' files, which give one topology however many readings they have.
    pub has_one_topology: bool,
    /// `--since` and `--until` in words, if they bound stored readings.
    pub(super) bounds: Option<String>,
    /// Some of it came out of the simulator.
    pub simulated: bool,
    /// The hosts that `--nodes` or `--job` chose.
    pub hosts: Option<BTreeSet<String>>,
    /// The nodes of Slurm that the input knows by their hosts' names. It takes `--job` to ask.
    pub host_names: HostNames,
    /// When the newest of other tools' files was written, also if it lies in an archive.
    pub written: Option<fabtop_model::Nanos>,
    /// The findings that recordings held open at the one moment that was asked for.
    pub recorded_findings: Vec<Finding>,
    /// The recordings among its files.
    pub recordings: Recordings,
    /// What to say of the cabling plans among its files, unless `--expect` is given.
    pub unjudged_plans: Vec<fabtop_model::Problem>,
    /// What could not be read so far.
    pub problems: Problems,
    /// How many problems the latest reading had.
    pub latest_problems: usize,
}

impl Input {
    /// An input that has a topology, and no readings.
    pub fn of_topology(topology: Arc<Topology>, name: String, problems: Problems) -> Input {
        Input {
            simulated: topology.simulated,
            source: Box::new(topology),
            name,
            live: true,
            has_one_topology: false,
            bounds: None,
            hosts: None,
            host_names: HostNames::default(),
            written: None,
            recorded_findings: Vec::new(),
            recordings: Recordings::default(),
            unjudged_plans: Vec::new(),
            problems,
            latest_problems: 0,
        }
    }

    /// The topology as last seen.
    pub fn topology(&self) -> Arc<Topology> {
        self.source.topology()
    }

    /// Overwrites `frame` with the next reading, and returns false at the end.
    pub fn read(&mut self, frame: &mut Frame) -> bool {
        let mut problems = Vec::new();
        let was_read = self.source.read(frame, &mut problems);

        self.latest_problems = problems.len();
        self.problems.extend(problems);
        was_read
    }

    /// The collector behind it.
    pub fn source(&mut self) -> &mut dyn Collector {
        &mut *self.source
    }

    /// Has the recordings of several hosts read on another thread. Reading them is half the work.
    pub fn read_ahead(&mut self) {
        if self.live || self.recordings.hosts < 2 {
            return;
        }

        let placeholder = Box::new(Arc::<Topology>::default());
        let source = std::mem::replace(&mut self.source, placeholder);
        self.source = Box::new(ReadAhead::new(source));
    }

    /// Gives up the collector, for a thread of its own.
    pub fn into_source(self) -> Box<dyn Collector> {
        self.source
    }

    /// Gives `each` all stored readings, or live ones at this pace, until it returns false.
    ///
    /// A signal ends live input cleanly. For stored input it is an error, since a result from part
    /// of it would pass for one from the whole.
    pub fn watch(
        &mut self,
        interval: Duration,
        duration: Option<Duration>,
        each: impl FnMut(&Frame, &Input) -> Result<bool>,
    ) -> Result<()> {
        self.watch_by(&mut Clock::new(interval, duration), each)
    }

    /// Does the same as [`Input::watch`], by the caller's own clock.
    pub fn watch_by(
        &mut self,
        clock: &mut Clock,
        mut each: impl FnMut(&Frame, &Input) -> Result<bool>,
    ) -> Result<()> {
        pacing::catch_signals()?;
        tracing::info!(live = self.live, "reading begins");

        let mut frame = Frame::default();
        let mut is_first = true;
        loop {
            if self.live && !clock.tick() {
                return Ok(());
            }

            let was_read = self.read(&mut frame);
            if !self.live && pacing::stopped() {
                bail!(Interrupted);
            }

            if !was_read
                && is_first
                && let Some(bounds) = &self.bounds
            {
                bail!(
                    "{} has no reading {bounds}; widen --since and --until, which are UTC unless \
                     they have a zone",
                    self.name
                );
            }

            if !was_read || !each(&frame, self)? {
                return Ok(());
            }
            is_first = false;
        }
    }

    /// Whether a port is one of the chosen hosts', or is cabled to one.
    pub fn concerns(&self, topology: &Topology, port: PortId) -> bool {
        let Some(hosts) = &self.hosts else {
            return true;
        };

        let is_chosen = |end| hostlist::has(hosts, &topology.node_of(end).host());
        is_chosen(port) || topology[port].peer.is_some_and(is_chosen)
    }

    /// Refuses an input that has no forwarding tables.
    pub fn needs_routes(&self) -> Result<()> {
        let topology = self.topology();
        let mut ports = topology.ports().iter();
        let is_ethernet =
            ports.len() > 0 && ports.all(|port| port.link_layer == LinkLayer::Ethernet);

        if is_ethernet {
            bail!(
                "{} is Ethernet, whose switches choose paths by ECMP and have no forwarding tables \
                 that fabtop reads; `fabtop diagnose` judges its cabling and its congestion",
                self.name
            );
        }

        if !topology.has_routes() {
            bail!(
                "{} has no forwarding tables; add the output of dump_fts or ibroute, or OpenSM's \
                 dumps",
                self.name
            );
        }

        Ok(())
    }

    /// Its name for people, which says so if it is simulated.
    pub fn title(&self) -> String {
        let name = printable(&self.name);

        if self.simulated {
            format!("SIMULATED: {name}")
        } else {
            name.into_owned()
        }
    }

    /// An empty history under this input's title.
    pub fn board(&self) -> RecentHistory {
        RecentHistory {
            title: self.title(),
            ..RecentHistory::default()
        }
    }

    /// Writes the first line of a command's text.
    pub fn heading(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Input: {}", self.title())
    }

    /// Writes a command's JSON document, with this input's name and problems.
    pub fn json(&self, body: impl serde::Serialize, out: &mut dyn Write) -> Result<()> {
        let document = Document {
            schema_version: output::SCHEMA_VERSION,
            simulated: self.simulated,
            input: &self.name,
            body,
            problems: &self.problems.list,
        };

        output::json(&document, out)
    }
}
