//! Ports' counters at the last reading, as a grid that names each counter once.

use super::Things;
use fabtop_model::text::printable;
use fabtop_model::{Counter, PortId, Role};
use serde::Serialize;
use std::collections::HashMap;
use utoipa::ToSchema;

/// The totals of some ports' counters.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Totals {
    /// Each counter that any of the ports has.
    pub counters: Vec<TotalHeading>,
    /// For each port, the total of each counter: a number as text, since it may have 64 bits, or
    /// `saturated`, or `unread`. It is null if the port has no such counter.
    pub values: Vec<Vec<Option<String>>>,
}

/// One counter.
#[derive(Debug, Serialize, ToSchema)]
pub struct TotalHeading {
    /// Its name.
    pub name: String,
    /// The unit of its totals.
    pub unit: &'static str,
    /// Whether it counts errors.
    pub is_error: bool,
}

impl Things<'_> {
    pub(super) fn totals(&self, ports: &[PortId]) -> Totals {
        let mut totals = Totals::default();
        let mut columns: HashMap<&str, usize> = HashMap::new();

        for &port in ports {
            let mut row = Vec::new();

            for (slot, counter) in self.owners[port.index()]
                .iter()
                .flat_map(|owner| owner.series())
            {
                // Levels are shown with their modules.
                if matches!(counter.role, Role::Physical(_)) && counter.is_gauge() {
                    continue;
                }

                let column = *columns
                    .entry(&counter.name)
                    .or_insert(totals.counters.len());
                if column == totals.counters.len() {
                    totals.counters.push(heading(counter));
                }

                row.resize(totals.counters.len(), None);
                row[column] = Some(total(counter, self.scene.frame.get(slot)));
            }

            totals.values.push(row);
        }

        for row in &mut totals.values {
            row.resize(totals.counters.len(), None);
        }

        totals
    }
}

fn heading(counter: &Counter) -> TotalHeading {
    TotalHeading {
        name: printable(&counter.name).into_owned(),
        unit: counter.unit.name(),
        is_error: matches!(counter.role, Role::Error(_)),
    }
}

fn total(counter: &Counter, raw: Option<u64>) -> String {
    let Some(raw) = raw else {
        return "unread".into();
    };
    if counter.is_saturated(raw) {
        return "saturated".into();
    }

    match counter.integer(raw) {
        Some(integer) if counter.scale.fract() == 0.0 => {
            integer.saturating_mul(counter.scale as i128).to_string()
        }
        _ => counter.value(raw).to_string(),
    }
}
