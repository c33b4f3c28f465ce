//! `opensm.conf`: its mistakes, and where the fabric departs from it.

use super::{MAX_NAMED, Setting, against_best_subnet, mistakes, warning_if};
use fabtop_engine::{Detection, Judgement, Verdict, View, require};
use fabtop_model::text::{count, listed};
use fabtop_model::{Family, Guid, Manager, Port, PortId, SettingsFile, Severity, Topology};
use fabtop_opensm::Options;
use fabtop_routing::Audit;
use fabtop_routing::engine::{self as routing, Engine};
use fabtop_topology::shape;
use std::sync::Arc;

/// The engines of OpenSM, of NVIDIA's manager and of `fabtop-sm`, without any `ar_`.
const ENGINES: &str = "minhop updn dnup file ftree lash dor torus-2QoS nue dfsssp sssp none \
                       no_fallback dfp dfp2 kdor-hc pqft chain torus dragonfly+";

const RESTART: &str = "Mend the file, or restart the subnet manager if the file is right. \
                       A flag on its command line overrides the file.";

pub fn judge(view: &View) -> Verdict {
    let files = &view.topology.manager_files.options;
    require(!files.is_empty(), "the input has no opensm.conf")?;

    let mut judgement = Judgement::default();
    for file in files {
        let parsed = Options::parse(&file.text);
        let reviewer = |topology: &Arc<Topology>| Reviewer {
            file,
            options: &parsed.value,
            topology: topology.clone(),
            detections: Vec::new(),
        };

        let detections = &mut judgement.detections;
        detections.extend(mistakes(view, file, &parsed.mistakes));
        detections.extend(reviewer(view.topology).review_alone());
        detections.extend(against_best_subnet(view, |subnet| {
            reviewer(subnet).compare()
        }));
    }

    if view.topology.managers.is_none() {
        judgement.gaps.push(Box::new(super::log::ONLY_FILES));
    }
    Ok(judgement)
}

struct Reviewer<'a> {
    file: &'a SettingsFile,
    options: &'a Options,
    topology: Arc<Topology>,
    detections: Vec<Detection>,
}

impl Reviewer<'_> {
    fn report(
        &mut self,
        option: &str,
        kind: &str,
        severity: Severity,
        summary: &str,
        advice: &str,
    ) {
        let setting = Setting {
            file: self.file,
            line: self.options.lines.get(option).copied().unwrap_or(0),
        };

        let detection = setting.detection(&self.topology, kind, severity, summary, advice);
        self.detections.push(detection);
    }

    fn warn(&mut self, option: &str, kind: &str, summary: &str, advice: &str) {
        self.report(option, kind, Severity::Warning, summary, advice);
    }

    /// Finds the options that cannot work together.
    fn review_alone(mut self) -> Vec<Detection> {
        let options = self.options;
        let engines = &options.routing_engine;
        let is_first = |name: &str| engines.first().is_some_and(|first| first == name);

        let is_known = |name: &str| {
            let name = name.strip_prefix("ar_").unwrap_or(name);
            ENGINES.split(' ').any(|known| known == name)
        };
        if let Some(unknown) = engines.iter().find(|name| !is_known(name)) {
            let summary = format!("There is no routing engine {unknown}, so it is passed over.");
            let advice = "Write a name such as ftree, updn or dfsssp.";
            self.warn("routing_engine", "unknown-engine", &summary, advice);
        }

        if is_first("ftree") && options.lmc > 0 {
            let summary = "OpenSM's ftree refuses an LMC above 0, so another engine routes.";
            self.warn("lmc", "engine-with-lmc", summary, "Set lmc 0, or use updn.");
        }

        if is_first("torus-2QoS") && !options.qos {
            let summary = "torus-2QoS needs virtual lanes, and qos is off.";
            let advice = "Set qos TRUE, unless the manager is started with -Q.";
            self.warn("routing_engine", "engine-without-qos", summary, advice);
        }

        if options.sweep_interval == 0 && !options.sweep_on_trap {
            let summary = "Neither time nor a trap starts a sweep, so no change is ever noticed.";
            let advice = "Set sweep_interval 10, or sweep_on_trap TRUE.";
            self.warn("sweep_interval", "never-sweeps", summary, advice);
        }

        self.detections
    }

    /// Finds where the subnet is not as the file says.
    fn compare(mut self) -> Vec<Detection> {
        self.compare_guid();
        self.compare_addresses();
        self.compare_priority();
        self.try_engine();
        self.detections
    }

    fn compare_guid(&mut self) {
        let Some(guid) = self.options.guid.map(Guid) else {
            return;
        };

        let is_absent = self.topology.find_port_guid(guid).is_none();
        if is_absent && super::partitions::has_all_port_guids(&self.topology) {
            let summary = format!("The manager is to run on {guid}, which no port here has.");
            let advice = "Write the port's GUID as `ibstat -p` prints it on the manager's host.";
            self.warn("guid", "absent-guid", &summary, advice);
        }
    }

    fn compare_addresses(&mut self) {
        let lmc = self.options.lmc;
        if let Some(ports) = self.hosts_where(|port| has_other_lmc(port, lmc)) {
            let summary = format!("The file has lmc {lmc}, and the LMC differs on {ports}.");
            self.warn("lmc", "lmc-differs", &summary, RESTART);
        }

        let prefix = self.options.subnet_prefix;
        let has_other_prefix = |port: &Port| port.gid_prefix.is_some_and(|own| own != prefix);
        if let Some(ports) = self.hosts_where(has_other_prefix) {
            let summary = format!("The file has the prefix {prefix:#x}, which differs on {ports}.");
            self.warn("subnet_prefix", "prefix-differs", &summary, RESTART);
        }
    }

    /// Names the hosts' ports that have a LID, and for which the condition holds.
    fn hosts_where(&self, condition: impl Fn(&Port) -> bool) -> Option<String> {
        let topology = &self.topology;
        let mut ports: Vec<PortId> = topology.host_ports().collect();
        ports.retain(|&port| topology[port].lid.is_some() && condition(&topology[port]));

        let labels = listed(ports.iter().map(|&port| topology.label(port)), MAX_NAMED);
        (!ports.is_empty()).then(|| format!("{}: {labels}", count(ports.len(), "port")))
    }

    fn compare_priority(&mut self) {
        let priority = self.options.sm_priority;
        let mut managers = self.topology.managers.clone().unwrap_or_default();
        if let Some(guid) = self.options.guid {
            managers.retain(|manager| manager.port_guid == Guid(guid));
        }

        if managers.is_empty() || managers.iter().any(|manager| manager.priority == priority) {
            return;
        }

        // The file may be that of a standby which the input does not show, and then is harmless.
        let would_take_over = managers
            .iter()
            .any(|manager| manager.state == Manager::MASTER && manager.priority < priority);
        let is_own = self.options.guid.is_some() && priority > 0;

        let running = listed(managers.iter().map(|manager| manager.priority), MAX_NAMED);
        let summary = format!("The file has priority {priority}, and what runs has {running}.");
        let severity = warning_if(would_take_over || is_own);
        self.report(
            "sm_priority",
            "priority-differs",
            severity,
            &summary,
            RESTART,
        );
    }

    /// Routes a copy of the subnet by shortest paths, if that is what OpenSM would come to.
    fn try_engine(&mut self) {
        let Some(shape) = shape::recognise(&self.topology) else {
            return;
        };
        if shape.kind == Family::FatTree || self.topology.damaged {
            return;
        }

        // Without roots, these engines find none where the switches have no levels.
        let has_no_levels = matches!(shape.kind, Family::Torus | Family::Dragonfly);
        let gives_up = |engine: &str| {
            has_no_levels
                && self.options.root_guid_file.is_none()
                && (engine == "ftree" || (engine == "updn" && shape.kind == Family::Torus))
        };
        let mut engines = self.options.routing_engine.iter().map(String::as_str);
        let engine = engines.find(|engine| !gives_up(engine)).unwrap_or("minhop");
        if !matches!(engine, "minhop" | "sssp") {
            return;
        }

        let mut copy = Topology::clone(&self.topology);
        let is_routed = routing::route(&mut copy, Engine::Minhop, &Default::default()).is_ok();
        if is_routed && !Audit::of(&copy).loops.is_empty() {
            let summary = format!(
                "With this file {engine} routes the fabric ({}), where shortest paths can make \
                 a credit loop.",
                shape.summary
            );
            let advice = "Name an engine that avoids them; `fabtop plan` compares the engines.";
            self.warn("routing_engine", "engine-may-loop", &summary, advice);
        }
    }
}

/// An input that gives no LMC leaves it at 0. A LID's low bits then still tell.
fn has_other_lmc(port: &Port, lmc: u8) -> bool {
    if port.lmc > 0 || port.capability_mask.is_some() {
        return port.lmc != lmc;
    }

    port.lid.is_some_and(|lid| lid.0 % (1 << lmc) != 0)
}
