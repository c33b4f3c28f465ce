//! The events between dumps of one fabric, which other commands would merge into one.

use super::Args;
use super::listing::Listing;
use crate::input::{Input, InputArgs};
use crate::output::Problems;
use anyhow::{Result, bail};
use fabtop_engine::Outlook;
use fabtop_model::time::{self, SECOND};
use fabtop_model::{Fault, Frame, Layout, Nanos, Role, Topology};
use std::path::Path;
use std::sync::Arc;

/// Compares the files in the order given. Returns `None` unless each is a topology or a log.
pub fn compare(args: &Args) -> Result<Option<Listing>> {
    let paths = &args.input.files;
    let is_dump = |path: &Path| !fabtop_store::is_recording(path);
    if paths.len() < 2 || !paths.iter().all(|path| is_dump(path)) {
        return Ok(None);
    }

    let mut dumps = Vec::new();
    let mut logs = Vec::new();
    for path in paths {
        let flags = InputArgs {
            files: vec![path.clone()],
            since: None,
            until: None,
            ..args.input.clone()
        };

        let dump = super::open(args, &flags, true)?;
        if shows_links(&dump) {
            dumps.push(dump);
        } else if dump.topology().manager_files.log.is_some() {
            logs.push(dump);
        } else {
            return Ok(None);
        }
    }
    if dumps.len() < 2 {
        return Ok(None);
    }

    let mut problems = Problems::default();
    for dump in dumps.iter().chain(&logs) {
        problems.extend(dump.problems.list.clone());
    }
    refuse_unlike(&dumps)?;

    let mut engine = args.checks.engine(&mut dumps[0], Outlook::Now)?;
    let topologies: Vec<Arc<Topology>> = dumps.iter().map(Input::topology).collect();
    let mut events = Vec::new();
    let mut last_time: Option<Nanos> = None;

    for dump in &mut dumps {
        let mut frame = drops_of(dump);
        use_node_guids(&mut frame, &topologies);

        // A copied file may carry any time, so the order on the command line decides.
        frame.time = frame.time.max(last_time.map_or(0, |last| last + SECOND));
        frame.times.fill(frame.time);
        engine.push(&frame);

        // What is wrong in the first dump has not changed.
        let changes = engine.take_last_events();
        if last_time.is_some() {
            events.extend(changes);
        }
        last_time = Some(frame.time);
    }

    // The first dump names the ports of the logs, since it still has those that left.
    let mut with_logs = Topology::clone(&topologies[0]);
    for input in dumps[1..].iter().chain(&logs) {
        with_logs.manager_files.add(&input.topology().manager_files);
    }
    events.extend(super::logged::events(&with_logs));
    events.sort_by_key(|event| event.time);

    let names: Vec<&str> = dumps.iter().map(|dump| dump.name.as_str()).collect();
    Ok(Some(Listing {
        name: names.join(", then "),
        simulated: dumps.iter().any(|dump| dump.simulated),
        events,
        problems: problems.list,
        topologies,
    }))
}

fn shows_links(dump: &Input) -> bool {
    let topology = dump.topology();
    let mut ports = topology.ports().iter();

    ports.any(|port| port.peer.is_some() || port.state.is_some())
}

/// An empty list of events must mean that nothing changed.
fn refuse_unlike(dumps: &[Input]) -> Result<()> {
    let first = dumps[0].topology();
    let has_cables = |dump: &Input| dump.topology().links().next().is_some();

    for dump in dumps {
        let topology = dump.topology();
        if topology.damaged {
            bail!(
                "{} is cut or damaged, so what it lacks says nothing; dump the fabric again",
                dump.name
            );
        }

        let mut nodes = topology.nodes().iter();
        let shares_a_node = nodes.any(|node| first.find(&node.id).is_some());
        if !shares_a_node || has_cables(dump) != has_cables(&dumps[0]) {
            bail!(
                "{} and {} do not show the same thing; give two dumps of one fabric or host",
                dumps[0].name,
                dump.name
            );
        }
    }

    Ok(())
}

/// The dump's topology with its counts of drops. Rates over the time between dumps mean nothing.
fn drops_of(dump: &mut Input) -> Frame {
    let written = dump.written.unwrap_or_else(time::now);
    let mut last = Frame::empty(Layout::new(dump.topology(), []), written);

    let mut frame = Frame::default();
    while dump.read(&mut frame) {
        std::mem::swap(&mut last, &mut frame);
    }

    for owner in &last.layout.owners {
        for (slot, counter) in owner.series() {
            last.present[slot] &= counter.role == Role::Error(Fault::Downed);
        }
    }

    last
}

/// Some tools know an adapter only by its port's GUID, which must not make it another adapter.
fn use_node_guids(frame: &mut Frame, dumps: &[Arc<Topology>]) {
    let topology = Arc::make_mut(&mut Arc::make_mut(&mut frame.layout).topology);

    for node in topology.node_ids() {
        let known_by_port = topology[node].known_by_port;
        let Some(port_guid) = topology[node].id.guid().filter(|_| known_by_port) else {
            continue;
        };

        for dump in dumps {
            if let Some(port) = dump.find_port_guid(port_guid)
                && !dump.node_of(port).known_by_port
            {
                topology.identify(node, dump.node_of(port).id.clone());
            }
        }
    }
}
