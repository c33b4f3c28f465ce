//! The headers of a packet (InfiniBand specification, volume 1, chapters 5 and 9).

use fabtop_infiniband::wire::{Field, header};

/// The layout of one kind of header.
pub struct Header {
    /// Its name in JSON.
    pub name: &'static str,
    /// Its length.
    pub bytes: usize,
    /// Its fields, each with its name in JSON.
    pub fields: &'static [(&'static str, Field)],
}

/// The fields of the local route header.
pub mod lrh {
    use fabtop_infiniband::wire::Field;

    pub const VL: Field = Field::new(0, 4);
    pub const NEXT_HEADER: Field = Field::new(14, 2);
    pub const DLID: Field = Field::new(16, 16);
    /// The packet's length up to the end of its ICRC, in words of four bytes.
    pub const LENGTH_WORDS: Field = Field::new(37, 11);
    pub const SLID: Field = Field::new(48, 16);

    // Values of `NEXT_HEADER`. The two others mean raw packets, which have no transport header.
    pub const NEXT_IS_BTH: u64 = 2;
    pub const NEXT_IS_GRH: u64 = 3;
}

/// The fields of the global route header, which is laid out as IPv6's header is.
pub mod grh {
    use fabtop_infiniband::wire::Field;

    pub const TRAFFIC_CLASS: Field = Field::new(4, 8);
    /// The two bits of the traffic class that tell of congestion.
    pub const ECN: Field = Field::new(10, 2);
    pub const FLOW_LABEL: Field = Field::new(12, 20);
    pub const PAYLOAD_LENGTH: Field = Field::new(32, 16);
    pub const NEXT_HEADER: Field = Field::new(48, 8);
    pub const HOP_LIMIT: Field = Field::new(56, 8);

    // The bytes at which the addresses start.
    pub const SOURCE: usize = 8;
    pub const DESTINATION: usize = 24;
}

/// The fields of the base transport header.
pub mod bth {
    use fabtop_infiniband::wire::Field;

    pub const OPCODE: Field = Field::new(0, 8);
    /// How many bytes fill the payload up to a whole word.
    pub const PAD: Field = Field::new(10, 2);
    pub const PKEY: Field = Field::new(16, 16);
    pub const FECN: Field = Field::new(32, 1);
    pub const BECN: Field = Field::new(33, 1);
    /// The whole byte that holds those two, which switches may change.
    pub const CONGESTION_BYTE: Field = Field::new(32, 8);
    pub const DEST_QP: Field = Field::new(40, 24);
    pub const PSN: Field = Field::new(72, 24);
}

/// The fields of the datagram extended transport header.
pub mod deth {
    use fabtop_infiniband::wire::Field;

    pub const QKEY: Field = Field::new(0, 32);
    pub const SOURCE_QP: Field = Field::new(40, 24);
}

/// The fields of the acknowledge extended transport header.
pub mod aeth {
    use fabtop_infiniband::wire::Field;

    /// The bit of the syndrome that is set in a NAK of either kind.
    pub const IS_NAK: Field = Field::new(2, 1);
}

/// The local route header, by which switches forward.
pub static LRH: Header = Header {
    name: "lrh",
    bytes: 8,
    fields: &[
        ("vl", lrh::VL),
        ("version", Field::new(4, 4)),
        ("sl", Field::new(8, 4)),
        ("next_header", lrh::NEXT_HEADER),
        ("dlid", lrh::DLID),
        ("length_words", lrh::LENGTH_WORDS),
        ("slid", lrh::SLID),
    ],
};

/// The global route header, by which routers forward.
pub static GRH: Header = Header {
    name: "grh",
    bytes: 40,
    fields: &[
        ("version", Field::new(0, 4)),
        ("traffic_class", grh::TRAFFIC_CLASS),
        ("flow_label", grh::FLOW_LABEL),
        ("payload_length", grh::PAYLOAD_LENGTH),
        ("next_header", grh::NEXT_HEADER),
        ("hop_limit", grh::HOP_LIMIT),
    ],
};

/// The base transport header, whose opcode tells which headers follow.
pub static BTH: Header = Header {
    name: "bth",
    bytes: 12,
    fields: &[
        ("opcode", bth::OPCODE),
        ("solicited", Field::new(8, 1)),
        ("migration", Field::new(9, 1)),
        ("pad", bth::PAD),
        ("version", Field::new(12, 4)),
        ("pkey", bth::PKEY),
        ("fecn", bth::FECN),
        ("becn", bth::BECN),
        ("dest_qp", bth::DEST_QP),
        ("ack_request", Field::new(64, 1)),
        ("psn", bth::PSN),
    ],
};

/// The header of reliable datagrams.
pub static RDETH: Header = Header {
    name: "rdeth",
    bytes: 4,
    fields: &[("context", Field::new(8, 24))],
};

/// The header that names a datagram's sender.
pub static DETH: Header = Header {
    name: "deth",
    bytes: 8,
    fields: &[("qkey", deth::QKEY), ("source_qp", deth::SOURCE_QP)],
};

/// The header that names the shared receive queue of an XRC request.
pub static XRCETH: Header = Header {
    name: "xrceth",
    bytes: 4,
    fields: &[("srq", Field::new(8, 24))],
};

/// The header of a flush.
pub static FETH: Header = Header {
    name: "feth",
    bytes: 4,
    fields: &[
        ("selectivity", Field::new(26, 2)),
        ("placement", Field::new(28, 4)),
    ],
};

/// The header that names the memory of an RDMA operation.
pub static RETH: Header = Header {
    name: "reth",
    bytes: 16,
    fields: &[
        ("address", Field::new(0, 64)),
        ("rkey", Field::new(64, 32)),
        ("length", Field::new(96, 32)),
    ],
};

/// The header that holds the operands of an atomic operation.
pub static ATOMIC_ETH: Header = Header {
    name: "atomic_eth",
    bytes: 28,
    fields: &[
        ("address", Field::new(0, 64)),
        ("rkey", Field::new(64, 32)),
        ("swap", Field::new(96, 64)),
        ("compare", Field::new(160, 64)),
    ],
};

/// The header of an acknowledgement.
pub static AETH: Header = Header {
    name: "aeth",
    bytes: 4,
    fields: &[("syndrome", Field::new(0, 8)), ("msn", Field::new(8, 24))],
};

/// The header that holds the result of an atomic operation.
pub static ATOMIC_ACK_ETH: Header = Header {
    name: "atomic_ack_eth",
    bytes: 8,
    fields: &[("original", Field::new(0, 64))],
};

/// The immediate data of a send or a write.
pub static IMMEDIATE: Header = Header {
    name: "immediate",
    bytes: 4,
    fields: &[("data", Field::new(0, 32))],
};

/// The header that names a key to invalidate.
pub static IETH: Header = Header {
    name: "ieth",
    bytes: 4,
    fields: &[("rkey", Field::new(0, 32))],
};

/// The header that all management datagrams have.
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
