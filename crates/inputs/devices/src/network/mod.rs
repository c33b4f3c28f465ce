//! The network interfaces below RoCE ports: their counters, their settings and their neighbours.
//!
//! sysfs says which interface a port has, under any root. All else is asked of this machine by the
//! interface's name, and so only where the root's interfaces are this machine's own.

mod binding;
mod dcb;
mod ethtool;
mod lldp;
mod names;
mod statistics;
mod tally;

pub use binding::{PortFolder, bind};
pub use names::counts_traffic;

use crate::scan::Scan;
use crate::selection::Selection;
use ethtool::Ethtool;
use fabtop_model::{Counter, Neighbour, Netdev, PortState, Problem, Topology};
use statistics::Statistics;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The class of network interfaces.
pub const CLASS: &str = "/sys/class/net";

/// How often settings and neighbours are asked for again. LLDP announces at this pace by default.
const SURVEY_INTERVAL: Duration = Duration::from_secs(30);

/// What is asked of this machine's interfaces. It outlives a scan. The default asks nothing.
#[derive(Default)]
pub struct Network {
    is_this_machine: bool,
    ethtool: Option<Ethtool>,
    statistics: Vec<Statistics>,
    /// Those of the scan before, while a scan is under way.
    earlier: Vec<Statistics>,
    /// The cabled interfaces of each port, with the settings that they had at the scan.
    settings: Vec<(Vec<String>, dcb::Settings)>,
    neighbours: Vec<Neighbour>,
    next_survey: Option<Instant>,
    /// It has a thread, so that neither lldpd nor slow firmware holds up a reading.
    survey: Option<JoinHandle<Survey>>,
}

/// Where one port's counters are in the [`Network`], until the next scan.
#[derive(Clone, Copy)]
pub struct StatisticsId(usize);

struct Survey {
    neighbours: Vec<Neighbour>,
    settings_changed: bool,
}

impl Network {
    /// Forgets the ports of the last scan.
    pub fn begin_scan(&mut self, selection: &Selection) {
        self.is_this_machine = is_same_folder(&selection.path(CLASS), CLASS.as_ref());
        self.earlier = std::mem::take(&mut self.statistics);
        self.settings.clear();
    }

    /// Fills in an interface's settings, and adds its counters to those of the port's device.
    pub fn add_port(
        &mut self,
        netdev: &mut Netdev,
        counters: &mut Vec<Counter>,
        selection: &Selection,
        scan: &mut Scan,
    ) -> Option<StatisticsId> {
        // In a container, the interface may belong to another network namespace.
        if !self.is_this_machine || !selection.path(CLASS).join(&netdev.name).exists() {
            tracing::debug!(interface = ?netdev.name, "it cannot be asked from here");
            return None;
        }

        let interfaces = cabled_interfaces(netdev).to_vec();
        let settings = dcb::Settings::of_all(&interfaces);
        netdev.pfc_priorities = settings.pfc_priorities.clone();
        netdev.dscp_priorities = settings.dscp_priorities.clone();

        if self.next_survey.is_none() {
            self.next_survey = Some(Instant::now() + SURVEY_INTERVAL);
            lldp::update(&mut self.neighbours, lldp::neighbours());
        }
        netdev.neighbours = self.neighbours.clone();
        netdev
            .neighbours
            .retain(|it| interfaces.contains(&it.interface));
        self.settings.push((interfaces, settings));

        let ethtool = self.open_ethtool(&netdev.name, scan)?;
        let mut statistics =
            Statistics::list(ethtool, netdev, counters, selection, &mut scan.problems);
        if let Some(earlier) = self.earlier.iter().find(|it| it.name == netdev.name) {
            statistics.resume(earlier);
        }

        counters.extend(statistics.counters.iter().cloned());
        self.statistics.push(statistics);
        Some(StatisticsId(self.statistics.len() - 1))
    }

    fn open_ethtool(&mut self, interface: &str, scan: &mut Scan) -> Option<&mut Ethtool> {
        if self.ethtool.is_none() {
            match Ethtool::open() {
                Ok(ethtool) => self.ethtool = Some(ethtool),
                Err(error) => {
                    let message = format!("`ethtool -S` cannot be read without a socket: {error}");
                    scan.problems.push(Problem::new(interface, message));
                    scan.incomplete = true;
                }
            }
        }

        self.ethtool.as_mut()
    }

    /// Cables each port to its neighbour.
    pub fn end_scan(&mut self, topology: &mut Topology) {
        self.earlier.clear();

        for id in topology.port_ids() {
            let port = &topology[id];

            // A port takes one cable, so a bond gets none.
            if port.state != Some(PortState::Down)
                && let Some(netdev) = &port.netdev
                && netdev.members.len() <= 1
                && let Some(neighbour) = lldp::only_switch(&netdev.neighbours)
            {
                let far = topology.switch_interface(&neighbour.system, &neighbour.port);
                topology.connect(id, far);
            }
        }
    }

    /// The values of the counters that a port was given, or none of them.
    pub fn read(&mut self, id: StatisticsId, problems: &mut Vec<Problem>) -> &[u64] {
        match &mut self.ethtool {
            Some(ethtool) => self.statistics[id.0].read(ethtool, problems),
            None => &[],
        }
    }

    /// Whether a reading has shown that a new scan is needed. This costs nothing.
    pub fn has_stale_names(&self) -> bool {
        self.statistics.iter().any(|it| it.has_stale_names)
    }

    /// Whether names, settings or neighbours have changed since the scan.
    pub fn is_outdated(&mut self) -> bool {
        if let Some(ethtool) = &mut self.ethtool
            && self.statistics.iter().any(|it| it.names_changed(ethtool))
        {
            return true;
        }

        if let Some(thread) = self.survey.take_if(|thread| thread.is_finished())
            && let Ok(survey) = thread.join()
        {
            let neighbours_changed = lldp::update(&mut self.neighbours, survey.neighbours);
            return neighbours_changed || survey.settings_changed;
        }

        let now = Instant::now();
        if self.survey.is_none() && self.next_survey.is_some_and(|due| now >= due) {
            self.next_survey = Some(now + SURVEY_INTERVAL);
            self.start_survey();
        }
        false
    }

    fn start_survey(&mut self) {
        let settings = self.settings.clone();

        let survey = move || Survey {
            neighbours: lldp::neighbours(),
            settings_changed: settings
                .iter()
                .any(|(interfaces, then)| dcb::Settings::of_all(interfaces) != *then),
        };
        self.survey = thread::Builder::new().spawn(survey).ok();
    }
}

/// The members of a bond, or else the interface itself.
fn cabled_interfaces(netdev: &Netdev) -> &[String] {
    if netdev.members.is_empty() {
        std::slice::from_ref(&netdev.name)
    } else {
        &netdev.members
    }
}

/// Each network namespace has a sysfs of its own, so this tells those apart too.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    match (one.metadata(), other.metadata()) {
        (Ok(one), Ok(other)) => one.dev() == other.dev() && one.ino() == other.ino(),
        _ => false,
    }
}
