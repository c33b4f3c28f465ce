//! One reading as tables for people.

use super::reading::{Amount, Reading, Row};
use crate::output::cell;
use fabtop_model::text::{bit_rate, listed, percent, scaled};
use fabtop_model::{Role, Unit, Window, time};
use fabtop_terminal::Table;
use std::io::{self, Write};

const MAX_LISTED_ERRORS: usize = 3;

/// Six decimals would show too little of a smaller value, such as a bit error ratio.
const MIN_PLAIN_DECIMAL: f64 = 1e-4;

/// Writes a row for each counter. If it `is_brief`, each port gets one row for all of its own.
pub fn write(
    reading: &Reading,
    title: &str,
    is_brief: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let layout = &reading.frame.layout;
    let mut ports = Table::new("PORT|>SENT|>RECEIVED|>USE|>STALL|ERRORS");
    let mut counters = Table::new("OWNER|COUNTER|>VALUE|UNIT|>RATE|>SHARE|NOTE");

    for &index in &reading.owners {
        let owner = &layout.owners[index];
        let label = layout.label(owner);

        if is_brief
            && owner.port().is_some()
            && let Some(window) = reading.window
        {
            ports.row(port_cells(label, window, index, reading.tick));
            continue;
        }

        for row in reading.rows(index) {
            counters.row(counter_cells(label.clone(), &row));
        }
    }

    let time = time::rfc3339(reading.frame.time);
    writeln!(out, "Input: {title}, at {time}")?;
    ports.write(out)?;
    counters.write(out)?;
    out.flush()
}

fn port_cells(label: String, window: &Window, owner: usize, tick: Option<f64>) -> [String; 6] {
    let load = window.load(owner, tick);
    let errors = window
        .errors(owner)
        .map(|(counter, rise)| format!("{} +{rise}", counter.name));

    // Some drivers count only packets.
    let traffic = |bytes: Option<f64>, packets: Role| {
        let in_packets = || {
            let counters = &window.layout.owners[owner].set.counters;
            let counter = counters.iter().position(|it| it.role == packets)?;
            Some(scaled(window.rate(owner, counter)?, "pkt/s"))
        };
        cell(bytes.map(bit_rate).or_else(in_packets))
    };

    [
        label,
        traffic(load.sent, Role::SentPackets),
        traffic(load.received, Role::ReceivedPackets),
        cell(load.used.map(percent)),
        load.stall.map_or("unknown".into(), percent),
        listed(errors, MAX_LISTED_ERRORS),
    ]
}

fn counter_cells(label: String, row: &Row) -> [String; 7] {
    [
        label,
        row.name.into(),
        cell(row.value.map(amount)),
        row.unit.name().into(),
        cell(row.rate.map(|per_second| rate(per_second, row.unit))),
        cell(row.fraction.map(percent)),
        note(row).into(),
    ]
}

fn amount(value: Amount) -> String {
    match value {
        Amount::Whole(value) => value.to_string(),
        Amount::Fractional(value) if value != 0.0 && value.abs() < MIN_PLAIN_DECIMAL => {
            format!("{value:.2e}")
        }
        Amount::Fractional(value) => format!("{value:.6}"),
    }
}

fn rate(per_second: f64, unit: Unit) -> String {
    if unit == Unit::Bytes {
        bit_rate(per_second)
    } else {
        format!("{}/s", scaled(per_second, ""))
    }
}

fn note(row: &Row) -> &'static str {
    if row.value.is_none() {
        "impossible value"
    } else if row.saturated && row.unit == Unit::Ticks {
        "saturated: stall unknown"
    } else if row.saturated {
        "saturated"
    } else if row.was_reset {
        "was reset"
    } else {
        ""
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_value_does_not_pass_for_zero() {
        assert_eq!(amount(Amount::Fractional(1.5e-12)), "1.50e-12");
        assert_eq!(amount(Amount::Fractional(0.0)), "0.000000");
        assert_eq!(amount(Amount::Fractional(41.5)), "41.500000");
    }

    #[test]
    fn traffic_is_in_bits_and_all_else_in_its_own_unit() {
        assert_eq!(rate(1e9, Unit::Bytes), "8.00 Gb/s");
        assert_eq!(rate(1500.0, Unit::Packets), "1.50 k/s");
    }
}
