//! Frames as tables. Rows run owner by owner, so that each follows the same counter's last value.

use crate::tables::{self, Cells, Kind, Table, text};
use fabtop_model::{Frame, Layout, Nanos, Subject};
use parquet::errors::{ParquetError, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

const PORT_KEYS: [(&str, Kind); 5] = [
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
fn port_columns(layout: &Layout) -> Vec<(&str, Vec<Option<usize>>)> {
    let mut columns: BTreeMap<&str, Vec<Option<usize>>> = BTreeMap::new();
    for (at, _) in layout.ports() {
        layout.owners[at].series().for_each(|(slot, counter)| {
            columns.entry(&counter.name).or_insert_with(|| vec![None; layout.owners.len()])[at] = Some(slot)
        });
    }
    columns.into_iter().collect()
}

/// A row for each port and reading. `None` if there are none.
pub fn ports(layout: &Layout, frames: &[Frame]) -> Result<Option<Vec<u8>>> {
    let rows: Vec<_> = layout
        .ports()
        .flat_map(|(at, port)| {
            frames.iter().filter(move |frame| frame.was_read(at)).map(move |frame| (at, port, frame))
        })
        .collect();
    let (counters, nodes) =
        (port_columns(layout), layout.topology.nodes().iter().map(|node| text(&node.id)).collect::<Vec<_>>());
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
        .chain(counters.iter().map(|(name, _)| (own_name(name), Kind::Unsigned)))
        .collect();
    let number = |column: usize, &(at, port, frame): &(usize, fabtop_model::PortId, &Frame)| match column {
        0 => Some(frame.time),
        1 => Some(frame.times[at]),
        2 => Some(at as i64),
        4 => Some(layout.topology[port].number.into()),
        _ => Some(frame.get(counters[column - PORT_KEYS.len()].1[at]?)? as i64),
    };
    let cells = |column| match column {
        3 => {
            Cells::Texts(rows.iter().map(|row| Some(nodes[layout.topology[row.1].node.index()].clone())).collect())
        }
        _ => Cells::Numbers(rows.iter().map(|row| number(column, row)).collect()),
    };
    (!rows.is_empty()).then(|| tables::write(&columns, Vec::new(), cells)).transpose()
}

/// A row for each reading of each counter that is not a port's. `None` if there are none.
pub fn values(layout: &Layout, frames: &[Frame]) -> Result<Option<Vec<u8>>> {
    let owners = layout.owners.iter().enumerate().filter(|(_, owner)| owner.port().is_none());
    let series: Vec<_> = owners
        .flat_map(|(at, owner)| {
            owner.series().map(move |(slot, counter)| {
                (at, slot, [text(layout.source(owner)), text(layout.label(owner)), text(&counter.name)])
            })
        })
        .collect();
    let rows = || {
        series.iter().flat_map(|series| {
            frames.iter().filter(|frame| frame.present[series.1]).map(move |frame| (series, frame))
        })
    };
    let pid = |at: usize| {
        if let Subject::Process(process) = &layout.owners[at].subject { Some(process.pid.into()) } else { None }
    };
    let cells = |column| match column {
        4 | 5 | 7 => {
            Cells::Texts(rows().map(|(series, _)| Some(series.2[(column - 4usize).min(2)].clone())).collect())
        }
        6 => Cells::Numbers(rows().map(|(series, _)| pid(series.0)).collect()),
        _ => Cells::Numbers(
            rows()
                .map(|(&(at, slot, _), frame)| {
                    Some([frame.time, frame.times[at], slot as i64, frame.values[slot] as i64][column])
                })
                .collect(),
        ),
    };
    rows()
        .next()
        .map(|_| tables::write(&VALUE_COLUMNS.map(|(name, kind)| (name.into(), kind)), Vec::new(), cells))
        .transpose()
}

/// Adds a table's rows to `frames`, which are kept in order of time.
pub fn read(table: &Table, of_ports: bool, layout: &Arc<Layout>, frames: &mut Vec<Frame>) -> Result<()> {
    let odd = || ParquetError::General("its rows do not fit its layout".into());
    let keys = |column| table.numbers(column)?.into_iter().collect::<Option<Vec<i64>>>().ok_or_else(odd);
    let (frame_times, times, series) = (keys(0)?, keys(1)?, keys(2)?);
    let all: Vec<Nanos> = frame_times
        .iter()
        .copied()
        .chain(frames.iter().map(|frame| frame.time))
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect();
    if all.len().saturating_mul(layout.series()) > 16 * fabtop_model::limits::SERIES {
        return Err(odd());
    }
    let mut known = std::mem::take(frames).into_iter().peekable();
    frames.extend(all.iter().map(|&time| {
        known.next_if(|frame| frame.time == time).unwrap_or_else(|| Frame::empty(layout.clone(), time))
    }));

    let mut rows = Vec::with_capacity(times.len());
    for ((frame_time, &time), &series) in frame_times.iter().zip(&times).zip(&series) {
        let (frame, series) = (all.partition_point(|known| known < frame_time), series as usize);
        let owner =
            if of_ports { series } else { layout.owners.partition_point(|owner| owner.slots().end <= series) };
        *frames[frame].times.get_mut(owner).ok_or_else(odd)? = time;
        rows.push((frame, series));
    }
    if !of_ports {
        rows.iter().zip(keys(3)?).for_each(|(&(frame, slot), raw)| frames[frame].set(slot, raw as u64));
        return Ok(());
    }
    for (column, (_, slots)) in port_columns(layout).into_iter().enumerate() {
        for (&(frame, owner), raw) in rows.iter().zip(table.numbers(PORT_KEYS.len() + column)?) {
            slots[owner].zip(raw).into_iter().for_each(|(slot, raw)| frames[frame].set(slot, raw as u64));
        }
    }
    Ok(())
}
