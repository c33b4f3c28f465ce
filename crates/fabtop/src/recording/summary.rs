//! What a wrapped job's recording adds up to, over all its nodes.

use crate::input::{InputArgs, OpenOptions};
use crate::output::cell;
use anyhow::Result;
use fabtop_model::text::{bit_rate, count, duration, listed, scaled};
use fabtop_model::{Counter, Frame, LinkLayer, PortId, Subject, Topology, Window, Windower, tofu};
use fabtop_terminal::Table;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

/// With more ports than this, those of one rail share a row.
const SEPARATE_PORTS: usize = 32;

#[derive(Default)]
struct Totals {
    ports: BTreeSet<PortId>,
    sent: f64,
    received: f64,
    peak: f64,
    /// Seconds, for each lane or else for the port. `None` once any of it is unknown.
    stalled: BTreeMap<Option<u8>, Option<f64>>,
    errors: BTreeMap<String, u64>,
}

fn row_name(topology: &Topology, port: PortId, many: bool) -> String {
    match topology.node_of(port).host_and_rail() {
        _ if topology[port].link_layer == LinkLayer::Tofu => {
            format!(
                "TofuD axis {}",
                &tofu::port_name(topology[port].number)[..1]
            )
        }
        Some((_, rail)) if many => format!("rail {rail}"),
        _ if many => "other ports".into(),
        _ => topology.label(port),
    }
}

fn add(window: &Window, rows: &mut BTreeMap<String, Totals>) {
    let many = window.layout.ports().count() > SEPARATE_PORTS;
    for (at, port) in window
        .layout
        .ports()
        .filter(|&(at, _)| window.seconds[at] > 0.0)
    {
        let (totals, load, seconds) = (
            rows.entry(row_name(&window.layout.topology, port, many))
                .or_default(),
            window.load(at, None),
            window.seconds[at],
        );
        let (sent, received, set) = (
            load.sent.unwrap_or(0.0),
            load.received.unwrap_or(0.0),
            &window.layout.owners[at].set,
        );
        (totals.sent, totals.received, totals.peak) = (
            totals.sent + sent * seconds,
            totals.received + received * seconds,
            totals.peak.max(sent).max(received),
        );
        totals.ports.insert(port);
        let lanes: Vec<_> = set
            .lane_stalls
            .iter()
            .filter(|_| set.stall.is_none())
            .map(|&(lane, counter)| (Some(lane), window.stall(at, counter, None)))
            .collect();
        for (lane, stall) in if lanes.is_empty() {
            vec![(None, load.stall)]
        } else {
            lanes
        } {
            let total = totals.stalled.entry(lane).or_insert(Some(0.0));
            *total = total
                .zip(stall)
                .map(|(total, stall)| total + stall * seconds);
        }
        window.errors(at).for_each(|(counter, rise)| {
            *totals.errors.entry(counter.name.clone()).or_default() += rise
        });
    }
}

pub fn print(folder: &std::path::Path) -> Result<()> {
    let mut input = InputArgs {
        files: vec![folder.into()],
        skew: Some(std::time::Duration::ZERO),
        ..InputArgs::default()
    }
    .open(OpenOptions::default())?;
    let (mut windower, mut frame, mut rows, mut seconds) =
        (Windower::default(), Frame::default(), BTreeMap::new(), 0.0);
    let mut finals: BTreeMap<String, (Counter, BTreeMap<String, u64>)> = BTreeMap::new();
    while input.read(&mut frame) {
        for owner in frame
            .layout
            .owners
            .iter()
            .filter(|owner| matches!(owner.subject, Subject::Process(_)))
        {
            for (raw, counter) in owner
                .series()
                .filter_map(|(slot, counter)| Some((frame.get(slot)?, counter)))
            {
                finals
                    .entry(counter.name.clone())
                    .or_insert_with(|| (counter.clone(), BTreeMap::new()))
                    .1
                    .insert(frame.layout.key(owner), raw);
            }
        }
        if let Some(window) = windower.push(&frame) {
            seconds += window.duration();
            add(window, &mut rows);
        }
    }
    let (mut ports, mut counters) = (
        Table::new("PORT|>SENT|>RECEIVED|>PEAK|STALLED (MEAN)|ERRORS"),
        Table::new("COUNTER|>FINAL VALUE|UNIT|>PROCESSES"),
    );
    for (name, totals) in rows {
        let stall = |(lane, seconds): (&Option<u8>, &Option<f64>)| {
            format!(
                "{}{}",
                cell(lane.map(|lane| format!("VC{lane} "))),
                seconds.map_or("unknown".into(), |seconds| duration(
                    seconds / totals.ports.len() as f64
                ))
            )
        };
        let errors = if totals.errors.is_empty() {
            "none".into()
        } else {
            listed(
                totals
                    .errors
                    .iter()
                    .map(|(name, rise)| format!("{name} +{rise}")),
                3,
            )
        };
        ports.row([
            name,
            scaled(totals.sent.round(), "B"),
            scaled(totals.received.round(), "B"),
            bit_rate(totals.peak),
            listed(totals.stalled.iter().map(stall), 16),
            errors,
        ]);
    }
    for (name, (counter, values)) in finals {
        let sum: i128 = values
            .values()
            .map(|&raw| counter.integer(raw).unwrap_or_default())
            .sum();
        counters.row([
            name,
            if counter.scale == 1.0 {
                sum.to_string()
            } else {
                format!("{:.6}", sum as f64 * counter.scale)
            },
            counter.unit.name().into(),
            values.len().to_string(),
        ]);
    }
    // In one write, so that a launcher does not mix it with other output.
    let mut text = format!(
        "\nfabtop summary of {}, {}, recorded in {}\n",
        duration(seconds),
        count(frame.layout.ports().count(), "port"),
        input.title()
    )
    .into_bytes();
    if frame.layout.owners.is_empty() {
        text.extend(b"No device or instrumented process was found; `fabtop ports` says what is looked for.\n");
    }
    ports
        .write(&mut text)
        .and_then(|()| counters.write(&mut text))?;
    Ok(std::io::stderr().write_all(&text)?)
}
