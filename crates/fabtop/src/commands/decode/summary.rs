//! The sums of `decode --summary`.

use crate::output::cell;
use fabtop_model::text::count;
use fabtop_packets::{Flow, FlowKey, Flows, PauseSums, Pauses, Record};
use fabtop_terminal::Table;
use serde::Serialize;
use std::io::{self, Write};

/// The sums while records are still being read.
#[derive(Default)]
pub struct Sums {
    flows: Flows,
    pauses: Pauses,
    copies: u64,
}

impl Sums {
    #[inline]
    pub fn add(&mut self, record: &Record) {
        if record.is_copy {
            self.copies += 1;
        } else if let Some(packet) = &record.packet {
            self.flows.add(packet);
        } else if let Some(pause) = &record.pause {
            self.pauses.add(pause);
        }
    }

    pub fn into_summary(self, records: u64) -> Summary {
        let flows = self.flows.largest_first().into_iter();

        Summary {
            packets: records,
            copies: self.copies,
            flows: flows.map(|(key, sums)| FlowRow::new(key, sums)).collect(),
            pauses: self.pauses.by_sender(),
        }
    }
}

/// The body of the summary's JSON document.
#[derive(Serialize)]
pub struct Summary {
    packets: u64,
    copies: u64,
    flows: Vec<FlowRow>,
    pauses: Vec<PauseSums>,
}

impl Summary {
    /// Writes the tables, and says what they leave out.
    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        let unchecked: u64 = self.flows.iter().map(|flow| flow.sums.unchecked_crcs).sum();
        let has_flows = !self.flows.is_empty();
        let has_pauses = !self.pauses.is_empty();

        if has_flows || !has_pauses {
            flow_table(self.flows).write(out)?;
        }
        if has_flows && has_pauses {
            writeln!(out)?;
        }
        if has_pauses {
            pause_table(self.pauses).write(out)?;
        }

        if unchecked > 0 {
            let packets = count(unchecked, "packet");
            writeln!(
                out,
                "The capture cut {packets} before the CRC. To check all, capture with tcpdump -s 0."
            )?;
        }
        if self.copies > 0 {
            let packets = count(self.copies, "packet");
            writeln!(
                out,
                "The sums leave out {packets} that another interface had already seen."
            )?;
        }

        Ok(())
    }
}

#[derive(Serialize)]
struct FlowRow {
    #[serde(flatten)]
    sums: Flow,
    source: String,
    destination: String,
    dest_qp: u32,
    source_qp: Option<u32>,
}

impl FlowRow {
    fn new(key: FlowKey, sums: Flow) -> FlowRow {
        FlowRow {
            sums,
            source: key.source.to_string(),
            destination: key.destination.to_string(),
            dest_qp: key.dest_qp,
            source_qp: key.source_qp,
        }
    }
}

fn flow_table(flows: Vec<FlowRow>) -> Table {
    let mut table = Table::new(
        "SOURCE|DESTINATION|>QP|>FROM QP|>PACKETS|>BYTES|>GAPS|>RESENT|>NAKS|>MARKED|>CNPS|>BAD CRC",
    );

    for flow in flows {
        table.row([
            flow.source,
            flow.destination,
            format!("{:#x}", flow.dest_qp),
            cell(flow.source_qp.map(|number| format!("{number:#x}"))),
            flow.sums.packets.to_string(),
            flow.sums.bytes.to_string(),
            flow.sums.sequence_gaps.to_string(),
            flow.sums.retransmissions.to_string(),
            flow.sums.naks.to_string(),
            (flow.sums.congestion_marks - flow.sums.cnps).to_string(),
            flow.sums.cnps.to_string(),
            bad_crcs(&flow.sums),
        ]);
    }

    table
}

/// The bad CRCs, with the number of packets that were checked unless all were.
fn bad_crcs(flow: &Flow) -> String {
    let checked = flow.packets - flow.unchecked_crcs;

    if flow.unchecked_crcs == 0 {
        flow.bad_crcs.to_string()
    } else if checked == 0 {
        "unchecked".into()
    } else {
        format!("{} of {checked}", flow.bad_crcs)
    }
}

fn pause_table(senders: Vec<PauseSums>) -> Table {
    let mut table = Table::new("PAUSES FROM|>PRIORITY|>PAUSES|>RESUMES|>QUANTA");

    for sums in senders {
        let priority = sums.priority.map(|priority| priority.to_string());

        table.row([
            sums.source,
            priority.unwrap_or_else(|| "link".into()),
            sums.pauses.to_string(),
            sums.resumes.to_string(),
            sums.quanta.to_string(),
        ]);
    }

    table
}
