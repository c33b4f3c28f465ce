//! `fabtop decode`: the packets of captures, one by one or summed by queue pair.

use crate::output::{self, Document, SCHEMA_VERSION, cell};
use anyhow::{Context, Result};
use fabtop_model::text::{count, listed};
use fabtop_model::{Nanos, Problem, time};
use fabtop_packets::{Flow, FlowKey, Flows, Layer, Packet};
use fabtop_terminal::Table;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

const MAX_LISTED_FILES: usize = 3;

/// The arguments of `decode`.
#[derive(clap::Args)]
pub struct Args {
    /// Captures in pcap or pcapng, or -
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Sum the packets by queue pair
    #[arg(long)]
    summary: bool,

    /// Print JSON: one object a packet and a line, or with --summary one document
    #[arg(long)]
    json: bool,
}

/// The body of the summary's JSON document.
#[derive(Serialize)]
struct Summary {
    packets: u64,
    flows: Vec<FlowRow>,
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

/// Decodes the files in turn.
pub fn run(args: Args) -> Result<()> {
    let mut out = output::stdout();
    let mut decoder = Decoder {
        args: &args,
        records: 0,
        flows: Flows::default(),
        problems: Vec::new(),
    };

    for path in &args.files {
        decoder.read_file(path, &mut out)?;
    }
    for problem in &decoder.problems {
        output::warn(problem);
    }

    if args.summary {
        decoder.write_summary(&mut out)?;
    }
    Ok(out.flush()?)
}

struct Decoder<'a> {
    args: &'a Args,
    /// How many records all files have had so far, which is the number of the latest.
    records: u64,
    flows: Flows,
    problems: Vec<Problem>,
}

impl Decoder<'_> {
    fn read_file(&mut self, path: &Path, out: &mut impl Write) -> Result<()> {
        let name = path.display();
        let input = fabtop_formats::open(path).with_context(|| format!("cannot read {name}"))?;

        let mut passed_over = 0u64;
        let mut written = Ok(());

        let outcome = fabtop_packets::read(input, |record| {
            self.records += 1;

            match record.packet {
                Some(packet) => written = self.take(record.time, &packet, out),
                None => passed_over += 1,
            }

            match written {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        });
        written?;

        if let Some(damage) = outcome.with_context(|| name.to_string())? {
            self.problems.push(Problem::new(&name, damage));
        }
        if passed_over > 0 {
            let packets = count(passed_over, "packet");
            let message =
                format!("passed over {packets}: not InfiniBand or RoCE, or cut within the headers");
            self.problems.push(Problem::new(&name, message));
        }

        Ok(())
    }

    fn take(&mut self, time: Nanos, packet: &Packet, out: &mut impl Write) -> io::Result<()> {
        if self.args.summary {
            self.flows.add(packet);
            Ok(())
        } else if self.args.json {
            serde_json::to_writer(&mut *out, &packet_object(self.records, time, packet))?;
            writeln!(out)
        } else {
            write_packet_line(self.records, time, packet, out)
        }
    }

    fn write_summary(self, out: &mut impl Write) -> Result<()> {
        let flows = self.flows.largest_first().into_iter();
        let flows: Vec<FlowRow> = flows.map(|(key, sums)| FlowRow::new(key, sums)).collect();

        if !self.args.json {
            return Ok(flow_table(flows).write(out)?);
        }

        let files = self.args.files.iter().map(|path| path.display());
        let document = Document {
            schema_version: SCHEMA_VERSION,
            simulated: false,
            input: &listed(files, MAX_LISTED_FILES),
            body: Summary {
                packets: self.records,
                flows,
            },
            problems: &self.problems,
        };
        output::json(&document, out)
    }
}

fn flow_table(flows: Vec<FlowRow>) -> Table {
    let mut table = Table::new(
        "SOURCE|DESTINATION|>QP|>FROM QP|>PACKETS|>BYTES|>GAPS|>RESENT|>NAKS|>CONGESTION|>BAD CRC",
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
            flow.sums.congestion_marks.to_string(),
            flow.sums.bad_crcs.to_string(),
        ]);
    }

    table
}

fn write_packet_line(
    number: u64,
    time: Nanos,
    packet: &Packet,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "{number} {} ", time::rfc3339(time))?;
    write!(out, "{} > {} ", packet.source, packet.destination)?;
    write!(
        out,
        "qp {:#x} psn {} ",
        packet.queue_pair(),
        packet.sequence()
    )?;

    match packet.mad_name() {
        Some(name) => write!(out, "{name}")?,
        None => write!(out, "{}", packet.opcode())?,
    }

    if let Some(route) = packet.directed_route() {
        write!(out, " path 0")?;
        for port in route.path {
            write!(out, ",{port}")?;
        }
    }

    write!(out, " {} B", packet.payload_bytes)?;

    if packet.is_nak() {
        write!(out, " NAK")?;
    }
    if packet.tells_of_congestion() {
        write!(out, " CONGESTION")?;
    }
    if packet.icrc_good == Some(false) {
        write!(out, " BAD-ICRC")?;
    }
    if packet.vcrc_good == Some(false) {
        write!(out, " BAD-VCRC")?;
    }

    writeln!(out)
}

fn packet_object(number: u64, time: Nanos, packet: &Packet) -> Value {
    let mut object = json!({
        "schema_version": SCHEMA_VERSION,
        "simulated": false,
        "number": number,
        "time": time::rfc3339(time),
        "link": packet.link,
        "source": packet.source.to_string(),
        "destination": packet.destination.to_string(),
        "operation": packet.opcode().to_string(),
        "payload_bytes": packet.payload_bytes,
        "icrc_good": packet.icrc_good,
        "vcrc_good": packet.vcrc_good,
        "congestion": packet.tells_of_congestion(),
    });

    for layer in &packet.layers {
        object[layer.header.name] = header_object(layer);
    }

    if let Some(name) = packet.mad_name() {
        object["mad"]["name"] = name.into();
    }
    if let Some(route) = packet.directed_route() {
        object["directed_route"] = json!({
            "hop_pointer": route.hop_pointer,
            "hop_count": route.path.len(),
            "path": route.path,
        });
    }

    object
}

fn header_object(layer: &Layer) -> Value {
    let mut object = Map::with_capacity(layer.header.fields.len());

    for &(name, field) in layer.header.fields {
        let number = field.get(layer.bytes);

        // JSON's numbers cannot be trusted with 64 bits.
        let value = match field.bits {
            64 => format!("{number:#018x}").into(),
            _ => number.into(),
        };
        object.insert(name.to_owned(), value);
    }

    object.into()
}
