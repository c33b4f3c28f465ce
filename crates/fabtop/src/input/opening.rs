//! Opening what the input flags name, and merging it into one collector.

use super::adjusted::Adjustments;
use super::args::InputArgs;
use super::files::{self, Stored};
use super::opened::Input;
use super::options::OpenOptions;
use super::recorded::{Moment, port_filter};
use super::recordings::Recordings;
use super::{local, prometheus, simulator};
use crate::output::Problems;
use crate::pacing;
use anyhow::{Result, anyhow, bail};
use fabtop_devices::Selection;
use fabtop_engine::{Combiner, MergedCollector};
use fabtop_infiniband::{DiscoveryOptions, Fabric};
use fabtop_model::text::listed;
use fabtop_model::{Collector, Finding, Guid, Nanos, Topology, fabric, time};
use fabtop_prometheus::{ReadBackError, read_back, read_mapped};
use fabtop_store::{PortFilter, Query, is_recording};
use std::collections::BTreeSet;

pub(super) const DEFAULT_SKEW: Nanos = time::SECOND / 10;
const DEFAULT_PROMETHEUS_SPAN: Nanos = 300 * time::SECOND;
const MAX_NAMED_FILES: usize = 3;

/// The collectors that have been opened so far.
#[derive(Default)]
struct Sources {
    /// Those that take their readings now.
    live: Vec<Box<dyn Collector>>,
    /// Those whose readings and topologies have their own times.
    recorded: Vec<Box<dyn Collector>>,
    /// Other tools' files, which are one collector.
    files: Option<Box<dyn Collector>>,
    /// What to call each input.
    names: Vec<String>,
    problems: Problems,
}

/// What is read when no flag names an input.
#[derive(Clone, Copy, PartialEq)]
enum DefaultInput {
    Fabric,
    Node,
    /// The command would read the fabric, but this node has no way into one.
    NodeWithoutInfiniband,
}

impl InputArgs {
    /// Opens every input that the flags name, or else the command's default, as one.
    pub fn open(&self, options: OpenOptions) -> Result<Input> {
        self.open_for(None, options)
    }

    /// Opens them for a command that shows one node or port. The frames may lack all others.
    pub fn open_for(&self, part_name: Option<&str>, options: OpenOptions) -> Result<Input> {
        let filter = |names: &[(Guid, String)]| Some(port_filter(part_name?, names));
        self.open_filtered(filter, options)
    }

    /// Opens them for some ports. The frames may lack all others.
    pub fn open_ports(&self, filter: PortFilter, options: OpenOptions) -> Result<Input> {
        self.open_filtered(|_| Some(filter), options)
    }

    /// `filter` is given the names of the node name map.
    fn open_filtered(
        &self,
        filter: impl FnOnce(&[(Guid, String)]) -> Option<PortFilter>,
        options: OpenOptions,
    ) -> Result<Input> {
        self.check()?;
        let nodes = self.hosts()?;
        let mut host_names = self.host_names();

        let mut sources = Sources::default();
        sources.problems.quiet = options.quiet;
        let mut names = files::name_map(self.node_name_map.as_deref(), &mut sources.problems)?;

        let mut query = self.query(filter(&names));
        let recorded_findings = self.widen_moment(&mut query, &mut sources.problems)?;
        let mut stored = self.read_files(&query, options, &mut sources.problems)?;

        self.add_simulator(&mut sources, &mut stored, options)?;
        let default = self.default_input(options);
        self.add_fabrics(&mut sources, default, options)?;
        self.add_this_node(&mut sources, default, options)?;

        let live = !sources.live.is_empty();
        if live && self.bounds_time() {
            bail!(
                "--since and --until apply to recordings, counter tables and --prometheus, not \
                 to live input"
            );
        }

        self.add_files(&mut sources, &mut stored);

        // Until the input is open, nothing says by which name it knows a node.
        let by_both_names = |nodes: &BTreeSet<String>| nodes | &host_names.hosts_of(nodes);
        self.add_prometheus(&mut sources, nodes.as_ref().map(by_both_names).as_ref())?;

        names.append(&mut stored.names);
        let adjustments = Adjustments {
            names,
            adaptive: self.routing.as_deref().map(|kind| kind == "adaptive"),
            since: query.since,
            until: query.until,
        };

        let has_one_topology = !live && sources.recorded.is_empty();
        let merged = if live {
            self.merge_live(sources.live, sources.files, sources.recorded)
        } else {
            self.merge_stored(sources.files, sources.recorded)
        };
        let source = adjustments.apply(merged);
        host_names.keep_used_by(&source.topology());

        if !live {
            let unmatched = stored.side_files.unmatched_name_maps(&source.topology());
            sources.problems.extend(unmatched);
        }

        let name = sources.names.join(" and ");
        tracing::info!(?name, live, "opened the input");

        Ok(Input {
            simulated: source.topology().simulated,
            source,
            name,
            live,
            has_one_topology,
            bounds: self.bounds_in_words(),
            hosts: nodes.map(|nodes| host_names.hosts_of(&nodes)),
            host_names,
            written: stored.written,
            recorded_findings,
            recordings: stored.recordings,
            unjudged_plans: stored.side_files.unjudged_plans,
            problems: sources.problems,
            latest_problems: 0,
        })
    }

    /// Opens one live subnet, for a command that sends datagrams of its own.
    ///
    /// The input that comes with it has the subnet's topology, and no readings.
    pub fn open_fabric(&self, command: &str) -> Result<(Fabric, Input)> {
        if !self.fabric && !self.names_nothing() {
            bail!("{command} works only on the live fabric; use --fabric and no other input");
        }

        let (fabric, name) = self.subnet.open(DiscoveryOptions::default(), self.fabric)?;
        let mut problems = Problems::default();
        problems.extend(fabric.problems());

        let adjustments = Adjustments {
            names: files::name_map(self.node_name_map.as_deref(), &mut problems)?,
            ..Adjustments::default()
        };
        let source = adjustments.apply(Box::new(fabric.topology()));

        let mut host_names = self.host_names();
        host_names.keep_used_by(&source.topology());

        let input = Input {
            source,
            name,
            live: true,
            has_one_topology: false,
            bounds: None,
            simulated: false,
            hosts: self.hosts()?.map(|nodes| host_names.hosts_of(&nodes)),
            host_names,
            written: None,
            recorded_findings: Vec::new(),
            recordings: Recordings::default(),
            unjudged_plans: Vec::new(),
            problems,
            latest_problems: 0,
        };

        Ok((fabric, input))
    }

    fn bounds_in_words(&self) -> Option<String> {
        match (self.since.map(time::brief), self.until.map(time::brief)) {
            (Some(since), Some(until)) => Some(format!("from {since} to {until}")),
            (Some(since), None) => Some(format!("since {since}")),
            (None, Some(until)) => Some(format!("until {until}")),
            (None, None) => None,
        }
    }

    fn query(&self, filter: Option<PortFilter>) -> Query {
        // Any other file could give the name to another node.
        let is_one_recording = matches!(&self.files[..], [path] if is_recording(path));

        Query {
            since: self.since,
            until: self.until,
            only_ports: filter.filter(|_| is_one_recording),
        }
    }

    /// Widens a query for one moment to the readings around it, and returns the findings then open.
    fn widen_moment(&self, query: &mut Query, problems: &mut Problems) -> Result<Vec<Finding>> {
        let Some(time) = self.since.filter(|_| self.since == self.until) else {
            return Ok(Vec::new());
        };

        let moment = Moment::find(&self.files, time, problems)?;
        query.since = Some(moment.span.start);
        query.until = Some(moment.span.end);
        Ok(moment.findings)
    }

    fn read_files(
        &self,
        query: &Query,
        options: OpenOptions,
        problems: &mut Problems,
    ) -> Result<Stored> {
        // Around a job, signals belong to the job.
        if !self.files.is_empty() && options.keeper.is_none() {
            pacing::fail_on_signals()?;
            tracing::info!(paths = ?self.files, "reading files");
        }

        files::stored(&self.files, query, problems)
    }

    /// With the simulator, a file gives only the topology to simulate on.
    fn add_simulator(
        &self,
        sources: &mut Sources,
        stored: &mut Stored,
        options: OpenOptions,
    ) -> Result<()> {
        let Some(scenario) = &self.sim else {
            return Ok(());
        };

        let first_file = stored.sources.first();
        let topology = first_file.map(|source| Topology::clone(&source.topology()));
        stored.sources.clear();

        let simulation =
            simulator::simulation(scenario, &self.simulator, topology, options.duration)?;

        if options.endless {
            sources.live.push(Box::new(simulation.endless()));
        } else if self.names_this_node() {
            sources.live.push(Box::new(simulation));
        } else {
            sources.recorded.push(Box::new(simulation));
        }
        sources.names.push(format!("scenario {scenario}"));
        Ok(())
    }

    fn default_input(&self, options: OpenOptions) -> Option<DefaultInput> {
        if !self.names_nothing() {
            return None;
        }

        if !options.fabric_by_default {
            Some(DefaultInput::Node)
        } else if options.falls_back_to_node
            && fabtop_devices::lacks_infiniband(&Selection::default())
        {
            Some(DefaultInput::NodeWithoutInfiniband)
        } else {
            Some(DefaultInput::Fabric)
        }
    }

    fn add_fabrics(
        &self,
        sources: &mut Sources,
        default: Option<DefaultInput>,
        options: OpenOptions,
    ) -> Result<()> {
        if !self.fabric && default != Some(DefaultInput::Fabric) {
            return Ok(());
        }

        for (fabric, name) in self.subnet.open_all(options.survey, self.fabric)? {
            if !options.defer_live_problems {
                sources.problems.extend(fabric.problems());
            }
            sources.live.push(Box::new(fabric));
            sources.names.push(name);
        }
        Ok(())
    }

    fn add_this_node(
        &self,
        sources: &mut Sources,
        default: Option<DefaultInput>,
        options: OpenOptions,
    ) -> Result<()> {
        let is_default = default.is_some_and(|input| input != DefaultInput::Fabric);
        if !self.names_this_node() && !is_default {
            return Ok(());
        }

        let mut selection = self.selection();
        selection.keeper = options.keeper.map(String::from);
        selection.job = fabtop_job::LaunchEnvironment::detect().job;

        let mut node = fabtop_devices::Local::open(selection.clone());
        if !options.defer_live_problems {
            sources.problems.extend(node.take_problems());
        }

        let is_finding = options.judges_absence && node.topology().has_absent_adapters();
        if node.is_empty() && !options.patient && !is_finding {
            let has_more_to_show = !sources.live.is_empty() || !sources.problems.list.is_empty();
            local::refuse_empty_node(&selection, has_more_to_show)?;
        }

        let mut name = selection.host;
        if default == Some(DefaultInput::NodeWithoutInfiniband) {
            name += ", which has no InfiniBand port";
        }

        sources.live.push(Box::new(node));
        sources.names.push(format!("this node ({name})"));
        Ok(())
    }

    fn add_files(&self, sources: &mut Sources, stored: &mut Stored) {
        let mut collectors = stored.sources.drain(..);
        if stored.starts_with_files {
            sources.files = collectors.next();
        }
        sources.recorded.extend(collectors);

        if !self.files.is_empty() {
            let paths = self.files.iter().map(|path| path.display());
            sources.names.push(listed(paths, MAX_NAMED_FILES));
        }
    }

    fn add_prometheus(
        &self,
        sources: &mut Sources,
        hosts: Option<&BTreeSet<String>>,
    ) -> Result<()> {
        let Some(url) = &self.prometheus else {
            return Ok(());
        };

        let endpoint = self.access.endpoint(url)?;
        let until = self.until.unwrap_or_else(time::now);
        let since = self.since.unwrap_or(until - DEFAULT_PROMETHEUS_SPAN);

        let failure = |error| anyhow!("{url} {error}");

        let mappings = prometheus::mappings(&self.mapping)?;
        if !mappings.is_empty() {
            let mut problems = Vec::new();
            let mapped = read_mapped(&endpoint, &mappings, since, until, &mut problems);

            sources.recorded.push(mapped.map_err(failure)?);
            sources.problems.extend(problems);
        }

        match read_back(&endpoint, since, until, hosts) {
            Ok(agents) => sources.recorded.extend(agents),
            Err(ReadBackError::Empty) if !mappings.is_empty() => {}
            Err(error) => return Err(failure(error)),
        }

        sources.names.insert(0, url.clone());
        Ok(())
    }

    /// Beside a live source, stored ones add only what they know of the topology.
    fn merge_live(
        &self,
        mut live: Vec<Box<dyn Collector>>,
        files: Option<Box<dyn Collector>>,
        recorded: Vec<Box<dyn Collector>>,
    ) -> Box<dyn Collector> {
        for stored in files.into_iter().chain(recorded) {
            live.push(Box::new(stored.topology()));
        }

        if live.len() == 1 {
            return live.remove(0);
        }

        let combiner = Combiner::with_extent(self.tofu_extent);
        Box::new(MergedCollector::live(live, combiner))
    }

    fn merge_stored(
        &self,
        mut files: Option<Box<dyn Collector>>,
        mut recorded: Vec<Box<dyn Collector>>,
    ) -> Box<dyn Collector> {
        let count = files.iter().chain(&recorded).count();

        // The simulator cables its nodes itself.
        let mut collectors = files.iter().chain(&recorded);
        let lacks_cables =
            self.sim.is_none() && collectors.any(|source| has_implied_cables(&source.topology()));

        if count == 1 && !lacks_cables {
            return files.take().unwrap_or_else(|| recorded.remove(0));
        }

        let skew = match self.skew {
            Some(skew) => skew.as_nanos() as Nanos,
            None => DEFAULT_SKEW,
        };
        let combiner = Combiner::with_extent(self.tofu_extent);
        Box::new(MergedCollector::stored(files, recorded, combiner, skew))
    }
}

/// Whether nodes have coordinates, from which a combiner works out the cables between them.
fn has_implied_cables(topology: &Topology) -> bool {
    let mut nodes = topology.nodes().iter();
    nodes.any(|node| {
        fabric::ALL
            .iter()
            .any(|kind| kind.grid_position(node).is_some())
    })
}
