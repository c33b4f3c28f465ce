//! One figure for every port of a layout, and the places of the findings on it.

use super::layout::{self, Plan};
use super::{Figures, Scene};
use fabtop_model::{Finding, FindingState, Identity, Nanos, PortRef, Topology, time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The character of a port whose figure is not known.
const UNKNOWN: char = '!';

/// The character of 0. Each further percent or error is the next code point.
const ZERO: char = '#';

/// This stands for all higher counts too, so that each is one UTF-16 unit.
const MAX_VALUE: u32 = 50_000;

/// What the map's colours show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum MapFigure {
    #[default]
    Stall,
    Use,
    Errors,
}

/// The findings whose congestion trees are wanted. All of them would be too much for a refresh.
#[derive(Clone, Copy)]
pub enum Trees<'a> {
    Worst,
    Of(&'a str),
    All,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct LoadsDocument {
    /// The version of the layout whose nodes and ports these indices mean.
    pub version: String,
    pub figure: MapFigure,
    /// The start of the time that the values cover.
    #[serde(with = "time::optional")]
    #[schema(value_type = Option<String>)]
    pub start: Option<Nanos>,
    #[serde(with = "time::optional")]
    #[schema(value_type = Option<String>)]
    pub end: Option<Nanos>,
    /// A character for each port. `!` is unknown. Any other's code point, less 35, is the peak in
    /// percent or the count of errors, where 50,000 stands for more too.
    pub values: String,
    /// One for each finding, worst first.
    pub marks: Vec<Mark>,
}

/// Where a finding is. With neither ports nor nodes, it has no place on this map.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MapMark)]
pub struct Mark {
    pub id: String,
    pub check: String,
    pub severity: &'static str,
    pub is_cleared: bool,
    /// The ports at fault.
    pub ports: Vec<usize>,
    /// The nodes at fault, where no port is.
    pub nodes: Vec<usize>,
    /// The ports that wait for it, nearest to the root first, if its tree was asked for.
    pub tree: Vec<usize>,
}

pub fn loads(scene: &Scene, figure: MapFigure, trees: Trees) -> LoadsDocument {
    let plan = layout::plan(&scene.topology);

    let mut values = String::with_capacity(plan.ports.len());
    for port in &plan.ports {
        let figures = scene.figures.get(port.index());
        values.push(encode(figures.and_then(|figures| figure.of(figures))));
    }

    let findings = &scene.report.findings;
    let worst = findings.iter().find(|finding| !finding.tree.is_empty());

    let mut marks = Vec::new();
    for finding in findings {
        let has_tree = match trees {
            Trees::Worst => worst.is_some_and(|worst| worst.id == finding.id),
            Trees::Of(id) => id == finding.id,
            Trees::All => true,
        };
        marks.push(mark(&scene.topology, &plan, finding, has_tree));
    }

    LoadsDocument {
        version: plan.document.version.clone(),
        figure,
        start: scene.span.map(|span| span.start),
        end: scene.span.map(|span| span.end),
        values,
        marks,
    }
}

impl MapFigure {
    fn of(self, figures: &Figures) -> Option<u32> {
        let percent = |share: f32| (share * 100.0).round() as u32;

        match self {
            MapFigure::Stall => figures.stall.map(percent),
            MapFigure::Use => figures.used.map(percent),
            MapFigure::Errors => Some(u32::try_from(figures.errors?).unwrap_or(u32::MAX)),
        }
    }
}

fn encode(value: Option<u32>) -> char {
    let code = value.map(|value| u32::from(ZERO) + value.min(MAX_VALUE));
    code.and_then(char::from_u32).unwrap_or(UNKNOWN)
}

fn mark(topology: &Topology, plan: &Plan, finding: &Finding, has_tree: bool) -> Mark {
    let port_index = |port: &PortRef| plan.port_index[topology.find_port(port)?.index()];
    let node_index = |id: &Identity| Some(plan.node_index[topology.find(id)?.index()]);

    let mut ports = Vec::new();
    let mut nodes = Vec::new();
    for port in &finding.ports {
        match port_index(port) {
            Some(index) => ports.push(index),
            None => nodes.extend(node_index(&port.node)),
        }
    }

    // A finding about a whole device names it only among its repairs.
    if ports.is_empty() && nodes.is_empty() {
        for end in finding.repairs.iter().flat_map(|repair| &repair.ends) {
            let id = end.id.clone().map(Identity::from);
            nodes.extend(id.as_ref().and_then(node_index));
        }
    }

    let mut tree = Vec::new();
    if has_tree {
        tree.extend(finding.tree.iter().filter_map(|b| port_index(&b.port)));
    }

    Mark {
        id: finding.id.clone(),
        check: finding.check.clone(),
        severity: finding.severity.name(),
        is_cleared: finding.state == FindingState::Cleared,
        ports,
        nodes,
        tree,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_is_not_zero_and_large_counts_keep_their_value() {
        let values = [None, Some(0), Some(100), Some(5_000), Some(u32::MAX)];

        let codes = values.map(|value| u32::from(encode(value)));

        assert_eq!(codes, [33, 35, 135, 5_035, 50_035]);
    }
}
