//! The text of NCCL's warnings, as 2.10 to 2.30 word them.
//!
//! Another rank may have written into the middle of a line. So a value counts only if what must
//! follow it does.

use fabtop_model::{NcclCompletion, NcclEvent, NcclTrouble};
use std::net::IpAddr;

/// How much of a warning that is not understood is kept.
const QUOTED_CHARACTERS: usize = 100;

/// The most bytes in the name of an adapter or of a peer.
const MAX_NAME_BYTES: usize = 255;

/// Events as libibverbs names them.
const EVENTS: &[(&str, NcclEvent)] = &[
    ("port error", NcclEvent::PortError),
    ("port active", NcclEvent::PortActive),
    ("local catastrophic error", NcclEvent::DeviceFatal),
    ("CQ error", NcclEvent::QueueError),
    ("work queue", NcclEvent::QueueError),
    ("client reregistration", NcclEvent::Harmless),
    ("communication established", NcclEvent::Harmless),
    ("GID table change", NcclEvent::Harmless),
    ("last WQE reached", NcclEvent::Harmless),
    ("LID change", NcclEvent::Harmless),
    ("P_Key change", NcclEvent::Harmless),
    ("path migrated", NcclEvent::Harmless),
    ("send queue drained", NcclEvent::Harmless),
    ("SM change", NcclEvent::Harmless),
    ("SRQ limit reached", NcclEvent::Harmless),
];

/// Words of warnings that are about the GPU, the host's memory or the program, in lower case.
const OF_THE_HOST: &[&str] = &[
    "cuda",
    "nvml",
    "nvls",
    "duplicate gpu",
    "shared memory",
    "/dev/shm",
    "failed to malloc",
    "invalid root",
    "invalid type",
];

/// What the warning tells of.
pub fn trouble(message: &str) -> NcclTrouble {
    if let Some(completion) = completion(message) {
        return NcclTrouble::Completion(completion);
    }
    if let Some(known) = event(message).or_else(|| closed_peer(message)) {
        return known;
    }

    let text: String = message.chars().take(QUOTED_CHARACTERS).collect();
    let lower_case = text.to_ascii_lowercase();
    let is_of_host = OF_THE_HOST.iter().any(|words| lower_case.contains(words));

    NcclTrouble::Other {
        is_of_network: text.contains("NET/") || !is_of_host,
        text,
    }
}

fn completion(message: &str) -> Option<NcclCompletion> {
    let (_, rest) = message.split_once("Got completion ")?;
    let (peer, rest) = rest.split_once("with ")?;
    let (status, rest) = rest.split_once(" opcode")?;

    // The forms are `error 12,`, `status=12` and `status=IBV_WC_RETRY_EXC_ERR(12)`.
    let status = status.trim_end_matches([',', ')']);
    let (_, status) = status.rsplit_once([' ', '=', '('])?;

    let adapter = rest.split_once(" hca ").map(|(_, name)| name.trim_ascii());
    let peer = peer.strip_prefix("from peer ");

    Some(NcclCompletion {
        peer: peer.and_then(socket_address),
        status: status.parse().ok()?,
        adapter: adapter.and_then(adapter_name),
        local_gid: gid(rest, " localGid"),
        remote_gid: gid(rest, " remoteGid"),
    })
}

/// From 2.20 the label is `remoteGids`, and no space follows it.
fn gid(text: &str, label: &str) -> Option<String> {
    let (_, rest) = text.split_once(label)?;
    let word = rest.trim_start_matches(['s', ' ']).split(' ').next()?;

    let address = word.parse::<IpAddr>().ok()?.to_canonical();
    (!address.is_unspecified()).then(|| address.to_string())
}

/// The address or the host's name in `192.0.2.5<42000>`, `fe80::5%ib0<42000>` or `gpu05<42000>`.
pub fn socket_address(text: &str) -> Option<String> {
    let (name, port) = text.trim_ascii().split_once('<')?;
    port.split_once('>')?.0.parse::<u16>().ok()?;

    let name = name.split_once('%').map_or(name, |(name, _)| name);
    if let Ok(address) = name.parse::<IpAddr>() {
        return Some(address.to_canonical().to_string());
    }

    let is_host = is_name(name) && name.starts_with(|first: char| first.is_ascii_alphabetic());
    is_host.then(|| name.to_owned())
}

/// The text, if all of it can be the name of an adapter.
pub fn adapter_name(text: &str) -> Option<String> {
    let is_whole = text.ends_with(|last: char| last.is_ascii_alphanumeric());
    (is_name(text) && is_whole).then(|| text.to_owned())
}

fn is_name(text: &str) -> bool {
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    text.len() <= MAX_NAME_BYTES && text.bytes().all(is_in_name)
}

fn event(message: &str) -> Option<NcclTrouble> {
    let rest = message.strip_prefix("NET/IB")?;
    let rest = rest.trim_start_matches([' ', ':']);
    if !rest.contains("async ") && !rest.contains("GID table changed") {
        return None;
    }

    let &(_, event) = EVENTS.iter().find(|(words, _)| rest.contains(words))?;

    let first_word = rest.split(' ').next()?;
    let (adapter, port) = first_word.split_once(':').unzip();
    Some(NcclTrouble::Event {
        adapter: adapter.and_then(adapter_name),
        port: port.and_then(|number| number.parse().ok()),
        event,
    })
}

fn closed_peer(message: &str) -> Option<NcclTrouble> {
    let (_, rest) = message.split_once("Connection closed by remote peer ")?;
    socket_address(rest).map(|peer| NcclTrouble::PeerClosed { peer })
}
