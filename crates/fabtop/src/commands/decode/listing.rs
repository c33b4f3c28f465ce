//! The lines of `decode`, as text or JSON. Each stands for one packet or pause frame.

use crate::output::SCHEMA_VERSION;
use fabtop_model::{Nanos, time};
use fabtop_packets::{Layer, Packet, Pause, Record};
use serde_json::{Map, Value, json};
use std::io::{self, Write};

pub fn write_line(number: u64, record: &Record, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{number} {} ", time::rfc3339(record.time))?;

    if let Some(packet) = &record.packet {
        write_packet(packet, out)?;
    }
    if let Some(pause) = &record.pause {
        write_pause(pause, out)?;
    }
    if record.is_copy {
        write!(out, " COPY")?;
    }

    writeln!(out)
}

pub fn write_object(number: u64, record: &Record, out: &mut impl Write) -> io::Result<()> {
    let mut object = match (&record.packet, &record.pause) {
        (Some(packet), _) => packet_object(number, record.time, packet),
        (None, Some(pause)) => pause_object(number, record.time, pause),
        (None, None) => return Ok(()),
    };
    object["copy"] = record.is_copy.into();

    serde_json::to_writer(&mut *out, &object)?;
    writeln!(out)
}

fn write_pause(pause: &Pause, out: &mut impl Write) -> io::Result<()> {
    write!(out, "{} {}", pause.source, pause.operation)?;

    for request in &pause.requests {
        if let Some(priority) = request.priority {
            write!(out, " priority {priority}")?;
        }
        write!(out, " quanta {}", request.quanta)?;
    }

    Ok(())
}

fn pause_object(number: u64, time: Nanos, pause: &Pause) -> Value {
    json!({
        "schema_version": SCHEMA_VERSION,
        "simulated": false,
        "number": number,
        "time": time::rfc3339(time),
        "link": "ethernet",
        "source": pause.source.to_string(),
        "operation": pause.operation,
        "pauses": pause.requests,
    })
}

fn write_packet(packet: &Packet, out: &mut impl Write) -> io::Result<()> {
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
    if packet.marked {
        write!(out, " ECN")?;
    }
    if packet.icrc_good == Some(false) {
        write!(out, " BAD-ICRC")?;
    }
    if packet.vcrc_good == Some(false) {
        write!(out, " BAD-VCRC")?;
    }

    Ok(())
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
        "ecn_marked": packet.marked,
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
