//! The transport headers, and which of them each opcode has (InfiniBand specification, volume 1, chapters 5 and 9).

use crate::wire::{Field, header};

pub struct Header {
    pub name: &'static str,
    pub bytes: usize,
    pub fields: &'static [(&'static str, Field)],
}

macro_rules! headers {
    ($($header:ident $name:literal $bytes:literal { $($field:ident $start:literal $bits:literal),+ })+) => {
        $(pub static $header: Header = Header { name: $name, bytes: $bytes, fields: &[$((stringify!($field), Field($start, $bits))),+] };)+
    };
}

headers! {
    LRH "lrh" 8 { vl 0 4, version 4 4, sl 8 4, next_header 14 2, dlid 16 16, length_words 37 11, slid 48 16 }
    GRH "grh" 40 { version 0 4, traffic_class 4 8, flow_label 12 20, payload_length 32 16, next_header 48 8, hop_limit 56 8 }
    BTH "bth" 12 { opcode 0 8, solicited 8 1, migration 9 1, pad 10 2, version 12 4, pkey 16 16, fecn 32 1, becn 33 1, dest_qp 40 24, ack_request 64 1, psn 72 24 }
    RDETH "rdeth" 4 { context 8 24 }
    DETH "deth" 8 { qkey 0 32, source_qp 40 24 }
    XRCETH "xrceth" 4 { srq 8 24 }
    FETH "feth" 4 { selectivity 26 2, placement 28 4 }
    RETH "reth" 16 { address 0 64, rkey 64 32, length 96 32 }
    ATOMIC "atomic_eth" 28 { address 0 64, rkey 64 32, swap 96 64, compare 160 64 }
    AETH "aeth" 4 { syndrome 0 8, msn 8 24 }
    ATOMIC_ACK "atomic_ack_eth" 8 { original 0 64 }
    IMMEDIATE "immediate" 4 { data 0 32 }
    IETH "ieth" 4 { rkey 0 32 }
}

pub static MAD: Header = Header {
    name: "mad",
    bytes: 24,
    fields: &[
        ("class", header::CLASS),
        ("class_version", header::CLASS_VERSION),
        ("method", header::METHOD),
        ("status", header::STATUS),
        ("transaction", header::TRANSACTION),
        ("attribute", header::ATTRIBUTE),
        ("modifier", header::MODIFIER),
    ],
};

/// By an opcode's low five bits.
static OPERATIONS: [(&str, &[&Header]); 30] = [
    ("SEND First", &[]),
    ("SEND Middle", &[]),
    ("SEND Last", &[]),
    ("SEND Last with Immediate", &[&IMMEDIATE]),
    ("SEND Only", &[]),
    ("SEND Only with Immediate", &[&IMMEDIATE]),
    ("RDMA WRITE First", &[&RETH]),
    ("RDMA WRITE Middle", &[]),
    ("RDMA WRITE Last", &[]),
    ("RDMA WRITE Last with Immediate", &[&IMMEDIATE]),
    ("RDMA WRITE Only", &[&RETH]),
    ("RDMA WRITE Only with Immediate", &[&RETH, &IMMEDIATE]),
    ("RDMA READ Request", &[&RETH]),
    ("RDMA READ Response First", &[&AETH]),
    ("RDMA READ Response Middle", &[]),
    ("RDMA READ Response Last", &[&AETH]),
    ("RDMA READ Response Only", &[&AETH]),
    ("Acknowledge", &[&AETH]),
    ("ATOMIC Acknowledge", &[&AETH, &ATOMIC_ACK]),
    ("CmpSwap", &[&ATOMIC]),
    ("FetchAdd", &[&ATOMIC]),
    ("RESYNC", &[]),
    ("SEND Last with Invalidate", &[&IETH]),
    ("SEND Only with Invalidate", &[&IETH]),
    ("", &[]),
    ("", &[]),
    ("", &[]),
    ("", &[]),
    ("FLUSH", &[&FETH, &RETH]),
    ("ATOMIC WRITE", &[&RETH]),
];
pub const READ_REQUEST: u8 = 12;
pub const DATAGRAM: u8 = 3;

pub fn is_response(opcode: u8) -> bool {
    (13..=18).contains(&(opcode & 31))
}

pub fn is_notification(opcode: u8) -> bool {
    opcode & !1 == 0x80
}

/// The transport's name, if it has this operation.
fn transport(opcode: u8) -> Option<&'static str> {
    match (opcode >> 5, opcode & 31) {
        (0, 0..=20 | 22 | 23 | 28 | 29) => Some("RC"),
        (1, 0..=11) => Some("UC"),
        (2, 0..=21 | 28) => Some("RD"),
        (DATAGRAM, 4 | 5) => Some("UD"),
        (5, 0..=20 | 22 | 23 | 28 | 29) => Some("XRC"),
        _ => None,
    }
}

pub fn opcode_name(opcode: u8) -> String {
    match transport(opcode) {
        Some(transport) => format!("{transport} {}", OPERATIONS[usize::from(opcode & 31)].0),
        None if is_notification(opcode) => "CNP".into(),
        None => format!("opcode {opcode:#04x}"),
    }
}

/// The headers that follow the base transport header.
pub fn extended(opcode: u8) -> impl Iterator<Item = &'static Header> {
    static FIRST: [&[&Header]; 4] = [&[&RDETH], &[&RDETH, &DETH], &[&DETH], &[&XRCETH]];
    let first = match (transport(opcode), is_response(opcode)) {
        (Some("RD"), true) => FIRST[0],
        (Some("RD"), false) => FIRST[1],
        (Some("UD"), _) => FIRST[2],
        (Some("XRC"), false) => FIRST[3],
        _ => &[],
    };
    first
        .iter()
        .chain(transport(opcode).map_or(&[][..], |_| OPERATIONS[usize::from(opcode & 31)].1))
        .copied()
}
