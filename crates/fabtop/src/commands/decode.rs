use crate::output::{self, Document, SCHEMA_VERSION, cell};
use anyhow::{Context, Error, Result};
use fabtop_infiniband::capture::{self, Flows, Packet};
use fabtop_model::text::count;
use fabtop_model::{Nanos, Problem, time};
use fabtop_terminal::Table;
use serde_json::{Map, Value, json};
use std::io::Write;
use std::path::PathBuf;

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

fn object(number: u64, at: Nanos, packet: &Packet) -> Value {
    let mut object = json!({"schema_version": SCHEMA_VERSION, "simulated": false, "number": number, "time": time::rfc3339(at), "link": packet.link,
        "source": packet.source.to_string(), "destination": packet.destination.to_string(), "operation": capture::opcode_name(packet.opcode()),
        "payload_bytes": packet.payload_bytes, "icrc_good": packet.icrc_good, "vcrc_good": packet.vcrc_good, "congestion": packet.tells_of_congestion()});
    for (header, bytes) in &packet.headers {
        // JSON's numbers cannot be trusted with 64 bits.
        let value = |field: fabtop_infiniband::wire::Field| {
            if field.1 == 64 {
                json!(format!("{:#018x}", field.get(bytes)))
            } else {
                json!(field.get(bytes))
            }
        };
        object[header.name] = header
            .fields
            .iter()
            .map(|&(name, field)| (name.to_owned(), value(field)))
            .collect::<Map<_, _>>()
            .into();
    }
    packet
        .mad_name()
        .into_iter()
        .for_each(|name| object["mad"]["name"] = name.into());
    packet
        .directed_route()
        .into_iter()
        .for_each(|(pointer, path)| {
            object["directed_route"] =
                json!({"hop_pointer": pointer, "hop_count": path.len(), "path": path})
        });
    object
}

fn line(number: u64, at: Nanos, packet: &Packet) -> String {
    let what = packet
        .mad_name()
        .unwrap_or_else(|| capture::opcode_name(packet.opcode()));
    let route = packet.directed_route().map(|(_, path)| {
        path.iter().fold(" path 0".into(), |route: String, port| {
            format!("{route},{port}")
        })
    });
    let flags = [
        (packet.is_nak(), " NAK"),
        (packet.tells_of_congestion(), " CONGESTION"),
        (packet.icrc_good == Some(false), " BAD-ICRC"),
        (packet.vcrc_good == Some(false), " BAD-VCRC"),
    ];
    let flags: String = flags
        .iter()
        .filter(|flag| flag.0)
        .map(|flag| flag.1)
        .collect();
    format!(
        "{number} {} {} > {} qp {:#x} psn {} {what}{} {} B{flags}",
        time::rfc3339(at),
        packet.source,
        packet.destination,
        packet.queue_pair(),
        packet.sequence(),
        cell(route),
        packet.payload_bytes
    )
}

pub fn run(args: Args) -> Result<()> {
    let (mut out, mut flows, mut problems, mut number) =
        (output::stdout(), Flows::default(), Vec::new(), 0);
    for path in &args.files {
        let (input, mut written, mut others) = (
            fabtop_formats::open(path)
                .with_context(|| format!("cannot read {}", path.display()))?,
            Ok(()),
            0u64,
        );
        let cut = capture::read(input, |record| {
            number += 1;
            match record.packet {
                None => others += 1,
                Some(packet) if args.summary => flows.add(&packet),
                Some(packet) => {
                    written = writeln!(
                        out,
                        "{}",
                        if args.json {
                            object(number, record.time, &packet).to_string()
                        } else {
                            line(number, record.time, &packet)
                        }
                    )
                }
            }
            written.is_ok()
        });
        written?;
        let passed = (others > 0).then(|| {
            format!(
                "passed over {}: not InfiniBand or RoCE, or cut within the headers",
                count(others, "packet")
            )
        });
        problems.extend(
            cut.map_err(Error::msg)
                .with_context(|| path.display().to_string())?
                .into_iter()
                .chain(passed)
                .map(|why| Problem::new(path.display(), why)),
        );
    }
    problems.iter().for_each(output::warn);
    let mut flows: Vec<_> = flows.0.into_iter().collect();
    flows.sort_by_key(|(key, flow)| (std::cmp::Reverse(flow.bytes), *key));
    let (mut table, mut rows) = (
        Table::new(
            "SOURCE|DESTINATION|>QP|>FROM QP|>PACKETS|>BYTES|>GAPS|>RESENT|>NAKS|>CONGESTION|>BAD CRC",
        ),
        Vec::new(),
    );
    for ((source, destination, pair, from), flow) in flows {
        let figures = [
            flow.packets,
            flow.bytes,
            flow.sequence_gaps,
            flow.retransmissions,
            flow.naks,
            flow.congestion_marks,
            flow.bad_crcs,
        ]
        .map(|figure| figure.to_string());
        table.row(
            [
                source.to_string(),
                destination.to_string(),
                format!("{pair:#x}"),
                cell(from.map(|pair| format!("{pair:#x}"))),
            ]
            .into_iter()
            .chain(figures),
        );
        let mut row = json!(flow);
        (
            row["source"],
            row["destination"],
            row["dest_qp"],
            row["source_qp"],
        ) = (
            source.to_string().into(),
            destination.to_string().into(),
            pair.into(),
            from.into(),
        );
        rows.push(row);
    }
    if args.summary && args.json {
        let input = fabtop_model::text::listed(args.files.iter().map(|path| path.display()), 3);
        return output::json(
            &Document {
                schema_version: SCHEMA_VERSION,
                simulated: false,
                input: &input,
                body: json!({"packets": number, "flows": rows}),
                problems: &problems,
            },
            &mut out,
        );
    }
    Ok(table.write(&mut out).and_then(|()| out.flush())?)
}
