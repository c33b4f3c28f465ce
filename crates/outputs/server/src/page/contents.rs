//! What a single file holds, in order of its worth.

use super::charts::{embed_all_charts, embed_finding_charts, embed_timeline};
use super::embedding::Embedding;
use super::ranks::{embed_rank_charts, embed_rank_pages, embed_ranks};
use super::things::{embed_blamed, embed_cables_and_pairs, embed_devices, embed_pages};
use crate::explore::changes::{EventFilter, changes};
use crate::explore::finding::{FindingDocument, finding};
use crate::explore::layout;
use crate::explore::loads::{MapFigure, Trees, loads};
use crate::explore::overview::overview;
use crate::explore::things::Things;
use crate::explore::{Paging, Scene};
use fabtop_engine::RecentHistory;
use fabtop_model::Finding;

/// How many items the page asks for at once. It is `PAGE_SIZE` in `findings/pager.js`.
const PAGE_SIZE: usize = 50;

/// How many findings come before the map and the lists of hosts, switches and cables.
const FIRST_FINDINGS: usize = 200;

/// Adds each document that a view may ask for.
pub fn embed(scene: &Scene, history: &RecentHistory, embedding: &mut Embedding) {
    let findings = &scene.report.findings;
    let (first_findings, other_findings) = findings.split_at(FIRST_FINDINGS.min(findings.len()));

    // The verdict and the worst findings.
    embed_overview(scene, embedding);
    embed_findings(scene, first_findings, embedding);

    // The timeline and the map.
    embed_map(scene, embedding);
    embed_timeline(history, embedding);

    // The lists of hosts, switches and ranks, and the probe.
    let things = Things::of(scene);
    embed_devices(scene, &things, embedding);
    embed_ranks(scene, &things, history, embedding);

    // The pages and the charts of what findings touch.
    embed_blamed(scene, &things, embedding);
    embed_finding_charts(history, first_findings, embedding);

    // The other findings, and the events.
    embed_findings(scene, other_findings, embedding);
    embed_events(scene, embedding);

    // The pages and the charts of everything else.
    embed_cables_and_pairs(scene, &things, embedding);
    embed_rank_pages(scene, &things, embedding);
    embed_pages(scene, &things, embedding);
    embed_finding_charts(history, other_findings, embedding);
    embed_all_charts(history, embedding);
    embed_rank_charts(scene, history, embedding);
}

/// A page of a list, with the text by which a view asks for it.
struct PageRequest {
    paging: Paging,
    limit: String,
    offset: String,
}

impl PageRequest {
    fn at(offset: usize) -> PageRequest {
        PageRequest {
            paging: Paging {
                offset,
                limit: PAGE_SIZE,
            },
            limit: PAGE_SIZE.to_string(),
            offset: offset.to_string(),
        }
    }

    /// Each page of a list of this length. An empty list has one.
    fn all(total: usize) -> impl Iterator<Item = PageRequest> {
        (0..total.max(1)).step_by(PAGE_SIZE).map(PageRequest::at)
    }

    fn query<'a>(&'a self, more: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
        let own = [
            ("limit", self.limit.as_str()),
            ("offset", self.offset.as_str()),
        ];
        [&own, more].concat()
    }
}

fn embed_overview(scene: &Scene, embedding: &mut Embedding) {
    for page in PageRequest::all(scene.report.findings.len()) {
        embedding.add("overview", &page.query(&[]), || {
            Some(overview(scene, page.paging))
        });
    }
}

fn embed_map(scene: &Scene, embedding: &mut Embedding) {
    let plan = layout::plan(&scene.topology);
    embedding.add("layout", &[], || Some(&plan.document));

    for (name, figure) in [
        ("stall", MapFigure::Stall),
        ("use", MapFigure::Use),
        ("errors", MapFigure::Errors),
    ] {
        let make = || Some(loads(scene, figure, Trees::All));
        embedding.add("loads", &[("figure", name)], make);
    }
}

fn embed_findings(scene: &Scene, findings: &[Finding], embedding: &mut Embedding) {
    for finding in findings {
        let mut offset = 0;
        let mut longest_list = 1;

        while offset < longest_list {
            let page = PageRequest::at(offset);
            embedding.add("finding", &page.query(&[("id", &finding.id)]), || {
                let document = FindingDocument::new(finding, scene, page.paging);
                longest_list = document.longest_list();
                Some(document)
            });

            offset += PAGE_SIZE;
        }
    }
}

fn embed_events(scene: &Scene, embedding: &mut Embedding) {
    let all = changes(scene, None, &EventFilter::default(), Paging::default());

    for page in PageRequest::all(all.events.total) {
        let make = || Some(changes(scene, None, &EventFilter::default(), page.paging));
        embedding.add("changes", &page.query(&[]), make);
    }

    for (kind, total) in all.kinds {
        let filter = EventFilter {
            kind: Some(kind.into()),
            q: None,
        };

        for page in PageRequest::all(total) {
            let make = || Some(changes(scene, None, &filter, page.paging));
            embedding.add("changes", &page.query(&[("kind", kind)]), make);
        }
    }

    // An event may tell of a finding that the report no longer has.
    let first_page = PageRequest::at(0);
    for told in scene
        .events
        .iter()
        .filter_map(|event| event.finding.as_deref())
    {
        let query = first_page.query(&[("id", &told.id)]);
        embedding.add("finding", &query, || {
            finding(scene, &told.id, first_page.paging)
        });
    }
}
