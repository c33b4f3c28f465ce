//! The TOML that says which of a site's series mean what, and the presets that are written in it.

use super::rules::{CounterEntry, Label, Metric, Rule};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

/// A mapping that is compiled in.
pub struct Preset {
    /// What `--mapping` and `extends` call it.
    pub name: &'static str,
    /// What it reads.
    pub summary: &'static str,
    /// Its TOML.
    pub text: &'static str,
}

/// Every preset.
pub const PRESETS: [Preset; 4] = [
    Preset {
        name: "snmp",
        summary: "Switches through snmp_exporter",
        text: include_str!("../../presets/snmp.toml"),
    },
    Preset {
        name: "gnmic-sonic",
        summary: "SONiC switches through gnmic",
        text: include_str!("../../presets/gnmic-sonic.toml"),
    },
    Preset {
        name: "gnmic-arista",
        summary: "Arista switches through gnmic",
        text: include_str!("../../presets/gnmic-arista.toml"),
    },
    Preset {
        name: "node-exporter",
        summary: "Hosts through node_exporter's ethtool collector",
        text: include_str!("../../presets/node-exporter.toml"),
    },
];

impl Preset {
    /// The preset of this name.
    pub fn named(name: &str) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The names of all, for a message.
    pub fn names() -> String {
        PRESETS.map(|preset| preset.name).join(", ")
    }
}

/// A mistake in a mapping.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct MappingError {
    /// The file, with the line if the mistake has one.
    place: String,
    message: String,
}

/// What a mapping's targets are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Switch,
    Host,
}

/// Something that a metric tells other than a count: a label's text, or else its own value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fact {
    pub metric: Metric,
    pub label: Option<Label>,
    /// For a speed, the bits a second that 1 stands for.
    pub scale: Option<Positive>,
}

/// The metrics of a table of LLDP neighbours.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lldp {
    /// The labels that may name the local interface, where they are not those of the counters.
    #[serde(default)]
    pub interface_labels: Vec<Label>,
    /// What tells the neighbours of one interface apart.
    pub entry_label: Option<Label>,
    pub system: Name,
    pub chassis: Option<Name>,
    pub port: Name,
    pub port_description: Option<Name>,
}

/// A name that a metric carries in a label.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Name {
    pub metric: Metric,
    pub label: Label,
}

/// A finite number above zero.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Positive(pub f64);

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Positive, Self::Error> {
        if number.is_finite() && number > 0.0 {
            Ok(Positive(number))
        } else {
            Err("expected a number above 0")
        }
    }
}

/// One file's keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Keys {
    extends: Option<Spanned<String>>,
    kind: Option<Kind>,
    pub select: BTreeMap<Label, String>,
    node_label: Option<Label>,
    pub interface_label: Option<Label>,
    pub interface_in_metric: Option<String>,
    pub priority_label: Option<Label>,
    pub ignore_interfaces: Option<Vec<String>>,
    pub gbps: Option<Positive>,
    pub names: BTreeMap<String, String>,
    pub system_name: Option<Name>,
    pub speed: Option<Fact>,
    pub state: Option<Fact>,
    pub lldp: Option<Lldp>,
    counters: BTreeMap<Spanned<String>, CounterEntry>,
}

impl Keys {
    /// Takes from a preset each key that is not set here. No preset selects or names targets.
    fn extend(&mut self, preset: Keys) {
        fn fill<T>(ours: &mut Option<T>, theirs: Option<T>) {
            *ours = ours.take().or(theirs);
        }

        fill(&mut self.kind, preset.kind);
        fill(&mut self.node_label, preset.node_label);
        fill(&mut self.interface_label, preset.interface_label);
        fill(&mut self.interface_in_metric, preset.interface_in_metric);
        fill(&mut self.priority_label, preset.priority_label);
        fill(&mut self.system_name, preset.system_name);
        fill(&mut self.speed, preset.speed);
        fill(&mut self.state, preset.state);
        fill(&mut self.lldp, preset.lldp);

        let ignored = self.ignore_interfaces.get_or_insert_default();
        ignored.extend(preset.ignore_interfaces.into_iter().flatten());
    }
}

/// Which of a server's series are counters and facts of Ethernet ports.
pub struct Mapping {
    /// The preset or the file.
    pub(super) name: String,
    pub(super) keys: Keys,
    pub(super) rules: Vec<Rule>,
}

impl Mapping {
    /// Reads a mapping's text. `name` is what messages call it.
    pub fn parse(name: &str, text: &str) -> Result<Mapping, MappingError> {
        let place = |offset: usize| {
            let newlines = text.bytes().take(offset).filter(|&byte| byte == b'\n');
            format!("{name}:{}", newlines.count() + 1)
        };
        let mistake = |offset: Option<usize>, message: &str| MappingError {
            place: offset.map_or(name.to_owned(), place),
            message: message.to_owned(),
        };

        let mut keys: Keys = toml::from_str(text)
            .map_err(|error| mistake(error.span().map(|span| span.start), error.message()))?;

        let mut inherited = Vec::new();
        if let Some(extends) = keys.extends.take() {
            let Some(preset) = Preset::named(extends.get_ref()) else {
                let message = format!("there is no such preset; use one of {}", Preset::names());
                return Err(mistake(Some(extends.span().start), &message));
            };

            let base = Mapping::parse(preset.name, preset.text)?;
            keys.extend(base.keys);
            inherited = base.rules;
        }

        let mut rules = Vec::new();
        for (counter, entry) in &keys.counters {
            let offset = counter.span().start;
            let own_place = Preset::named(name).is_none().then(|| place(offset));

            let expanded = entry.rules(counter.get_ref(), keys.priority_label.is_some(), own_place);
            rules.extend(expanded.map_err(|message| mistake(Some(offset), &message))?);
        }

        inherited.retain(|old| rules.iter().all(|new| new.counter != old.counter));
        rules.extend(inherited);

        if rules.is_empty() {
            let message = "it maps no counter; add [counters], or a line like extends = \"snmp\"";
            return Err(mistake(None, message));
        }
        if keys.interface_label.is_none() && keys.interface_in_metric.is_none() {
            let message = "it names no interfaces; add a line like interface_label = \"ifName\"";
            return Err(mistake(None, message));
        }

        let name = name.to_owned();
        Ok(Mapping { name, keys, rules })
    }

    pub(super) fn kind(&self) -> Kind {
        self.keys.kind.unwrap_or(Kind::Switch)
    }

    /// The label that tells one target from another.
    pub(super) fn node_label(&self) -> &str {
        self.keys.node_label.as_deref().unwrap_or("instance")
    }

    /// The metrics that describe nodes, links and cables.
    pub(super) fn fact_metrics(&self) -> Vec<&Metric> {
        let mut names = vec![self.keys.system_name.as_ref()];
        if let Some(lldp) = &self.keys.lldp {
            names.extend([Some(&lldp.system), Some(&lldp.port)]);
            names.extend([lldp.chassis.as_ref(), lldp.port_description.as_ref()]);
        }

        let of_names = names.into_iter().flatten().map(|name| &name.metric);
        let facts = self.keys.speed.iter().chain(&self.keys.state);
        of_names.chain(facts.map(|fact| &fact.metric)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mistake(text: &str) -> String {
        Mapping::parse("site.toml", text).err().unwrap().to_string()
    }

    #[test]
    fn every_preset_has_traffic_and_time_paused() {
        for preset in &PRESETS {
            let mapping = Mapping::parse(preset.name, preset.text).unwrap();
            let has = |role| mapping.rules.iter().any(|rule| rule.counter.role == role);

            assert!(has(fabtop_model::Role::SentBytes), "{}", preset.name);
            assert!(has(fabtop_model::Role::LaneStall(7)), "{}", preset.name);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (line, words) in [
            ("node_lable = 'a'", "unknown field `node_lable`"),
            ("node_label = 'a\"}'", "a label's name"),
            ("select = { 'a b' = 'c' }", "a label's name"),
            ("gbps = 0", "above 0"),
            ("speed = { metric = 'rate(x[1m])' }", "a metric's name"),
            ("counters.ifHCOutOctet.metric = 'a'", "no counter"),
            ("counters.ifInErrors.metric = 'a#'", "only the metric has"),
            ("counters.'rx_prio#_pause'.metric = 'a'", "priority_label"),
            ("counters.rx_global_pause_duration.metric = 'a'", "1e-6"),
            (
                "counters.ifHCInOctets = { metric = 'a', bits = 32 }",
                "wrap",
            ),
            ("counters.ifInErrors = { metric = 'a', bits = 7 }", "32, 53"),
            ("kind = ", ""),
        ] {
            let message = mistake(&format!("extends = 'gnmic-sonic'\r\n\r\n{line}\r\n"));

            assert!(message.starts_with("site.toml:3: "), "{line}: {message}");
            assert!(message.contains(words), "{line}: {message}");
        }

        assert!(mistake("\nextends = 'snpm'").starts_with("site.toml:2: there is no such preset"));
        assert!(mistake("").starts_with("site.toml: it maps no counter"));
    }

    #[test]
    fn a_files_counter_replaces_the_presets_and_the_rest_stay() {
        let text = "extends = 'snmp'\nnode_label = 'switch'\ncounters.ifInErrors.metric = 'crc'";

        let mapping = Mapping::parse("site.toml", text).unwrap();

        let has = |metric| mapping.rules.iter().any(|rule| rule.pattern == metric);
        assert!(has("crc") && has("ifOutErrors") && !has("ifInErrors"));
        assert_eq!(mapping.node_label(), "switch");
        assert!(mapping.keys.lldp.is_some());
    }
}
