//! The earlier snapshot that `--baseline` names.

use super::{Input, stored};
use anyhow::{Result, bail};
use fabtop_engine::Combiner;
use fabtop_model::{Frame, Layout, Topology};
use fabtop_store::Query;
use std::path::PathBuf;
use std::sync::Arc;

/// The last reading in the files. It is put on the input's topology, so that ports that the files
/// know only by LID are found.
pub fn baseline(paths: &[PathBuf], input: &mut Input) -> Result<Frame> {
    let last = last_reading(paths, input)?;

    let today = fabtop_topology::without_what_changes(&input.topology());
    let nodes_today = today.nodes().len();
    let without_values = Frame::empty(Layout::new(today.into(), []), last.time);

    let mut baseline = Frame::default();
    Combiner::default().combine(&[&without_values, &last], &mut baseline);

    let nodes_apart = nodes_today + last.layout.topology.nodes().len();
    if nodes_today > 0 && baseline.layout.topology.nodes().len() >= nodes_apart {
        bail!(
            "{} has no node or GUID of {}; give a baseline of the same fabric",
            paths[0].display(),
            input.name
        );
    }

    Ok(baseline)
}

/// A bare topology is a reading without values.
fn last_reading(paths: &[PathBuf], input: &mut Input) -> Result<Frame> {
    let mut last = None;
    let mut frame = Frame::default();
    let mut problems = Vec::new();
    let mut bare_topology = None;
    let mut probed = Vec::new();

    for mut collector in stored(paths, &Query::default(), &mut input.problems)?.sources {
        bare_topology = Some(collector.topology());

        while collector.read(&mut frame, &mut problems) {
            last = Some(frame.clone());
        }

        if collector.topology().probe.is_some() {
            probed.push(collector.topology());
        }
    }
    input.problems.extend(problems);

    let bare_frame = bare_topology
        .filter(|topology| !topology.ports().is_empty())
        .map(|topology| Frame::empty(Layout::new(topology, []), 0));

    match last.or(bare_frame) {
        Some(last) if probed.is_empty() => Ok(last),
        Some(last) => Ok(with_probes(last, &probed)),
        None => bail!(
            "{} holds no counters and no links; save a baseline with \
             `fabtop counters --fabric --format csv` or `ibnetdiscover`",
            paths[0].display()
        ),
    }
}

/// Any host of a recording may have written a probe, and not only the one that is read last.
fn with_probes(last: Frame, probed: &[Arc<Topology>]) -> Frame {
    let mut topology = Topology::clone(&last.layout.topology);
    topology.probe = None;

    for other in probed {
        fabtop_topology::merge(&mut topology, other, &mut Vec::new());
    }

    let layout = Layout {
        topology: Arc::new(topology),
        owners: last.layout.owners.clone(),
    };
    Frame {
        layout: Arc::new(layout),
        ..last
    }
}
