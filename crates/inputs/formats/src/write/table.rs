//! The counter table: a row for each port and reading.

use fabtop_model::{Frame, time};
use std::io::{Result, Write};

/// Writes a new header whenever a frame brings a counter that the last header lacks.
#[derive(Default)]
pub struct CounterTable {
    columns: Vec<String>,
}

/// Text that neither splits a row nor runs as a spreadsheet's formula.
fn cell(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() || ",\"".contains(c), "_");
    if text.starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}

impl CounterTable {
    /// Writes those of `owners` that are ports, and the counters that `patterns` select.
    pub fn write(
        &mut self,
        frame: &Frame,
        owners: &[usize],
        patterns: &[String],
        out: &mut dyn Write,
    ) -> Result<()> {
        let (layout, known) = (&frame.layout, self.columns.len());
        let ports = || {
            owners
                .iter()
                .filter_map(|&at| Some((at, layout.owners[at].port()?)))
        };
        if known == 0 && layout.topology.simulated {
            writeln!(out, "{}", crate::read::SIMULATED)?;
        }
        if let Some([x, y, z, ..]) = layout.topology.extent.filter(|_| known == 0) {
            writeln!(out, "# TofuD extent: {x}x{y}x{z}")?;
        }
        let mut sets: Vec<_> = ports().map(|(at, _)| &layout.owners[at].set).collect();
        sets.dedup_by_key(|set| std::sync::Arc::as_ptr(set));
        for counter in sets.iter().flat_map(|set| &set.counters) {
            if !self.columns.contains(&counter.name)
                && fabtop_model::catalogue::is_selected(patterns, &counter.name)
            {
                self.columns.push(counter.name.clone());
            }
        }
        if self.columns.len() > known {
            writeln!(
                out,
                "timestamp,node_guid,port_num,{}",
                self.columns
                    .iter()
                    .map(|name| cell(name))
                    .collect::<Vec<_>>()
                    .join(",")
            )?;
        }
        for (at, port) in ports().filter(|&(at, _)| frame.was_read(at)) {
            let owner = &layout.owners[at];
            write!(
                out,
                "{},{},{}",
                time::rfc3339(frame.times[at]),
                cell(&layout.topology.node_of(port).id.to_string()),
                layout.topology[port].number
            )?;
            for name in &self.columns {
                match owner
                    .set
                    .position(name)
                    .and_then(|place| frame.get(owner.first + place))
                {
                    Some(raw) => write!(out, ",{raw}")?,
                    None => write!(out, ",")?,
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
