//! The names of metrics and labels in a mapping, and the rules that turn series into counters.

use super::mapping::Positive;
use fabtop_model::{Counter, Unit, catalogue, text};
use serde::Deserialize;
use std::ops::Deref;

/// This stands for the priority in the name of a counter or a metric.
const PRIORITY: char = '#';

/// A label's name, which is safe to put in a query.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Label(String);

impl TryFrom<String> for Label {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Label, Self::Error> {
        let starts_well = name.starts_with(|letter: char| !letter.is_ascii_digit());

        if starts_well && is_made_of(&name, "_") {
            Ok(Label(name))
        } else {
            Err("expected a label's name, of letters, digits and _")
        }
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A metric's name, or several with `|` between them. In each, `*` stands for anything.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Metric(String);

impl TryFrom<String> for Metric {
    type Error = &'static str;

    fn try_from(names: String) -> Result<Metric, Self::Error> {
        let is_name = |name: &str| name.contains(char::is_alphabetic) && is_made_of(name, "_:*#");

        if names.split('|').all(is_name) {
            Ok(Metric(names))
        } else {
            Err("expected a metric's name, with * for anything and | between alternatives")
        }
    }
}

impl Metric {
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.split('|')
    }

    pub fn fits(&self, name: &str) -> bool {
        self.patterns().any(|pattern| text::matches(pattern, name))
    }
}

/// The regular expression for one of a [`Metric`]'s patterns.
pub(super) fn as_regex(pattern: &str) -> String {
    pattern.replace('*', ".*").replace(PRIORITY, "[0-7]")
}

fn is_made_of(name: &str, signs: &str) -> bool {
    name.chars()
        .all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
}

/// One entry of `[counters]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CounterEntry {
    metric: Metric,
    scale: Option<Positive>,
    bits: Option<u8>,
}

/// One way in which a series can be one counter.
pub(super) struct Rule {
    pub counter: Counter,
    /// The metric's name as it was written, which may stand for all priorities.
    pub pattern: String,
    pub priority: Option<u8>,
    /// Its place among the alternatives. Where a port has several of them, the first is read.
    pub rank: usize,
    /// The counter's units that 1 of the metric stands for.
    pub scale: f64,
    /// The metric's value at which it starts again from zero.
    pub wraps_at: Option<f64>,
    /// Its file and line, unless it is a preset's.
    pub place: Option<String>,
}

impl Rule {
    pub fn fits_metric(&self, name: &str) -> bool {
        let digit = self.priority.unwrap_or(0).to_string();
        text::matches(&self.pattern.replace(PRIORITY, &digit), name)
    }

    /// Whether it takes a series whose label of the priority has this value.
    pub fn fits_priority(&self, labelled: Option<u8>) -> bool {
        self.priority.is_none() || self.pattern.contains(PRIORITY) || self.priority == labelled
    }
}

impl CounterEntry {
    /// A rule for each of its metrics and priorities, or else what is wrong with it.
    pub fn rules(
        &self,
        name: &str,
        has_priority_label: bool,
        place: Option<String>,
    ) -> Result<Vec<Rule>, String> {
        let is_by_priority = name.contains(PRIORITY);
        self.check_priorities(is_by_priority, has_priority_label)?;

        let priorities: Vec<Option<u8>> = if is_by_priority {
            (0..catalogue::PRIORITIES).map(Some).collect()
        } else {
            vec![None]
        };

        let mut rules = Vec::new();
        for priority in priorities {
            let counter =
                self.counter(&name.replace(PRIORITY, &priority.unwrap_or(0).to_string()))?;

            for (rank, pattern) in self.metric.patterns().enumerate() {
                rules.push(Rule {
                    counter: counter.clone(),
                    pattern: pattern.to_owned(),
                    priority,
                    rank,
                    scale: self.scale.map_or(1.0, |scale| scale.0),
                    wraps_at: self.bits.map(|bits| 2f64.powi(bits.into())),
                    place: place.clone(),
                });
            }
        }

        Ok(rules)
    }

    fn check_priorities(&self, is_by_priority: bool, has_label: bool) -> Result<(), &'static str> {
        for pattern in self.metric.patterns() {
            let is_in_metric = pattern.contains(PRIORITY);

            if is_in_metric && !is_by_priority {
                return Err(
                    "only the metric has a priority; use a counter like \"rx_prio#_pause\"",
                );
            }
            if is_by_priority && !is_in_metric && !has_label {
                return Err(
                    "nothing gives the priority; put # in the metric, or set priority_label",
                );
            }
        }

        Ok(())
    }

    fn counter(&self, name: &str) -> Result<Counter, &'static str> {
        let Some(counter) = catalogue::find(name) else {
            return Err("fabtop has no counter of that name; `fabtop mapping snmp` shows names");
        };

        if counter.unit == Unit::Seconds && self.scale.is_none() {
            return Err("a duration needs its unit in seconds; for microseconds, add scale = 1e-6");
        }
        if !matches!(self.bits, None | Some(32 | 53 | 64)) {
            return Err("bits must be 32, 53 or 64");
        }
        if counter.unit == Unit::Bytes && self.bits == Some(32) {
            return Err("32 bits of bytes wrap many times between scrapes; use a 64-bit counter");
        }

        // Wraps are undone before any frame is made.
        Ok(Counter {
            wraps: false,
            ..counter.wide()
        })
    }
}
