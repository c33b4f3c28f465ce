//! What `fabtop bluefield` prints, as tables and as JSON.

use crate::output::{self, cell};
use fabtop_devices::bluefield::presets::{Estimate, EstimateUnit, Preset};
use fabtop_devices::bluefield::{Block, Event, Kind};
use fabtop_model::text::{duration, listed, percent, scaled};
use fabtop_model::{Subject, Window};
use fabtop_terminal::Table;
use serde::Serialize;
use serde_json::{Value, json};

/// How many of a block's events its row in the table names.
const MAX_EVENTS_LISTED: usize = 5;

/// One result in both of its forms.
pub struct View {
    /// The fields that `--json` prints.
    pub json: Value,
    /// What is printed otherwise.
    pub tables: Vec<Table>,
}

/// A block and what it counts.
#[derive(Serialize)]
struct BlockRow<'a> {
    name: &'a str,
    kind: Kind,
    counters: usize,
    /// Fixed registers are neither running nor idle.
    running: Option<bool>,
    events: Vec<Option<Event>>,
    count_clock: Option<u64>,
}

impl BlockRow<'_> {
    fn of(block: &Block) -> BlockRow<'_> {
        BlockRow {
            name: &block.name,
            kind: block.kind,
            counters: block.values.len(),
            running: (block.kind != Kind::Register).then(|| block.is_running()),
            events: block.selected(),
            count_clock: block.count_clock(),
        }
    }

    fn cells(&self) -> [String; 5] {
        let state = match self.running {
            Some(true) => "running",
            Some(false) => "idle",
            None => "",
        };

        let events = self.events.iter().flatten();
        let counted = events.filter(|event| !event.is_disable());

        [
            self.name.into(),
            self.kind.to_string(),
            self.counters.to_string(),
            state.into(),
            listed(counted.map(|event| &event.name), MAX_EVENTS_LISTED),
        ]
    }
}

/// The blocks, and what each counts.
pub fn blocks(blocks: &[Block]) -> View {
    let rows: Vec<BlockRow> = blocks.iter().map(BlockRow::of).collect();

    let mut table = Table::new("BLOCK|KIND|>COUNTERS|STATE|EVENTS");
    for row in &rows {
        table.row(row.cells());
    }

    View {
        json: json!({"blocks": rows}),
        tables: vec![table],
    }
}

/// The events that a block offers. It warns if the driver has cut their list.
pub fn events(block: &Block) -> View {
    let list = block.events();
    if list.cut {
        output::warn(
            "the driver cuts this list at a page; an event that it hides can still be given by \
             number",
        );
    }

    let mut table = Table::new(">NUMBER|EVENT");
    for event in &list.events {
        table.row([format!("{:#x}", event.number), event.name.clone()]);
    }

    View {
        json: json!(list),
        tables: vec![table],
    }
}

/// What one block counted of one event.
#[derive(Serialize)]
struct Count<'a> {
    block: &'a str,
    event: &'a str,
    count: Option<u64>,
    rate: Option<f64>,
}

/// The counts of a measurement, with a preset's estimates.
pub fn measured(window: &Window, preset: Option<&Preset>) -> View {
    let mut counts = counts(window);
    let mut estimates = Vec::new();

    if let Some(preset) = preset {
        // A block of fixed registers has more than the preset asks for.
        let events = preset.events();
        counts.retain(|count| events.iter().any(|event| event == count.event));

        estimates = preset.estimates(|event| total_rate(&counts, event, preset.blocks.len()));
    }

    let seconds = window.duration();
    View {
        json: json!({"seconds": seconds, "counts": counts, "estimates": estimates}),
        tables: vec![count_table(&counts), estimate_table(&estimates, seconds)],
    }
}

fn counts(window: &Window) -> Vec<Count<'_>> {
    let mut counts = Vec::new();

    for (owner_index, owner) in window.layout.owners.iter().enumerate() {
        let Subject::Block { name, .. } = &owner.subject else {
            continue;
        };

        for (counter_index, (slot, counter)) in owner.series().enumerate() {
            counts.push(Count {
                block: name,
                event: &counter.name,
                count: window.delta(slot),
                rate: window.rate(owner_index, counter_index),
            });
        }
    }

    counts
}

/// An event's rate over all blocks, unless one of them has none.
fn total_rate(counts: &[Count], event: &str, blocks: usize) -> Option<f64> {
    let of_event = counts.iter().filter(|count| count.event == event);
    let rates: Vec<f64> = of_event.filter_map(|count| count.rate).collect();

    (rates.len() == blocks).then(|| rates.iter().sum())
}

fn count_table(counts: &[Count]) -> Table {
    let mut table = Table::new("BLOCK|EVENT|>COUNT|>PER SECOND");

    for count in counts {
        table.row([
            count.block.into(),
            count.event.into(),
            cell(count.count),
            cell(count.rate.map(|rate| scaled(rate, ""))),
        ]);
    }

    table
}

fn estimate_table(estimates: &[Estimate], seconds: f64) -> Table {
    let headings = format!("ESTIMATE OVER {}|>VALUE|FORMULA", duration(seconds));
    let mut table = Table::new(&headings);

    for estimate in estimates {
        let value = match (estimate.value, estimate.unit) {
            (Some(share), EstimateUnit::Fraction) => percent(share),
            (Some(rate), EstimateUnit::BytesPerSecond) => scaled(rate, "B/s"),
            (None, _) => "unknown".into(),
        };

        table.row([estimate.name.into(), value, estimate.formula.clone()]);
    }

    table
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads(block: &str, rate: Option<f64>) -> Count<'_> {
        Count {
            block,
            event: "READS",
            count: None,
            rate,
        }
    }

    #[test]
    fn an_events_rate_is_summed_over_the_blocks() {
        let counts = [reads("tile0", Some(1.0)), reads("tile1", Some(2.0))];

        assert_eq!(total_rate(&counts, "READS", 2), Some(3.0));
    }

    #[test]
    fn one_unread_block_leaves_the_rate_unknown() {
        let counts = [reads("tile0", Some(1.0)), reads("tile1", None)];

        assert_eq!(total_rate(&counts, "READS", 2), None);
    }
}
