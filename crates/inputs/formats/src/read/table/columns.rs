//! What the columns of a counter table hold, by the names that collectors give them.

use super::header::{Header, Names};
use super::physical;
use crate::text::numbers::number;
use crate::text::words::column_key;
use fabtop_model::{Counter, Role, Unit, catalogue, tofu};

/// The node of a row, by its GUID or that of its port.
pub const NODE: Names = &[
    "nodeguid",
    "guid",
    "switchguid",
    "deviceguid",
    "node",
    "nodeid",
    "portguid",
    "rank",
    "macaddress",
];

/// The host of a row that names its adapter only as the host does.
pub const HOST: Names = &["producername", "hostname", "host"];

/// The adapter on that host.
pub const ADAPTER: Names = &["caname", "ca", "hca", "device"];

/// The port of a row.
pub const PORT: Names = &[
    "portnum",
    "port",
    "portnumber",
    "portno",
    "portname",
    "interface",
    "ifname",
];

/// The switch or the host of a row that names its port by an interface.
const SYSTEM: Names = &[
    "switch",
    "switchname",
    "sysname",
    "hostname",
    "host",
    "device",
    "instance",
];

/// The rate of an Ethernet port, in Gb/s or as a plan would write it.
pub const GBPS: Names = &["gbps", "speedgbps", "rategbps", "speed"];

/// The same in Mb/s.
pub const MBPS: Names = &["ifhighspeed", "speedmbps"];

/// The other columns that only describe a row. All the rest are kept as counters.
const REMARKS: Names = &[
    "",
    "nodedesc",
    "nodedescription",
    "description",
    "name",
    "nodename",
    "lid",
    "comment",
    "note",
    "notes",
    "simulated",
    "day",
    "sourceid",
    "tag",
    "componentid",
    "compid",
    "jobid",
    "appid",
    "remote",
    "remotelid",
    "remoteport",
    "remoteguid",
    "portselect",
    "counterselect",
    "counterselect2",
    "counterselect2f",
    "portquerytime",
    "portqueryoffset",
];

/// What collectors put before a counter's name.
const PREFIXES: Names = &["", "nodeinfiniband", "infiniband", "ib", "saiportstat"];

/// What collectors put after it, which changes nothing.
const ENDINGS: Names = &["", "total", "ticks", "words", "dwords", "count", "raw"];

/// The endings of columns that were computed from a counter.
const DERIVED_ENDINGS: Names = &[
    "delta",
    "diff",
    "rate",
    "persec",
    "persecond",
    "pct",
    "percent",
];

/// The words for sending and for receiving, and the counter of bytes that each means.
const DIRECTIONS: [(Names, &str); 2] = [
    (
        &[
            "xmit",
            "xmt",
            "tx",
            "sent",
            "transmit",
            "transmitted",
            "out",
        ],
        "tx_bytes",
    ),
    (
        &["rcv", "rx", "recv", "rcvd", "receive", "received", "in"],
        "rx_bytes",
    ),
];

/// Collectors' own names for counters of the catalogue.
const ALIASES: [(&str, &str); 14] = [
    ("txwait", "PortXmitWait"),
    ("portxmitdatab", "tx_bytes"),
    ("portrcvdatab", "rx_bytes"),
    ("linkdown", "LinkDownedCounter"),
    ("linkdownib", "LinkDownedCounter"),
    ("pckout", "PortXmitPkts"),
    ("pckin", "PortRcvPkts"),
    ("portpacketstransmitted", "PortXmitPkts"),
    ("portpacketsreceived", "PortRcvPkts"),
    ("porttransmitwait", "PortXmitWait"),
    ("txwaitticks", "PortXmitWait"),
    ("xmitdiscards", "PortXmitDiscards"),
    ("portdiscardstransmitted", "PortXmitDiscards"),
    ("porterrorsreceived", "PortRcvErrors"),
];

/// Whether the header is that of a counter table.
pub fn is_of_counters(header: &Header) -> bool {
    let has = |names| header.find(names).is_some();

    // `get_port_stat` reads one node, and does not name it.
    let names_nodes = has(NODE) || has(&["lid", "portname"]) || (has(HOST) && has(ADAPTER));
    let names_ports = has(PORT) && (names_nodes || system(header).is_some());

    header
        .names
        .iter()
        .any(|name| match PortColumn::parse(name) {
            Some(column) => has(HOST) && known_counter(column.counter).is_some(),
            None => names_ports && (name.starts_with("pa[") || known_counter(name).is_some()),
        })
}

/// The column of systems, in a table of Ethernet's interfaces.
pub fn system(header: &Header) -> Option<usize> {
    header.find(&["interface", "ifname", "switch"])?;
    header.find(SYSTEM)
}

/// Whether the column with this key says which row it is, and so is no counter.
pub fn is_remark(key: &str) -> bool {
    let lists = [NODE, HOST, ADAPTER, PORT, SYSTEM, GBPS, MBPS, REMARKS];
    lists.iter().any(|names| names.contains(&key)) || physical::is_description(key)
}

/// A column that names its own port, as `ib.port_xmit_data#mlx5_0.1` of LDMS's sysclassib does.
pub struct PortColumn<'a> {
    /// The counter's name.
    pub counter: &'a str,
    /// The adapter's name.
    pub adapter: &'a str,
    /// The port's number.
    pub port: &'a str,
}

impl PortColumn<'_> {
    /// Splits the name of such a column.
    pub fn parse(name: &str) -> Option<PortColumn<'_>> {
        let (counter, place) = name.split_once('#')?;
        let (adapter, port) = place.rsplit_once('.')?;

        number::<u8>(port).map(|_| PortColumn {
            counter,
            adapter,
            port,
        })
    }
}

/// The counter that a column's name means, if fabtop knows it.
pub fn known_counter(name: &str) -> Option<Counter> {
    let key = column_key(name);

    let mut keys = ENDINGS.iter().filter_map(|ending| key.strip_suffix(ending));
    keys.find_map(counter_of_key)
        .or_else(|| Some(physical::measure(&key)?.counter()))
}

/// A column such as `PortXmitWait_delta`, in a table that lacks the counter itself.
pub fn derived_without_counter(header: &Header) -> Option<&str> {
    let known = header.names.iter().filter_map(|name| known_counter(name));
    let roles: Vec<Role> = known.map(|counter| counter.role).collect();

    let is_lacking =
        |counter: Counter| counter.role != Role::Other && !roles.contains(&counter.role);
    let index = header.keys.iter().position(|key| {
        let stems = DERIVED_ENDINGS
            .iter()
            .filter_map(|ending| key.strip_suffix(ending));
        stems.filter_map(known_counter).any(is_lacking)
    })?;

    Some(&header.names[index])
}

fn counter_of_key(key: &str) -> Option<Counter> {
    let mut stems = PREFIXES
        .iter()
        .filter_map(|prefix| key.strip_prefix(prefix));
    stems.find_map(|stem| {
        let alias = ALIASES.iter().find(|(alias, _)| *alias == stem);
        let name = alias.map(|&(_, name)| name).or_else(|| byte_counter(stem));

        catalogue::find(name.unwrap_or(stem)).or_else(|| pause_counter(stem))
    })
}

/// Reads SAI's names, such as `PFC_3_RX_PKTS` and `PFC_3_RX_PAUSE_DURATION_US`.
fn pause_counter(key: &str) -> Option<Counter> {
    let (priority, rest) = key.strip_prefix("pfc")?.split_at_checked(1)?;
    let (direction, quantity) = rest.split_at_checked(2)?;

    let ending = match quantity {
        "pkts" => "pause",
        "pausedurationus" => "pause_duration",
        _ => return None,
    };
    catalogue::find(&format!("{direction}_prio{priority}_{ending}"))
}

/// Reads names such as `xmit_bytes`, `bytes_in` and `PortRcvData (bytes)`.
fn byte_counter(key: &str) -> Option<&'static str> {
    let (before, after) = key.split_once("bytes").or(key.split_once("octets"))?;

    let mut direction = format!("{before}{after}");
    for filler in ["port", "data", "extended", "ifhc", "if"] {
        direction = direction.replace(filler, "");
    }

    let found = DIRECTIONS
        .iter()
        .find(|(words, _)| words.contains(&direction.as_str()));
    found.map(|&(_, name)| name)
}

/// The counter of TofuD that a column's name means.
pub fn tofu_counter(name: &str) -> Option<Counter> {
    tofu_slot(name).or_else(|| bine_trees_counter(name))
}

/// `get_port_stat` names a counter by its slot in the driver's array, as in `pa[6]`.
fn tofu_slot(name: &str) -> Option<Counter> {
    let name = name.to_lowercase();
    let slot: usize = number(name.strip_prefix("pa[")?.strip_suffix(']')?)?;

    let index = tofu::SLOTS.iter().position(|&known| known == slot)?;
    tofu::counters().into_iter().nth(index)
}

/// The Bine Trees benchmark has its own names for TofuD's counters, and counts data in bytes.
fn bine_trees_counter(name: &str) -> Option<Counter> {
    let role = match column_key(name).as_str() {
        "sentpkts" => Role::SentPackets,
        "sentbytes" => Role::SentBytes,
        "recvdpkts" => Role::ReceivedPackets,
        "recvdbytes" => Role::ReceivedBytes,
        _ => return None,
    };

    let mut counter = tofu::counters().into_iter().find(|own| own.role == role)?;
    if counter.unit == Unit::Bytes {
        counter.name = name.into();
        counter.scale = 1.0;
    }

    Some(counter)
}
