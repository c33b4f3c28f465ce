//! The web page. Its script puts every name into the page as text, never as markup.

use crate::api::{self, MAX_MAP_FINDINGS, MapDocument, PortHistory};
use fabtop_engine::{Figure, RecentHistory};
use fabtop_model::PortId;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const PAGE: &str = include_str!("../web/page.html");
pub(crate) const SCRIPT: &str = include_str!("../web/page.js");

/// The place in the page where its script goes.
const SCRIPT_PLACEHOLDER: &str = "<!-- script -->";

/// A single file holds the past of this many ports.
const MAX_EMBEDDED_HISTORIES: usize = 3000;

/// How many of each finding's ports are sure to be among them.
const HISTORIES_PER_FINDING: usize = 4;

/// What a single file holds in place of the API.
#[derive(Serialize)]
struct EmbeddedData {
    map: MapDocument,
    histories: BTreeMap<PortId, PortHistory>,
}

/// The page for a server, which has the script and the data at routes of their own.
pub(crate) fn served() -> String {
    PAGE.replace(SCRIPT_PLACEHOLDER, "<script src=\"page.js\"></script>")
}

/// The page as one file that works offline.
pub fn standalone(history: &RecentHistory) -> String {
    let mut histories = BTreeMap::new();
    for port in ports_by_interest(history).take(MAX_EMBEDDED_HISTORIES) {
        histories.insert(port, PortHistory::new(history, port));
    }

    let map = MapDocument::new(history);
    let data = api::to_json(&EmbeddedData { map, histories });

    // With no < in the data, no name in it can end the element.
    let data = data.replace('<', "\\u003c");
    let scripts = format!(
        "<script type=\"application/json\" id=\"data\">{data}</script>\n\
         <script>{SCRIPT}</script>"
    );

    PAGE.replace(SCRIPT_PLACEHOLDER, &scripts)
}

/// The ports in findings, and then all ports by their errors, their stall and their use.
fn ports_by_interest(history: &RecentHistory) -> impl Iterator<Item = PortId> {
    let topology = &history.topology;

    let findings = history.report.findings.iter().take(MAX_MAP_FINDINGS);
    let at_fault = findings
        .flat_map(|finding| finding.ports.iter().take(HISTORIES_PER_FINDING))
        .filter_map(|port| topology.find_port(port));

    let mut ranked: Vec<PortId> = topology.port_ids().collect();
    ranked.sort_by_cached_key(|&port| {
        let figures = [Figure::Errors, Figure::Stall, Figure::Use];
        Reverse(figures.map(|figure| history.figure(port, figure)))
    });

    at_fault.chain(ranked)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{history, leaf_with_hosts};
    use fabtop_model::NodeId;
    use serde_json::{Value, json};

    #[test]
    fn a_name_cannot_end_the_element_that_holds_the_data() {
        let mut topology = leaf_with_hosts(1);
        topology[NodeId(0)].description = "</script><b>".into();

        let page = standalone(&history(topology));

        let (_, after_tag) = page.split_once("id=\"data\">").unwrap();
        let (data, _) = after_tag.split_once("</script>").unwrap();
        let data: Value = serde_json::from_str(data).unwrap();
        assert_eq!(data["map"]["ports"][0][0], "</script><b>[1]");
        assert_eq!(data["histories"]["0"]["errors"], json!([3]));
    }
}
