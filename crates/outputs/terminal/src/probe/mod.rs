//! What a probe measured, as matrices and a table by size.

mod grid;
#[cfg(test)]
mod tests;

use crate::Table;
use fabtop_model::text::{bit_rate, percent};
use fabtop_model::{Pair, Topology};
use fabtop_tomography::matrix::{Axes, LATE_FACTOR, Layer, Matrix, SLOW_SHARE, matrices};
use grid::Grid;
use std::io::{self, Write};

/// A unit in which a whole matrix is written.
#[derive(Clone, Copy)]
struct Unit {
    name: &'static str,
    /// Its worth in bytes a second, or in seconds.
    worth: f64,
}

const BIT_RATES: [Unit; 3] = [
    Unit {
        name: "kb/s",
        worth: 1e3 / 8.0,
    },
    Unit {
        name: "Mb/s",
        worth: 1e6 / 8.0,
    },
    Unit {
        name: "Gb/s",
        worth: 1e9 / 8.0,
    },
];

const TIMES: [Unit; 2] = [
    Unit {
        name: "us",
        worth: 1e-6,
    },
    Unit {
        name: "ms",
        worth: 1e-3,
    },
];

/// Writes each matrix after an empty line. A large one is cut short, unless `everything` is wanted.
pub fn write(
    topology: &Topology,
    pairs: &[&Pair],
    everything: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    for matrix in matrices(topology, pairs) {
        if let Some(layer) = &matrix.bandwidth {
            let unit = unit_for(layer, &BIT_RATES);
            let slow = format!("a pair is under {} of the usual", percent(SLOW_SHARE));

            writeln!(out, "\n{}", heading(&matrix, "Bandwidth", layer, unit))?;
            Grid::new(&matrix, layer, unit.worth, everything).write(&slow, out)?;
        }

        if let Some(layer) = &matrix.latency {
            let unit = unit_for(layer, &TIMES);
            let late = format!("a pair takes over {LATE_FACTOR} times the usual");

            writeln!(out, "\n{}", heading(&matrix, "Latency", layer, unit))?;
            Grid::new(&matrix, layer, unit.worth, everything).write(&late, out)?;
        }

        if is_sweep(&matrix) {
            writeln!(out, "\nBy size, for the median pair and the worst:")?;
            size_table(&matrix).write(out)?;
        }
    }

    Ok(())
}

fn heading(matrix: &Matrix, quantity: &str, layer: &Layer, unit: Unit) -> String {
    let size = message_size(layer.size);
    let operation = matrix.operation.name();
    let direction = if matrix.both_ways {
        ", both ways at once"
    } else {
        ""
    };
    let cells = match matrix.axes {
        Axes::SenderByReceiver => "from each row to each column",
        Axes::LeafByRail | Axes::HostByRail => "median/worst pair with an end there",
    };

    format!(
        "{quantity} of {size} {operation}s in {}{direction} ({cells}):",
        unit.name
    )
}

/// The largest unit of which the middle cell has at least one.
fn unit_for(layer: &Layer, units: &[Unit]) -> Unit {
    let spreads = layer.cells.values().filter_map(|cell| cell.spread);
    let mut medians: Vec<f64> = spreads.map(|spread| spread.median).collect();
    medians.sort_by(f64::total_cmp);

    let middle = medians
        .get(medians.len() / 2)
        .copied()
        .unwrap_or(f64::INFINITY);
    *units
        .iter()
        .rfind(|unit| unit.worth <= middle)
        .unwrap_or(&units[0])
}

/// One size for bandwidth and another for latency are no sweep.
fn is_sweep(matrix: &Matrix) -> bool {
    let sizes = || matrix.sizes.iter();
    sizes().filter(|size| size.bandwidth.is_some()).count() > 1
        || sizes().filter(|size| size.latency.is_some()).count() > 1
}

fn size_table(matrix: &Matrix) -> Table {
    let mut table = Table::new(">SIZE|>BANDWIDTH|>WORST|>LATENCY|>WORST|>P99|>WORST|>FAILED");

    for size in &matrix.sizes {
        let mut row = vec![message_size(size.size)];

        row.push(
            size.bandwidth
                .map(|spread| bit_rate(spread.median))
                .unwrap_or_default(),
        );
        row.push(
            size.bandwidth
                .map(|spread| bit_rate(spread.worst))
                .unwrap_or_default(),
        );
        for spread in [size.latency, size.latency_p99] {
            row.push(
                spread
                    .map(|spread| latency(spread.median))
                    .unwrap_or_default(),
            );
            row.push(
                spread
                    .map(|spread| latency(spread.worst))
                    .unwrap_or_default(),
            );
        }
        if size.failures > 0 {
            row.push(size.failures.to_string());
        }

        table.row(row);
    }

    table
}

fn latency(seconds: f64) -> String {
    let unit = TIMES
        .iter()
        .rfind(|unit| unit.worth <= seconds)
        .unwrap_or(&TIMES[0]);
    format!("{:.2} {}", seconds / unit.worth, unit.name)
}

/// A size exactly, in the largest unit that divides it.
fn message_size(bytes: u32) -> String {
    for (name, worth) in [("MiB", 1 << 20), ("KiB", 1 << 10)] {
        if bytes >= worth && bytes.is_multiple_of(worth) {
            return format!("{} {name}", bytes / worth);
        }
    }

    format!("{bytes} B")
}
