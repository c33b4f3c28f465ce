//! Putting a plan's ways of naming ports, adapters and blades into the fabric's own.

use super::names::{MAX_ADAPTER_PORT, Names};
use fabtop_model::{CableEnd, NodeId, NodeKind, PortId, PortKey};

/// Up to this many ports, each cage on a faceplate is one port, which has the cage's number.
const MAX_UNSPLIT_PORTS: u8 = 41;

/// The letters that may stand around a port's own number.
const NUMBER_WORDS: [&str; 5] = ["", "p", "port", "ibport", "up"];

/// The letters that may stand around the numbers on a faceplate.
const FACEPLATE_WORDS: [&str; 7] = ["", "p", "port", "ib", "swp", "swps", "osfp"];

/// A port's name, taken apart. `IB1/5` has the letters `ib` and the numbers 1 and 5.
struct Spelling {
    letters: String,
    numbers: Vec<u32>,
}

impl Spelling {
    fn of(text: &str) -> Spelling {
        let letters: String = text
            .chars()
            .filter(|letter| letter.is_alphabetic())
            .collect();
        let numbers = text.split(|letter: char| !letter.is_ascii_digit());

        Spelling {
            letters: letters.to_lowercase(),
            numbers: numbers.filter_map(|number| number.parse().ok()).collect(),
        }
    }

    /// The number in `12`, `P12`, `Port 12` or ibdm's `U1/P12`.
    fn number(&self) -> Option<u32> {
        match self.numbers[..] {
            [1, number] if self.letters == "up" => Some(number),
            [number] if NUMBER_WORDS.contains(&self.letters.as_str()) => Some(number),
            _ => None,
        }
    }

    /// The cage and the port within it, without the chip's number that may precede them.
    fn on_faceplate(&self) -> Option<&[u32]> {
        if !FACEPLATE_WORDS.contains(&self.letters.as_str()) {
            return None;
        }

        match &self.numbers[..] {
            [1, rest @ ..] if rest.len() == 2 => Some(rest),
            numbers => Some(numbers),
        }
    }
}

/// The end as the fabric would name it, or `None` if the input cannot tell which port it is.
pub(super) fn translate(names: &Names, end: &CableEnd) -> Option<CableEnd> {
    if !names.ports(end).is_empty() {
        return Some(end.clone());
    }

    let nodes = names.nodes(end);
    let spelling = Spelling::of(&end.port);
    let is_host = nodes
        .iter()
        .any(|&node| names.topology[node].is_host_adapter());
    let at_port = |port: String| CableEnd {
        port,
        ..end.clone()
    };

    // UFM writes `Blade 16_Port 2/20`, and ibdm `L16/U2/P20`.
    let names_blade = spelling.letters == "bladeport" || spelling.letters == "lup";
    if names_blade && let [blade, chip, port] = spelling.numbers[..] {
        let chip = CableEnd {
            names: vec![format!("{}/L{blade:02}/U{chip}", end.name())],
            kind: Some(NodeKind::Switch),
            ..at_port(port.to_string())
        };
        let has_blades = nodes.len() != 1 || !names.nodes(&chip).is_empty();
        return has_blades.then_some(chip);
    }

    // ibdm calls a host's adapter `HCA-2` its chip `U2`.
    if spelling.letters == "up"
        && let [chip, port] = spelling.numbers[..]
        && is_host
        && nodes.len() > 1
    {
        return on_adapter(names, &at_port(format!("HCA-{chip}/{port}")));
    }

    if let Some(number) = spelling.number().or(end.port.is_empty().then_some(1)) {
        let numbered = at_port(number.to_string());

        // A host's "port 3" counts its adapters, in an order that only the site knows.
        let counts_adapters = is_host && (nodes.len() > 1 || number > MAX_ADAPTER_PORT.into());
        return (!counts_adapters || !names.ports(&numbered).is_empty()).then_some(numbered);
    }

    if is_host || (nodes.is_empty() && names_an_adapter(names, end)) {
        return on_adapter(names, end);
    }

    match nodes[..] {
        [] => Some(end.clone()),
        [node] if is_spelt_alike(names, node, &spelling) => Some(end.clone()),
        [node] => on_faceplate(names, node, &spelling).map(|key| at_port(key.to_string())),
        _ => None,
    }
}

/// Whether the switch names its interfaces so. LLDP lists only those that have a cable.
fn is_spelt_alike(names: &Names, node: NodeId, spelling: &Spelling) -> bool {
    let topology = names.topology;

    topology[node].ports().any(|port| {
        let interface = topology[port].interface.as_deref();
        interface.is_some_and(|name| Spelling::of(name).letters == spelling.letters)
    })
}

/// Splits `gpu01 mlx5_0`, `mlx5_0/P1` or `mlx5_0:1` into the adapter and any number of a port.
fn adapter_and_port(end: &CableEnd) -> (&str, Option<u32>) {
    let text = match end.port.split_once(' ') {
        Some((host, rest)) if host.eq_ignore_ascii_case(end.name()) => rest,
        _ => &end.port,
    };

    if let Some((adapter, port)) = text.rsplit_once(['/', ':'])
        && let Some(number) = Spelling::of(port).number()
    {
        return (adapter.trim(), Some(number));
    }
    (text.trim(), None)
}

fn names_an_adapter(names: &Names, end: &CableEnd) -> bool {
    names.is_adapter_name(adapter_and_port(end).0)
}

fn on_adapter(names: &Names, end: &CableEnd) -> Option<CableEnd> {
    let topology = names.topology;
    let (adapter, number) = adapter_and_port(end);

    // If no host has such an adapter, the plan uses other names than the fabric does.
    if !names.is_adapter_name(adapter) {
        return None;
    }

    let host = match names.nodes(end).first() {
        Some(&node) => topology[node].host(),
        None => end.name().to_owned(),
    };
    let mut end = CableEnd {
        names: vec![format!("{host} {adapter}")],
        kind: Some(NodeKind::Adapter),
        ..end.clone()
    };

    let ports = names
        .nodes(&end)
        .into_iter()
        .flat_map(|node| topology[node].ports());
    let cabled = ports
        .into_iter()
        .find(|&port| topology[port].peer.is_some());
    end.port = match cabled {
        Some(port) if number.is_none() => topology[port].key().to_string(),
        _ => number.unwrap_or(1).to_string(),
    };
    Some(end)
}

fn on_faceplate(names: &Names, node: NodeId, spelling: &Spelling) -> Option<PortKey> {
    let topology = names.topology;
    let mut wanted = spelling.on_faceplate()?.to_vec();

    // The parts of `swp5s0` count from 0, and those of a faceplate from 1.
    if spelling.letters == "swps"
        && let [_, part] = &mut wanted[..]
    {
        *part = part.saturating_add(1);
    }

    let has_label = |&port: &PortId| {
        let label = topology[port].label.as_deref().map(Spelling::of);
        label.is_some_and(|label| label.on_faceplate() == Some(&wanted))
    };
    if let Some(port) = topology[node].ports().find(has_label) {
        return Some(topology[port].key());
    }

    let is_unsplit = (1..=MAX_UNSPLIT_PORTS).contains(&topology[node].port_count);
    let has_twin_ports = |port: PortId| {
        let label = topology[port].label.as_deref();
        label.is_some_and(|label| Spelling::of(label).numbers.len() > 2)
    };
    if !is_unsplit || topology[node].ports().any(has_twin_ports) {
        return None;
    }

    match spelling.numbers[..] {
        [cage] | [1, cage] if spelling.letters != "swps" => {
            cage.try_into().ok().map(PortKey::Number)
        }
        _ => None,
    }
}
