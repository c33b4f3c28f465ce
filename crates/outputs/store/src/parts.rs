//! Frames as tables. Rows run owner by owner, so that each follows the same counter's last value.

use crate::tables::{self, Cells, Kind, text};
use fabtop_model::{Frame, Layout, Subject};
use parquet::errors::Result;
use std::collections::BTreeMap;

pub const PORT_KEYS: [(&str, Kind); 5] = [
    ("frame_time", Kind::Time),
    ("time", Kind::Time),
    ("series", Kind::Signed),
    ("node", Kind::Text),
    ("port", Kind::Signed),
];
const VALUE_COLUMNS: [(&str, Kind); 8] = [
    ("frame_time", Kind::Time),
    ("time", Kind::Time),
    ("series", Kind::Signed),
    ("raw", Kind::Signed),
    ("source", Kind::Text),
    ("owner", Kind::Text),
    ("pid", Kind::Signed),
    ("name", Kind::Text),
];

/// The names of all ports' counters, each with its slot for each owner.
pub fn port_columns(layout: &Layout) -> Vec<(&str, Vec<Option<usize>>)> {
    let mut columns: BTreeMap<&str, Vec<Option<usize>>> = BTreeMap::new();
    for (at, _) in layout.ports() {
        layout.owners[at].series().for_each(|(slot, counter)| {
            columns
                .entry(&counter.name)
                .or_insert_with(|| vec![None; layout.owners.len()])[at] = Some(slot)
        });
    }
    columns.into_iter().collect()
}

/// A row for each port and reading. `None` if there are none.
pub fn ports(layout: &Layout, frames: &[Frame]) -> Result<Option<Vec<u8>>> {
    let rows: Vec<_> = layout
        .ports()
        .flat_map(|(at, port)| {
            frames
                .iter()
                .filter(move |frame| frame.was_read(at))
                .map(move |frame| (at, port, frame))
        })
        .collect();
    let (counters, nodes) = (
        port_columns(layout),
        layout
            .topology
            .nodes()
            .iter()
            .map(|node| text(&node.id))
            .collect::<Vec<_>>(),
    );
    let own_name = |name: &str| {
        if PORT_KEYS.iter().any(|key| key.0.eq_ignore_ascii_case(name)) {
            format!("counter_{name}")
        } else {
            name.into()
        }
    };
    let columns: Vec<(String, Kind)> = PORT_KEYS
        .map(|(name, kind)| (name.into(), kind))
        .into_iter()
        .chain(
            counters
                .iter()
                .map(|(name, _)| (own_name(name), Kind::Unsigned)),
        )
        .collect();
    let number =
        |column: usize, &(at, port, frame): &(usize, fabtop_model::PortId, &Frame)| match column {
            0 => Some(frame.time),
            1 => Some(frame.times[at]),
            2 => Some(at as i64),
            4 => Some(layout.topology[port].number.into()),
            _ => Some(frame.get(counters[column - PORT_KEYS.len()].1[at]?)? as i64),
        };
    let cells = |column| match column {
        3 => Cells::Texts(
            rows.iter()
                .map(|row| Some(nodes[layout.topology[row.1].node.index()].clone()))
                .collect(),
        ),
        _ => Cells::Numbers(rows.iter().map(|row| number(column, row)).collect()),
    };
    (!rows.is_empty())
        .then(|| tables::write(&columns, Vec::new(), cells))
        .transpose()
}

/// A row for each reading of each counter that is not a port's. `None` if there are none.
pub fn values(layout: &Layout, frames: &[Frame]) -> Result<Option<Vec<u8>>> {
    let owners = layout
        .owners
        .iter()
        .enumerate()
        .filter(|(_, owner)| owner.port().is_none());
    let series: Vec<_> = owners
        .flat_map(|(at, owner)| {
            owner.series().map(move |(slot, counter)| {
                (
                    at,
                    slot,
                    [
                        text(layout.source(owner)),
                        text(layout.label(owner)),
                        text(&counter.name),
                    ],
                )
            })
        })
        .collect();
    let rows = || {
        series.iter().flat_map(|series| {
            frames
                .iter()
                .filter(|frame| frame.present[series.1])
                .map(move |frame| (series, frame))
        })
    };
    let pid = |at: usize| {
        if let Subject::Process(process) = &layout.owners[at].subject {
            Some(process.pid.into())
        } else {
            None
        }
    };
    let cells = |column| match column {
        4 | 5 | 7 => Cells::Texts(
            rows()
                .map(|(series, _)| Some(series.2[(column - 4usize).min(2)].clone()))
                .collect(),
        ),
        6 => Cells::Numbers(rows().map(|(series, _)| pid(series.0)).collect()),
        _ => Cells::Numbers(
            rows()
                .map(|(&(at, slot, _), frame)| {
                    Some(
                        [
                            frame.time,
                            frame.times[at],
                            slot as i64,
                            frame.values[slot] as i64,
                        ][column],
                    )
                })
                .collect(),
        ),
    };
    rows()
        .next()
        .map(|_| {
            tables::write(
                &VALUE_COLUMNS.map(|(name, kind)| (name.into(), kind)),
                Vec::new(),
                cells,
            )
        })
        .transpose()
}
