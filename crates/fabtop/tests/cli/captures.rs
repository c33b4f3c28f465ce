//! `decode` against tshark.

use crate::support::*;
use fabtop_lab::{Lab, net};
use fabtop_packets::{Writer, seal};
use serde_json::Value;

/// Each of tshark's fields, with the places at which our JSON may have it.
const FIELDS: &[(&str, &[&str])] = &[
    ("lrh.vl", &["/lrh/vl"]),
    ("lrh.sl", &["/lrh/sl"]),
    ("lrh.dlid", &["/lrh/dlid"]),
    ("lrh.slid", &["/lrh/slid"]),
    ("lrh.pktlen", &["/lrh/length_words"]),
    ("grh.tclass", &["/grh/traffic_class"]),
    ("grh.flowlabel", &["/grh/flow_label"]),
    ("grh.paylen", &["/grh/payload_length"]),
    ("grh.hoplmt", &["/grh/hop_limit"]),
    ("bth.opcode", &["/bth/opcode"]),
    ("bth.se", &["/bth/solicited"]),
    ("bth.padcnt", &["/bth/pad"]),
    ("bth.p_key", &["/bth/pkey"]),
    ("bth.destqp", &["/bth/dest_qp"]),
    ("bth.a", &["/bth/ack_request"]),
    ("bth.psn", &["/bth/psn"]),
    ("deth.q_key", &["/deth/qkey"]),
    ("deth.srcqp", &["/deth/source_qp"]),
    ("reth.dmalen", &["/reth/length"]),
    ("aeth.syndrome", &["/aeth/syndrome"]),
    ("aeth.msn", &["/aeth/msn"]),
    ("atomiceth.swapdt", &["/atomic_eth/swap"]),
    ("atomiceth.cmpdt", &["/atomic_eth/compare"]),
    ("atomicacketh.origremdt", &["/atomic_ack_eth/original"]),
    ("reth.va", &["/reth/address", "/atomic_eth/address"]),
    ("reth.r_key", &["/reth/rkey", "/atomic_eth/rkey"]),
    ("mad.mgmtclass", &["/mad/class"]),
    ("mad.method", &["/mad/method"]),
    ("mad.attributeid", &["/mad/attribute"]),
    ("mad.attributemodifier", &["/mad/modifier"]),
    ("mad.transactionid", &["/mad/transaction"]),
    ("smpdirected.hopcount", &["/directed_route/hop_count"]),
];

const SEND_ONLY: u8 = 0x04;
const ACKNOWLEDGE: u8 = 0x11;
const RD_WRITE_ONLY: u8 = 0x4a;
pub const CNP: u8 = 0x81;
const XRC_WRITE_ONLY: u8 = 0xaa;

pub const LINK_ETHERNET: u32 = 1;
const LINK_INFINIBAND: u32 = 247;

// What a GRH or an IPv6 header says comes next.
const NEXT_IS_BTH: u8 = 0x1b;
const NEXT_IS_UDP: u8 = 17;

const ICRC_BYTES: usize = 4;

fn parse_number(text: &str) -> Option<u64> {
    match text {
        "True" => Some(1),
        "False" => Some(0),
        _ => match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        },
    }
}

pub fn decoded(folder: &Folder, file: &str) -> Vec<Value> {
    let output = folder.fabtop(&format!("decode --json {file}")).out;
    let lines = output.lines();

    lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Returns how many packets there are.
fn assert_tshark_agrees(folder: &Folder, file: &str) -> usize {
    let mut command = format!("tshark -n -r {file} -T fields -E occurrence=f");
    for (name, _) in FIELDS {
        command += &format!(" -e infiniband.{name}");
    }

    let theirs = folder.tool(&command);
    let ours = decoded(folder, file);
    assert_eq!(theirs.lines().count(), ours.len());

    for (line, packet) in theirs.lines().zip(&ours) {
        for (cell, (name, places)) in line.split('\t').zip(FIELDS) {
            let value = places.iter().find_map(|place| packet.pointer(place));
            let number = value.and_then(|value| value.as_u64().or(parse_number(text(value))));

            assert_eq!(number, parse_number(cell), "{name} in {packet}");
        }
    }

    ours.len()
}

/// A base transport header and 48 bytes, of which the opcode's extended headers take the first.
///
/// Those bytes count up from `first_byte`, so that a field in the wrong place shows.
pub fn transport(opcode: u8, queue_pair: u8, sequence: u32, first_byte: u8) -> Vec<u8> {
    let mut bytes = vec![opcode, 0x80, 0xff, 0xff, 0, 0, 1, queue_pair];
    bytes.extend(sequence.to_be_bytes());
    bytes.extend(first_byte..first_byte + 48);
    bytes
}

/// A GRH, or an IPv6 header.
fn global_header(payload_bytes: usize, next_header: u8) -> Vec<u8> {
    let hop_limit = 9;
    let addresses = 1..=32;

    let mut header = vec![0x61, 0x03, 0x45, 0x67];
    header.extend((payload_bytes as u16).to_be_bytes());
    header.extend([next_header, hop_limit]);
    header.extend(addresses);
    header
}

/// A packet from LID 6 to LID 5, on lane 1 and service level 3.
fn sealed(next_header: u8, body: &[u8]) -> Vec<u8> {
    let length_words = (8 + body.len() + ICRC_BYTES) / 4;

    let mut packet = vec![0x10, 0x30 + next_header, 0, 5, 0, length_words as u8, 0, 6];
    packet.extend(body);
    seal(&mut packet);
    packet
}

fn local_packet(transport: &[u8]) -> Vec<u8> {
    sealed(2, transport)
}

fn routed_packet(transport: &[u8]) -> Vec<u8> {
    let header = global_header(transport.len() + ICRC_BYTES, NEXT_IS_BTH);
    sealed(3, &[&header, transport].concat())
}

/// The same transport over RoCE v1, over IPv6, and over IPv4 with a VLAN tag and a mark.
pub fn roce_frames(transport: &[u8]) -> [Vec<u8>; 3] {
    let mac_addresses = [2; 12];
    let udp = [0xc0, 1, 0x12, 0xb7, 0, 72, 0, 0];
    let vlan_tag = [0x81, 0, 0, 3];
    let ipv4 = [
        0x45, 3, 0, 92, 0, 0, 0x40, 0, 9, 17, 0, 0, 192, 0, 2, 1, 192, 0, 2, 2,
    ];

    let network_layers = [
        [&[0x89, 0x15][..], &global_header(64, NEXT_IS_BTH)].concat(),
        [&[0x86, 0xdd][..], &global_header(72, NEXT_IS_UDP), &udp].concat(),
        [&vlan_tag[..], &[0x08, 0x00], &ipv4, &udp].concat(),
    ];

    network_layers.map(|layer| [&mac_addresses[..], &layer, transport, &[0; ICRC_BYTES]].concat())
}

/// A capture as `ibdump` writes it.
fn erf_file(packets: &[Vec<u8>]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file).unwrap();

    for packet in packets {
        writer.write(1_800_000_000_123_456_000, packet).unwrap();
    }

    file
}

pub fn pcap_file(link: u32, packets: &[Vec<u8>]) -> Vec<u8> {
    const MAGIC: u32 = 0xa1b2_c3d4;
    const VERSION_2_4: u32 = 0x0004_0002;
    const SNAP_LENGTH: u32 = 65535;

    let header = [MAGIC, VERSION_2_4, 0, 0, SNAP_LENGTH, link];
    let mut file = header.map(u32::to_le_bytes).concat();

    for packet in packets {
        let length = packet.len() as u32;
        let time_and_lengths = [1, 0, length, length];

        file.extend(time_and_lengths.map(u32::to_le_bytes).concat());
        file.extend(packet);
    }

    file
}

/// A transport layer for each opcode of RC, UC and UD.
///
/// tshark reads the opcodes of reliable datagrams as those of a vendor's transport, and has no XRC.
fn transports_known_to_tshark() -> impl Iterator<Item = Vec<u8>> {
    let ranges = [0..=20, 22..=23, 32..=43, 100..=101];
    let opcodes = ranges.into_iter().flatten();

    opcodes.map(|opcode| transport(opcode, 2, 77, 3))
}

#[test]
fn tshark_agrees_on_every_opcode_of_infiniband() {
    let mut packets = Vec::new();
    for transport in transports_known_to_tshark() {
        packets.push(local_packet(&transport));
        packets.push(routed_packet(&transport));
    }

    let folder = Folder::new();
    folder.write("all.pcap", erf_file(&packets));
    folder.tool("editcap -F pcapng all.pcap all.pcapng");

    assert_eq!(assert_tshark_agrees(&folder, "all.pcap"), 74);
    assert_eq!(assert_tshark_agrees(&folder, "all.pcapng"), 74);

    for packet in decoded(&folder, "all.pcapng") {
        assert_eq!(packet["time"], "2027-01-15T08:00:00.123456Z");
        assert_eq!(packet["icrc_good"], true);
    }
}

#[test]
fn tshark_agrees_on_every_opcode_of_roce() {
    let mut frames = Vec::new();
    for transport in transports_known_to_tshark() {
        frames.extend(roce_frames(&transport));
    }

    let folder = Folder::new();
    folder.write("roce.pcap", pcap_file(LINK_ETHERNET, &frames));

    assert_eq!(assert_tshark_agrees(&folder, "roce.pcap"), 111);

    let over_ipv4 = &decoded(&folder, "roce.pcap")[2];
    assert_eq!(over_ipv4["source"], "192.0.2.1");
    assert_eq!(over_ipv4["congestion"], true);
}

#[test]
fn the_link_and_the_services_that_tshark_lacks_are_decoded() {
    let opcodes = [RD_WRITE_ONLY, XRC_WRITE_ONLY];
    let packets = opcodes.map(|opcode| local_packet(&transport(opcode, 2, 1, 0)));

    let folder = Folder::new();
    folder.write("raw.pcap", pcap_file(LINK_INFINIBAND, &packets));
    let raw = decoded(&folder, "raw.pcap");

    assert_eq!(raw[0]["rdeth"]["context"], 0x01_0203);
    assert_eq!(raw[0]["reth"]["length"], 0x1819_1a1b);
    assert_eq!(raw[1]["xrceth"]["srq"], 0x01_0203);
    assert_eq!(raw[1]["reth"]["length"], 0x1011_1213);
}

/// Seven sends with a gap, two retransmissions and a flipped bit, and then a NAK and a CNP.
fn troubled_capture() -> Vec<u8> {
    const NAK_SYNDROME: u8 = 0x60;

    let mut packets = Vec::new();
    for sequence in [0xff_fffe, 0xff_ffff, 0, 2, 1, 2, 3] {
        packets.push(local_packet(&transport(SEND_ONLY, 2, sequence, 0)));
    }
    packets[6][30] ^= 1;

    packets.push(local_packet(&transport(ACKNOWLEDGE, 3, 1, NAK_SYNDROME)));
    packets.push(local_packet(&transport(CNP, 3, 0, 0)));

    erf_file(&packets)
}

#[test]
fn a_summary_counts_what_went_wrong_in_each_flow() {
    let folder = Folder::new();
    folder.write("flows.pcap", troubled_capture());

    let summary = folder.fabtop("decode --summary --json flows.pcap").json();
    let in_both_flows = |name: &str| [0, 1].map(|flow| summary["flows"][flow][name].clone());

    assert_eq!(in_both_flows("packets"), [7, 2]);
    assert_eq!(in_both_flows("bytes"), [336, 92]);
    assert_eq!(in_both_flows("sequence_gaps"), [1, 0]);
    assert_eq!(in_both_flows("retransmissions"), [2, 0]);
    assert_eq!(in_both_flows("bad_crcs"), [1, 0]);
    assert_eq!(in_both_flows("naks"), [0, 1]);
    assert_eq!(in_both_flows("congestion_marks"), [0, 1]);
}

#[test]
fn a_cut_capture_is_read_up_to_the_cut_and_text_is_refused() {
    let file = troubled_capture();
    let folder = Folder::new();
    folder.write("cut.pcap", &file[..file.len() - 9]);

    let result = folder.fabtop("decode cut.pcap");
    result.says("cut or damaged");
    assert_eq!(result.out.lines().count(), 8);

    fabtop("decode dumps/odd.txt").refuses("neither pcap nor pcapng");
}

#[test]
fn our_own_mads_are_well_formed_and_hold_no_key() {
    let key = [0x5e, 0xc2, 0xe7, 0x5e, 0xc2, 0xe7];
    let lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let folder = Folder::new();
    let capture = folder.path("own.pcap");

    run(
        lab.command(BINARY).env("FABTOP_M_KEY", "0x5ec2e75ec2e7"),
        &format!("diagnose --duration 10ms --capture {}", capture.display()),
    );

    assert!(assert_tshark_agrees(&folder, "own.pcap") > 400);

    let faulty = folder.tool("tshark -n -r own.pcap -Y _ws.malformed||infiniband.smplid.mkey>0");
    assert_eq!(faulty, "");

    let bytes = std::fs::read(capture).unwrap();
    assert!(!bytes.windows(key.len()).any(|window| window == key));

    folder
        .fabtop("decode own.pcap")
        .says("Subn Get NodeInfo path 0,1,3")
        .says("Perf GetResp PortCountersExtended");
}
