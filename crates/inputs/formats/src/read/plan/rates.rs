//! The ways in which plans write a cable's rate.

use crate::text::numbers::exact_count;
use fabtop_model::{Rate, Speed};

/// A rate that has each figure in Gb/s. Any other of the same bandwidth satisfies the plan too.
const RATES: [&str; 10] = [
    "1xEDR", "4xSDR", "4xDDR", "4xQDR", "4xFDR", "2xEDR", "4xEDR", "4xHDR", "4xNDR", "4xXDR",
];

const UNITS: [&str; 9] = [
    "", "g", "gig", "gbit", "gb", "gbe", "gbps", "gb/s", "gbit/s",
];

/// A larger figure is in Mb/s, as in UFM's plans.
const MAX_GBPS: f64 = 5000.0;

/// Reads `4xHDR`, `HDR` for the usual four lanes, `HDR100`, `200G` or `200000`.
pub fn planned_rate(cell: &str) -> Option<Rate> {
    let joined = cell.replace(' ', "");
    if let Some(rate) = named(&joined).or_else(|| of_gbps(&joined)) {
        return Some(rate);
    }

    // In `NDR 200G` the figure says more than the name.
    let words = || cell.split([' ', '(', ')', '-', '_']);
    let is_figure = |word: &&str| word.ends_with(char::is_alphabetic);
    let figure = words().filter(is_figure).find_map(of_gbps);
    figure.or_else(|| words().find_map(named))
}

/// Reads a speed such as `NDR`, whose lanes such as `2x` have a column of their own.
pub fn rate_of_lanes(width: &str, speed: &str) -> Option<Rate> {
    let lanes = width.trim_matches(['x', 'X']);
    Rate::parse(&format!("{lanes}x{speed}")).filter(|rate| rate.speed != Speed::Unknown)
}

fn named(text: &str) -> Option<Rate> {
    let is_known = |rate: &Rate| rate.speed != Speed::Unknown;

    let rate = Rate::parse(text).filter(is_known);
    let rate = rate.or_else(|| Rate::parse(&format!("4x{text}")).filter(is_known));
    rate.or_else(|| with_figure(text))
}

/// Reads `HDR100` or `NDR200`, whose figure gives the lanes.
fn with_figure(text: &str) -> Option<Rate> {
    let (name, figure) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
    let speed = Speed::named(name);
    let gbps = gbps(figure)?;

    let mut rates = [1, 2, 4].into_iter().map(|width| Rate { width, speed });
    rates.find(|rate| rate.nominal_gbps() == Some(gbps))
}

fn of_gbps(text: &str) -> Option<Rate> {
    let gbps = gbps(text)?;

    let mut rates = RATES.into_iter().filter_map(Rate::parse);
    rates.find(|rate| rate.nominal_gbps() == Some(gbps))
}

/// Reads `400`, `400G` or `400000`.
pub fn gbps(text: &str) -> Option<f64> {
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let (figure, unit) = text.split_at(unit_start);
    if !UNITS.contains(&unit.to_lowercase().as_str()) {
        return None;
    }

    let figure = exact_count(figure)? as f64;
    Some(if figure > MAX_GBPS {
        figure / 1e3
    } else {
        figure
    })
}
