//! `decode` against tshark.

use crate::support::*;
use fabtop_infiniband::capture::{Writer, seal};
use fabtop_lab::{Lab, net};
use serde_json::{Value, json};

const FIELDS: &str = "lrh.vl lrh.sl lrh.dlid lrh.slid lrh.pktlen=lrh.length_words grh.tclass=grh.traffic_class grh.flowlabel=grh.flow_label grh.paylen=grh.payload_length grh.hoplmt=grh.hop_limit \
    bth.opcode bth.se=bth.solicited bth.padcnt=bth.pad bth.p_key=bth.pkey bth.destqp=bth.dest_qp bth.a=bth.ack_request bth.psn deth.q_key=deth.qkey deth.srcqp=deth.source_qp \
    reth.dmalen=reth.length aeth.syndrome aeth.msn atomiceth.swapdt=atomic_eth.swap atomiceth.cmpdt=atomic_eth.compare atomicacketh.origremdt=atomic_ack_eth.original \
    reth.va=reth.address|atomic_eth.address reth.r_key=reth.rkey|atomic_eth.rkey mad.mgmtclass=mad.class mad.method mad.attributeid=mad.attribute mad.attributemodifier=mad.modifier \
    mad.transactionid=mad.transaction smpdirected.hopcount=directed_route.hop_count";

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or(text.parse().ok(), |digits| {
        u64::from_str_radix(digits, 16).ok()
    })
}

fn decoded(folder: &Folder, file: &str) -> Vec<Value> {
    folder
        .fabtop(&format!("decode --json {file}"))
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Returns how many packets there are.
fn assert_tshark_agrees(folder: &Folder, file: &str) -> usize {
    let fields: Vec<(&str, &str)> = FIELDS
        .split_whitespace()
        .map(|field| field.split_once('=').unwrap_or((field, field)))
        .collect();
    let flags: String = fields
        .iter()
        .map(|(theirs, _)| format!(" -e infiniband.{theirs}"))
        .collect();
    let (theirs, ours) = (
        folder.tool(&format!(
            "tshark -n -r {file} -T fields -E occurrence=f{flags}"
        )),
        decoded(folder, file),
    );
    assert_eq!(theirs.lines().count(), ours.len());
    for (line, packet) in theirs.lines().zip(&ours) {
        for (cell, (name, paths)) in line.split('\t').zip(&fields) {
            let value = paths
                .split('|')
                .find_map(|path| packet.pointer(&format!("/{}", path.replace('.', "/"))));
            assert_eq!(
                value.and_then(|value| value.as_u64().or_else(|| number(text(value)))),
                number(&cell.replace("True", "1").replace("False", "0")),
                "{name} in {packet}"
            );
        }
    }
    ours.len()
}

/// A base transport header and 48 bytes, of which the opcode's extended headers take the first.
fn transport(opcode: u8, pair: u8, sequence: u32, first: u8) -> Vec<u8> {
    [opcode, 0x80, 0xff, 0xff, 0, 0, 1, pair]
        .into_iter()
        .chain(sequence.to_be_bytes())
        .chain(first..first + 48)
        .collect()
}

fn global(length: usize, next: u8) -> Vec<u8> {
    [0x61, 0x03, 0x45, 0x67, 0, length as u8, next, 9]
        .into_iter()
        .chain(1..=32)
        .collect()
}

fn infiniband(body: Vec<u8>, routed: bool) -> Vec<u8> {
    let body = if routed {
        [global(body.len() + 4, 0x1b), body].concat()
    } else {
        body
    };
    let mut packet = [
        vec![
            0x10,
            0x32 + u8::from(routed),
            0,
            5,
            0,
            (body.len() / 4 + 3) as u8,
            0,
            6,
        ],
        body,
    ]
    .concat();
    seal(&mut packet);
    packet
}

fn erf(packets: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file).unwrap();
    packets
        .into_iter()
        .for_each(|packet| writer.write(1_800_000_000_123_456_000, &packet).unwrap());
    file
}

fn pcap(link: u32, packets: &[Vec<u8>]) -> Vec<u8> {
    let words = |words: &[u32]| {
        words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<u8>>()
    };
    let records = packets.iter().flat_map(|packet| {
        [
            words(&[1, 0, packet.len() as u32, packet.len() as u32]),
            packet.clone(),
        ]
        .concat()
    });
    words(&[0xa1b2_c3d4, 0x0004_0002, 0, 0, 65535, link])
        .into_iter()
        .chain(records)
        .collect()
}

#[test]
fn tshark_agrees_on_every_opcode_and_link() {
    // tshark reads the opcodes of reliable datagrams as those of a vendor's transport, and has no XRC.
    let (folder, opcodes) = (
        Folder::new(),
        (0..=20).chain([22, 23]).chain(32..=43).chain([100, 101]),
    );
    folder.write(
        "all.pcap",
        erf(opcodes.clone().flat_map(|opcode| {
            [false, true].map(|routed| infiniband(transport(opcode, 2, 77, 3), routed))
        })),
    );
    folder.tool("editcap -F pcapng all.pcap all.pcapng");
    assert_eq!(
        [
            assert_tshark_agrees(&folder, "all.pcap"),
            assert_tshark_agrees(&folder, "all.pcapng")
        ],
        [74, 74]
    );
    assert!(
        decoded(&folder, "all.pcapng")
            .iter()
            .all(|packet| packet["time"] == "2027-01-15T08:00:00.123456Z"
                && packet["icrc_good"] == true)
    );
    let udp = [0xc0, 1, 0x12, 0xb7, 0, 72, 0, 0];
    let layers = [
        [&[0x89, 0x15][..], &global(64, 0x1b)].concat(),
        [&[0x86, 0xdd][..], &global(72, 17), &udp].concat(),
        [
            &[
                0x81, 0, 0, 3, 8, 0, 0x45, 3, 0, 92, 0, 0, 0x40, 0, 9, 17, 0, 0, 192, 0, 2, 1, 192,
                0, 2, 2,
            ][..],
            &udp,
        ]
        .concat(),
    ];
    let frames: Vec<Vec<u8>> = opcodes
        .flat_map(|opcode| {
            layers
                .each_ref()
                .map(|layer| [&[2; 12][..], layer, &transport(opcode, 2, 77, 3), &[0; 4]].concat())
        })
        .collect();
    assert_eq!(
        assert_tshark_agrees(folder.write("roce.pcap", pcap(1, &frames)), "roce.pcap"),
        111
    );
    assert_eq!(
        (
            &decoded(&folder, "roce.pcap")[2]["source"],
            &decoded(&folder, "roce.pcap")[2]["congestion"]
        ),
        (&json!("192.0.2.1"), &json!(true))
    );
    folder.write(
        "raw.pcap",
        pcap(
            247,
            &[0x4a, 0xaa].map(|opcode| infiniband(transport(opcode, 2, 1, 0), false)),
        ),
    );
    let raw = decoded(&folder, "raw.pcap");
    assert_eq!(
        [
            &raw[0]["rdeth"]["context"],
            &raw[0]["reth"]["length"],
            &raw[1]["xrceth"]["srq"],
            &raw[1]["reth"]["length"]
        ],
        [0x010203, 0x1819_1a1b, 0x010203, 0x1011_1213]
    );
}

#[test]
fn the_checks_are_those_of_the_specifications_example() {
    let words: [u32; 13] = [
        0x7012_375c,
        0x000e_17d2,
        0x0a20_2487,
        0x0087_b1b3,
        0x000d_ec2a,
        0x0171_0a1c,
        0x015d_4002,
        0x38f2_7a05,
        0x0000_000e,
        0xbb88_4d85,
        0xfd5c_fba4,
        0x728b_c069,
        0x0ed4_0000,
    ];
    let mut packet: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    seal(&mut packet);
    assert_eq!(packet[52..], [0x96, 0x25, 0xb7, 0x5a, 0x45, 0xfa]);
}

#[test]
fn a_summary_counts_what_went_wrong_in_each_flow() {
    let mut packets: Vec<Vec<u8>> = [0xff_fffe, 0xff_ffff, 0, 2, 1, 2, 3]
        .map(|sequence| infiniband(transport(4, 2, sequence, 0), false))
        .into();
    packets[6][30] ^= 1;
    packets.extend([
        infiniband(transport(17, 3, 1, 0x60), false),
        infiniband(transport(0x81, 3, 0, 0), false),
    ]);
    let (folder, file) = (Folder::new(), erf(packets));
    let flows = folder
        .write("flows.pcap", &file)
        .fabtop("decode --summary --json flows.pcap")
        .json()["flows"]
        .clone();
    let figures = |at: usize| {
        [
            "packets",
            "bytes",
            "sequence_gaps",
            "retransmissions",
            "bad_crcs",
            "naks",
            "congestion_marks",
        ]
        .map(|name| flows[at][name].as_u64().unwrap())
    };
    assert_eq!(
        [figures(0), figures(1)],
        [[7, 336, 1, 2, 1, 0, 0], [2, 92, 0, 0, 0, 1, 1]]
    );
    assert_eq!(
        folder
            .write("cut.pcap", &file[..file.len() - 9])
            .fabtop("decode cut.pcap")
            .says("cut or damaged")
            .out
            .lines()
            .count(),
        8
    );
    fabtop("decode dumps/odd.txt").refuses("neither pcap nor pcapng");
}

#[test]
fn our_own_mads_are_well_formed_and_hold_no_key() {
    let (lab, folder) = (Lab::up(&net::fat_tree(4, 2), "minhop", &[]), Folder::new());
    run(
        lab.command(BINARY).env("FABTOP_M_KEY", "0x5ec2e75ec2e7"),
        &format!(
            "diagnose --duration 10ms --capture {}",
            folder.path("own.pcap").display()
        ),
    );
    assert!(assert_tshark_agrees(&folder, "own.pcap") > 400);
    assert_eq!(
        folder.tool("tshark -n -r own.pcap -Y _ws.malformed||infiniband.smplid.mkey>0"),
        ""
    );
    assert!(
        !std::fs::read(folder.path("own.pcap"))
            .unwrap()
            .windows(6)
            .any(|bytes| bytes == [0x5e, 0xc2, 0xe7, 0x5e, 0xc2, 0xe7])
    );
    folder
        .fabtop("decode own.pcap")
        .says("Subn Get NodeInfo path 0,1,3")
        .says("Perf GetResp PortCountersExtended");
}
