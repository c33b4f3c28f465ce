//! A probe's pairs, gathered for people to look at. The marks here guide the eye, and are no verdict.

mod axes;
mod sizes;

pub use axes::Axes;
pub use sizes::SizeSummary;

use axes::Places;
use fabtop_model::{Operation, Pair, Topology};
use std::collections::BTreeMap;

/// A pair stands out below this share of the bandwidth that is usual at its link's rate,
pub const SLOW_SHARE: f64 = 0.75;

/// or above this multiple of the usual latency. A few more hops must not reach it.
pub const LATE_FACTOR: f64 = 3.0;

/// All that was measured with one operation.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// How the data was moved.
    pub operation: Operation,
    /// Whether it went both ways at once.
    pub both_ways: bool,
    /// What the rows and columns are.
    pub axes: Axes,
    /// The names of the rows, in natural order.
    pub rows: Vec<String>,
    /// The names of the columns, in natural order.
    pub columns: Vec<String>,
    /// Bytes a second, with the largest messages. It is `None` if no pair has a result or failed.
    pub bandwidth: Option<Layer>,
    /// The pairs' median seconds, with the smallest messages, if latency was measured.
    pub latency: Option<Layer>,
    /// All pairs at each size, from the smallest.
    pub sizes: Vec<SizeSummary>,
}

/// One quantity over a matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// The bytes in each message.
    pub size: u32,
    /// The cells in which something was tried.
    pub cells: BTreeMap<Position, Cell>,
    /// All the cells of each column as one.
    pub totals: BTreeMap<usize, Cell>,
}

/// Where a cell is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// An index of [`Matrix::rows`].
    pub row: usize,
    /// An index of [`Matrix::columns`].
    pub column: usize,
}

/// The pairs that have an end in one place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    /// What they measured, unless all failed.
    pub spread: Option<Spread>,
    /// One of them is far worse than is usual.
    pub stands_out: bool,
    /// Most of them are far worse than is usual or failed, so the cause is likely to be here.
    pub is_mostly_bad: bool,
    /// One of them failed, at any size.
    pub has_failure: bool,
}

/// The middle and the bad end of some values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The middle value. Of two in the middle it is the better, since `worst` tells of the bad half.
    pub median: f64,
    /// The lowest bandwidth, or the highest latency.
    pub worst: f64,
}

#[derive(Clone, Copy)]
enum Quantity {
    Bandwidth,
    Latency,
}

impl Quantity {
    /// The size of the messages with which the pair measured this, or would have.
    fn size(self, pair: &Pair) -> Option<u32> {
        match self {
            Quantity::Bandwidth => Some(pair.size),
            Quantity::Latency => pair.latency.map(|latency| latency.size),
        }
    }

    /// A failed pair's figures cannot be trusted.
    fn value(self, pair: &Pair) -> Option<f64> {
        let value = match self {
            Quantity::Bandwidth => pair.bandwidth,
            Quantity::Latency => pair.latency.map(|latency| latency.median),
        };
        value.filter(|value| value.is_finite() && pair.failure.is_none())
    }

    fn spread(self, mut values: Vec<f64>) -> Option<Spread> {
        values.sort_by(f64::total_cmp);
        if let Quantity::Latency = self {
            values.reverse();
        }

        Some(Spread {
            worst: *values.first()?,
            median: values[values.len() / 2],
        })
    }

    fn stands_out(self, value: f64, usual: f64) -> bool {
        match self {
            Quantity::Bandwidth => value < usual * SLOW_SHARE,
            Quantity::Latency => value > usual * LATE_FACTOR,
        }
    }
}

/// A cell in the making.
#[derive(Default)]
struct Tally {
    values: Vec<f64>,
    outliers: usize,
    failures: usize,
}

impl Tally {
    fn add(&mut self, other: &Tally) {
        self.values.extend_from_slice(&other.values);
        self.outliers += other.outliers;
        self.failures += other.failures;
    }

    fn into_cell(self, quantity: Quantity) -> Cell {
        let bad = self.outliers + self.failures;
        let good = self.values.len() - self.outliers;

        Cell {
            spread: quantity.spread(self.values),
            stands_out: self.outliers > 0,
            is_mostly_bad: bad > good,
            has_failure: self.failures > 0,
        }
    }
}

/// A matrix for each operation among the pairs.
pub fn matrices(topology: &Topology, pairs: &[&Pair]) -> Vec<Matrix> {
    let mut by_operation: BTreeMap<_, Vec<&Pair>> = BTreeMap::new();
    for &pair in pairs {
        by_operation
            .entry((pair.operation, pair.both_ways))
            .or_default()
            .push(pair);
    }

    let mut matrices = Vec::new();
    for ((operation, both_ways), pairs) in by_operation {
        let places = Places::of(topology, &pairs);

        matrices.push(Matrix {
            operation,
            both_ways,
            bandwidth: layer(Quantity::Bandwidth, &pairs, &places),
            latency: layer(Quantity::Latency, &pairs, &places),
            sizes: sizes::summaries(&pairs),
            axes: places.axes,
            rows: places.rows,
            columns: places.columns,
        });
    }

    matrices
}

fn layer(quantity: Quantity, pairs: &[&Pair], places: &Places) -> Option<Layer> {
    let size = shown_size(quantity, pairs)?;
    let shown_value = |pair: &Pair| {
        quantity
            .value(pair)
            .filter(|_| quantity.size(pair) == Some(size))
    };

    // A rail of slower adapters is not slow, so each rate has its own usual value.
    let mut values_by_rate: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for pair in pairs {
        if let Some(value) = shown_value(pair) {
            values_by_rate
                .entry(places.rate(pair))
                .or_default()
                .push(value);
        }
    }
    let mut usual = BTreeMap::new();
    for (rate, values) in values_by_rate {
        usual.insert(rate, quantity.spread(values)?.median);
    }

    let mut tallies: BTreeMap<Position, Tally> = BTreeMap::new();
    for pair in pairs {
        for position in places.positions(pair) {
            if pair.failure.is_some() {
                tallies.entry(position).or_default().failures += 1;
            } else if let Some(value) = shown_value(pair) {
                let stands_out = quantity.stands_out(value, usual[&places.rate(pair)]);
                let tally = tallies.entry(position).or_default();
                tally.outliers += usize::from(stands_out);
                tally.values.push(value);
            }
        }
    }

    let mut cells = BTreeMap::new();
    let mut columns: BTreeMap<usize, Tally> = BTreeMap::new();
    for (position, tally) in tallies {
        columns.entry(position.column).or_default().add(&tally);
        cells.insert(position, tally.into_cell(quantity));
    }

    let mut totals = BTreeMap::new();
    for (column, tally) in columns {
        totals.insert(column, tally.into_cell(quantity));
    }

    (!cells.is_empty()).then_some(Layer {
        size,
        cells,
        totals,
    })
}

/// Large messages show what a path can carry, and small ones how long it is.
fn shown_size(quantity: Quantity, pairs: &[&Pair]) -> Option<u32> {
    let sizes = pairs.iter().filter_map(|pair| quantity.size(pair));

    match quantity {
        Quantity::Bandwidth => sizes.max(),
        Quantity::Latency => sizes.min(),
    }
}
