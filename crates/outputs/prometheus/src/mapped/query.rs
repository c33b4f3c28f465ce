//! Asking the server for what mappings name.

use super::collector::Readings;
use super::mapping::Mapping;
use super::target::{Sorter, Target};
use super::{fabric, rules};
use crate::read_back::client::{self, Range};
use crate::read_back::fetch::{NODES_PER_QUERY, escape_regex, fetch, one_of, regex_matcher};
use crate::{Endpoint, ReadBackError};
use fabtop_model::{Collector, Nanos, Problem};
use std::collections::BTreeSet;

/// Names and neighbours may be scraped more seldom than counters, so they are sought further back.
const FACT_LOOKBACK_MILLIS: i64 = 15 * 60 * 1000;

/// One collector for all that the mappings find between the two times.
pub fn read_mapped(
    endpoint: &Endpoint,
    mappings: &[Mapping],
    since: Nanos,
    until: Nanos,
    problems: &mut Vec<Problem>,
) -> Result<Box<dyn Collector>, ReadBackError> {
    let span = Range::between(since, until);
    let mut samples = 0;
    let mut groups = Vec::new();

    for mapping in mappings {
        groups.push(targets(endpoint, mapping, span, &mut samples, problems)?);
    }
    tracing::info!(samples, "read through mappings from Prometheus");

    let (topology, ports) = fabric::assemble(groups, problems);
    Ok(Box::new(Readings::new(topology, ports)))
}

fn targets(
    endpoint: &Endpoint,
    mapping: &Mapping,
    span: Range,
    samples: &mut usize,
    problems: &mut Vec<Problem>,
) -> Result<Vec<Target>, ReadBackError> {
    let label = mapping.node_label();
    let counters = matchers(mapping, mapping.rules.iter().map(|rule| &*rule.pattern));
    let fact_metrics = mapping.fact_metrics();
    let facts = matchers(
        mapping,
        fact_metrics.iter().flat_map(|metric| metric.patterns()),
    );
    let longer_span = Range {
        after: span.after.saturating_sub(FACT_LOOKBACK_MILLIS),
        ..span
    };

    let addresses = client::label_values(endpoint, label, &format!("{{{counters}}}"), span)?;
    let mut sorter = Sorter::new(mapping);
    let mut targets = Vec::new();

    for group in addresses.chunks(NODES_PER_QUERY) {
        let nodes = one_of(label, group);
        let mut get = |matchers: &str, span| {
            let selector = format!("{{{matchers},{nodes}}}");
            fetch(endpoint, &selector, label, span, samples)
        };

        let all_counters = get(&counters, span)?;
        let mut all_facts = if fact_metrics.is_empty() {
            Default::default()
        } else {
            get(&facts, longer_span)?
        };

        for (address, counters) in all_counters {
            let facts = all_facts.remove(&address).unwrap_or_default();
            targets.extend(sorter.target(address, counters, &facts));
        }
    }

    if targets.is_empty() {
        return Err(sorter.why_nothing());
    }

    problems.extend(sorter.into_problems());
    Ok(targets)
}

/// The matchers for these metrics among the series that the mapping selects.
fn matchers<'a>(mapping: &Mapping, patterns: impl Iterator<Item = &'a str>) -> String {
    let regexes: BTreeSet<String> = patterns.map(rules::as_regex).collect();
    let mut matchers = vec![regex_matcher(
        "__name__",
        &Vec::from_iter(regexes).join("|"),
    )];

    for (label, pattern) in &mapping.keys.select {
        let pieces: Vec<String> = pattern.split('*').map(escape_regex).collect();
        matchers.push(regex_matcher(label, &pieces.join(".*")));
    }

    matchers.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selected_value_stays_text_but_for_its_stars() {
        let text = r#"extends = 'snmp'
            select = { job = 'a"} or {b.*' }"#;
        let mapping = Mapping::parse("site.toml", text).unwrap();

        assert_eq!(
            matchers(&mapping, ["*PFC_#"].into_iter()),
            r#"__name__=~".*PFC_[0-7]",job=~"a\\\"\\} or \\{b\\..*""#
        );
    }
}
