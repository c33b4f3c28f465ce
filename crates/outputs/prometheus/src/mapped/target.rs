//! Sorting one target's series by interface, as its mapping says.

use super::counts::{self, Candidate, Count, Doubt};
use super::mapping::{Fact, Kind, Lldp, Mapping, Name};
use crate::ReadBackError;
use crate::read_back::series::{LabelSet, Sample, Stored};
use fabtop_model::{PortState, Problem, text};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const MAX_NAMED_PORTS: usize = 3;

/// A switch or a host, as one exporter saw it.
pub(super) struct Target {
    /// Its value of the mapping's `node_label`.
    pub address: String,
    pub kind: Kind,
    /// What the mapping's `[names]` or the target itself calls it.
    pub name: Option<String>,
    /// Those that have counters.
    pub interfaces: BTreeMap<String, Interface>,
    pub neighbours: Vec<LldpEntry>,
}

#[derive(Default)]
pub(super) struct Interface {
    pub counts: Vec<Count>,
    pub gbps: Option<f32>,
    /// In the order of time.
    pub states: Vec<Sample<PortState>>,
}

/// The latest of what one neighbour announced on one interface.
#[derive(Default)]
pub(super) struct LldpEntry {
    /// The names that the local interface may have.
    pub interfaces: Vec<String>,
    pub system: Latest,
    pub chassis: Latest,
    pub port: Latest,
    pub port_description: Latest,
}

/// A text, and when it was last scraped. It is empty if there was none.
#[derive(Default)]
pub(super) struct Latest {
    pub text: String,
    pub millis: i64,
}

impl Latest {
    fn offer(&mut self, name: Option<&Name>, labels: &LabelSet, samples: &[Sample]) {
        if let Some(name) = name
            && let Some(last) = samples.last()
            && last.millis > self.millis
            && name.metric.fits(labels.text("__name__"))
        {
            self.text = labels.text(&name.label).trim().to_owned();
            self.millis = last.millis;
        }
    }
}

/// Makes targets of one mapping's series, and remembers what it could not use.
pub(super) struct Sorter<'a> {
    mapping: &'a Mapping,
    /// The indices of the rules that fit each metric that was met.
    rules_of_metric: HashMap<String, Vec<usize>>,
    used_places: BTreeSet<&'a String>,
    /// The first series that belonged to no port.
    unplaced: Option<LabelSet>,
    /// The ports that were left without a counter, by the reason and the metric.
    doubts: BTreeMap<(Doubt, &'a str), BTreeSet<String>>,
}

impl<'a> Sorter<'a> {
    pub fn new(mapping: &'a Mapping) -> Sorter<'a> {
        Sorter {
            mapping,
            rules_of_metric: HashMap::new(),
            used_places: BTreeSet::new(),
            unplaced: None,
            doubts: BTreeMap::new(),
        }
    }

    /// Returns `None` if no series of `counters` is a port's.
    pub fn target(&mut self, address: String, counters: Stored, facts: &Stored) -> Option<Target> {
        let keys = &self.mapping.keys;
        let mut interfaces = BTreeMap::new();

        for (name, candidates) in self.candidates(counters) {
            let (counts, doubts) = counts::clean(candidates);
            for (doubt, rule) in doubts {
                let ports = self.doubts.entry((doubt, &rule.pattern)).or_default();
                ports.insert(format!("{address}[{name}]"));
            }

            let interface = Interface {
                counts,
                gbps: keys.gbps.map(|gbps| gbps.0 as f32),
                states: Vec::new(),
            };
            interfaces.insert(name, interface);
        }
        if interfaces.is_empty() {
            return None;
        }

        self.add_speeds(&mut interfaces, facts);
        self.add_states(&mut interfaces, facts);

        let mut own_name = Latest::default();
        for (labels, samples) in facts {
            own_name.offer(keys.system_name.as_ref(), labels, samples);
        }
        let own_name = Some(own_name.text).filter(|name| !name.is_empty());
        let neighbours = keys.lldp.as_ref().map(|lldp| self.neighbours(lldp, facts));

        Some(Target {
            name: keys.names.get(&address).cloned().or(own_name),
            address,
            kind: self.mapping.kind(),
            interfaces,
            neighbours: neighbours.unwrap_or_default(),
        })
    }

    fn candidates(&mut self, counters: Stored) -> BTreeMap<String, Vec<Candidate<'a>>> {
        let mapping = self.mapping;
        let priority_label = mapping.keys.priority_label.as_ref();
        let mut by_interface = BTreeMap::<String, Vec<Candidate>>::new();

        for (labels, samples) in counters {
            if samples.is_empty() {
                continue;
            }

            let priority = priority_label.and_then(|label| labels.number(label));
            let mut indices = self.rules_of(labels.text("__name__"));
            indices.retain(|&index| mapping.rules[index].fits_priority(priority));

            let interface = self.interface(&labels).filter(|_| !indices.is_empty());
            let Some(interface) = interface else {
                self.unplaced.get_or_insert(labels);
                continue;
            };

            let candidates = by_interface.entry(interface.to_owned()).or_default();
            for index in indices {
                let rule = &mapping.rules[index];
                let samples = samples.clone();

                self.used_places.extend(&rule.place);
                candidates.push(Candidate { rule, samples });
            }
        }

        by_interface
    }

    fn rules_of(&mut self, metric: &str) -> Vec<usize> {
        let rules = &self.mapping.rules;
        let fitting = || {
            let indices = 0..rules.len();
            indices
                .filter(|&index| rules[index].fits_metric(metric))
                .collect()
        };

        let entry = self.rules_of_metric.entry(metric.to_owned());
        entry.or_insert_with(fitting).clone()
    }

    /// The interface that a series is about, unless it is ignored.
    fn interface<'l>(&self, labels: &'l LabelSet) -> Option<&'l str> {
        let keys = &self.mapping.keys;
        let in_metric = || {
            let pattern = keys.interface_in_metric.as_ref()?;
            let mut words = labels.text("__name__").rsplit('_');
            words.find(|word| text::matches(pattern, word))
        };

        let labelled = keys
            .interface_label
            .as_ref()
            .and_then(|label| labels.get(label));
        let name = labelled.or_else(in_metric)?;

        let mut ignored = keys.ignore_interfaces.iter().flatten();
        (!ignored.any(|pattern| text::matches(pattern, name))).then_some(name)
    }

    /// Every sample of a fact in the order of time, with its interface, as text.
    fn told(&self, fact: &Fact, facts: &Stored) -> Vec<(String, Sample<String>)> {
        let mut told = Vec::new();

        for (labels, samples) in facts {
            let is_of_fact = fact.metric.fits(labels.text("__name__"));
            let Some(interface) = self.interface(labels).filter(|_| is_of_fact) else {
                continue;
            };

            for &Sample { millis, value } in samples {
                let value = match &fact.label {
                    None => value.to_string(),
                    // A set of states has a series for each, and all but one are 0.
                    Some(_) if value == 0.0 => continue,
                    Some(label) => labels.text(label).to_ascii_lowercase(),
                };
                told.push((interface.to_owned(), Sample { millis, value }));
            }
        }

        told.sort_by_key(|(_, sample)| sample.millis);
        told
    }

    fn add_speeds(&self, interfaces: &mut BTreeMap<String, Interface>, facts: &Stored) {
        let Some(fact) = &self.mapping.keys.speed else {
            return;
        };

        for (name, sample) in self.told(fact, facts) {
            if let Some(interface) = interfaces.get_mut(&name) {
                let scale = fact.scale.map_or(1.0, |scale| scale.0);
                interface.gbps = gbps(&sample.value, scale).or(interface.gbps);
            }
        }
    }

    fn add_states(&self, interfaces: &mut BTreeMap<String, Interface>, facts: &Stored) {
        let Some(fact) = &self.mapping.keys.state else {
            return;
        };

        for (name, Sample { millis, value }) in self.told(fact, facts) {
            if let Some(interface) = interfaces.get_mut(&name)
                && let Some(value) = state(&value)
            {
                interface.states.push(Sample { millis, value });
            }
        }
    }

    fn neighbours(&self, lldp: &Lldp, facts: &Stored) -> Vec<LldpEntry> {
        let mut entries = BTreeMap::<(Vec<&str>, &str), LldpEntry>::new();

        for (labels, samples) in facts {
            let own_labels = lldp.interface_labels.iter();
            let mut interfaces: Vec<&str> =
                own_labels.filter_map(|label| labels.get(label)).collect();
            interfaces.extend(self.interface(labels));

            let number = lldp
                .entry_label
                .as_ref()
                .map_or("", |label| labels.text(label));
            let entry = entries.entry((interfaces, number)).or_default();

            entry.system.offer(Some(&lldp.system), labels, samples);
            entry.chassis.offer(lldp.chassis.as_ref(), labels, samples);
            entry.port.offer(Some(&lldp.port), labels, samples);
            entry
                .port_description
                .offer(lldp.port_description.as_ref(), labels, samples);
        }

        let mut neighbours = Vec::new();
        for ((interfaces, _), mut entry) in entries {
            if !entry.port.text.is_empty() && !interfaces.is_empty() {
                entry.interfaces = interfaces.into_iter().map(String::from).collect();
                neighbours.push(entry);
            }
        }

        neighbours
    }

    /// The error for a mapping that gave no target.
    pub fn why_nothing(self) -> ReadBackError {
        let mapping = self.mapping.name.clone();

        let Some(mut labels) = self.unplaced else {
            let metric = self.mapping.rules.first().map_or("", |rule| &rule.pattern);
            let example = format!("{metric} with a label {}", self.mapping.node_label());
            return ReadBackError::Unmatched { mapping, example };
        };

        let metric = labels.0.remove("__name__").unwrap_or_default();
        let example = format!("{metric}{:?}", labels.0);
        ReadBackError::Unplaced { mapping, example }
    }

    /// What was left unread.
    pub fn into_problems(self) -> Vec<Problem> {
        let mut problems = Vec::new();

        let places = self.mapping.rules.iter().flat_map(|rule| &rule.place);
        for place in places
            .collect::<BTreeSet<_>>()
            .difference(&self.used_places)
        {
            let message = "no port has a series for this counter; check its metric and labels";
            problems.push(Problem::unusable(place, message));
        }

        for ((doubt, metric), ports) in self.doubts {
            let ports = text::listed(ports, MAX_NAMED_PORTS);
            let message = format!("{metric} of {ports} is not read, since {doubt}");
            problems.push(Problem::unusable(&self.mapping.name, message));
        }

        problems
    }
}

/// Reads a number, or OpenConfig's `speed_400gb`. A link that is down may have none, or 0.
fn gbps(text: &str, scale: f64) -> Option<f32> {
    let (number, scale) = match text.rsplit_once("speed_") {
        None => (text, scale),
        Some((_, named)) => match named.strip_suffix("gb") {
            Some(number) => (number, 1e9),
            None => (named.strip_suffix("mb")?, 1e6),
        },
    };

    let gbps = (number.parse::<f64>().ok()? * scale / 1e9) as f32;
    (gbps.is_finite() && gbps > 0.0).then_some(gbps)
}

/// Reads ifOperStatus, by number or by name, or a plain 0 or 1.
fn state(text: &str) -> Option<PortState> {
    match &*text.replace(['_', '-'], "") {
        "1" | "up" => Some(PortState::Active),
        "0" | "2" | "6" | "7" | "down" | "notpresent" | "lowerlayerdown" => Some(PortState::Down),
        _ => None,
    }
}
