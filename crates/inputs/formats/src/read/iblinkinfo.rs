//! `iblinkinfo`, plain and with `-l`. A far end may be named before its own lines, so cables are joined at the end.

use super::values::{number, quoted};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{Guid, Lid, NodeId, NodeKind, PortState, Rate, Speed, physical_state};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Links {
    heading: Option<(NodeKind, Option<Guid>, String)>,
    rows: Vec<Row>,
}

struct End {
    guid: Option<Guid>,
    lid: u64,
    number: u8,
    label: Option<Box<str>>,
    description: String,
}

struct Row {
    kind: Option<NodeKind>,
    near: End,
    far: Option<End>,
    rate: Option<Rate>,
    best: Option<Rate>,
    state: PortState,
    physical: Option<u8>,
    line: usize,
}

fn heading(line: &str) -> Option<(NodeKind, Option<Guid>, String)> {
    let line = line.strip_suffix(':')?;
    if let Some(description) = line.strip_prefix("CA:") {
        return Some((NodeKind::Adapter, None, description.trim_start().into()));
    } else if let Some(description) = line.strip_prefix("Router:") {
        return Some((NodeKind::Router, None, description.trim_start().into()));
    }
    let rest = line.strip_prefix("Switch")?.trim_start_matches([':', ' ']);
    let (guid, description) = rest.split_once(' ').unwrap_or((rest, ""));
    Some((
        NodeKind::Switch,
        Some(Guid(number(guid)?)),
        description.into(),
    ))
}

pub fn opens(line: &str) -> bool {
    !line.starts_with("Link info") && line.contains("] ==(") || heading(line).is_some()
}

/// `[GUID] ["description"] LID PORT[label]`.
fn end(text: &str) -> Option<End> {
    let (text, label) = text.trim_end().strip_suffix(']')?.rsplit_once('[')?;
    let (before, description, after) = quoted(text, '"').unwrap_or(("", "", text));
    let mut words = before
        .split_ascii_whitespace()
        .chain(after.split_ascii_whitespace())
        .rev();
    let (port, lid) = (number(words.next()?)?, number(words.next()?)?);
    let label = Some(label.trim())
        .filter(|label| !label.is_empty())
        .map(Into::into);
    Some(End {
        guid: words.next().and_then(number).map(Guid),
        lid,
        number: port,
        label,
        description: description.trim_start().into(),
    })
}

fn rate(text: &str) -> Option<Rate> {
    let mut words = text.split_ascii_whitespace();
    let rate = Rate::parse(words.next()?)?;
    Some(Rate {
        speed: speed(text).unwrap_or(Speed::Unknown),
        ..rate
    })
}

fn speed(text: &str) -> Option<Speed> {
    let lane = text
        .split_once("Gbps")?
        .0
        .split_ascii_whitespace()
        .last()?
        .parse()
        .ok()?;
    Some(if text.contains("FDR10") {
        Speed::Fdr10
    } else {
        Speed::of_lane(lane)
    })
}

impl Links {
    fn row(&mut self, line: &str, number: usize) -> Option<()> {
        let (near, rest) = line.split_once("==(")?;
        let (link, rest) = rest.split_once(")==>")?;
        let (far, description, remark) = quoted(rest, '"')?;
        let (before, physical) = link.rsplit_once('/')?;
        let state = PortState::named(before.split_ascii_whitespace().last()?)?;
        let (mut near, rate) = (end(near)?, rate(link).filter(|_| state != PortState::Down));
        let heading = self
            .heading
            .as_ref()
            .filter(|_| near.description.is_empty());
        if let Some((_, guid, description)) = heading {
            (near.guid, near.description) = (near.guid.or(*guid), description.clone());
        }
        let width = remark
            .split_ascii_whitespace()
            .find_map(|word| Rate::parse(word.trim_end_matches(')')))
            .map(|best| best.width.min(4));
        let best = rate
            .filter(|_| remark.contains("Could be"))
            .map(|rate| Rate {
                width: width.unwrap_or(rate.width),
                speed: speed(remark).unwrap_or(rate.speed),
            });
        let physical = (1..8).find(|&code| physical.trim().starts_with(physical_state(code)));
        let far = end(far).map(|far| End {
            description: description.into(),
            ..far
        });
        self.rows.push(Row {
            kind: heading.map(|heading| heading.0),
            near,
            far,
            rate,
            best,
            state,
            physical,
            line: number,
        });
        Some(())
    }
}

impl Reader for Links {
    fn line(&mut self, line: &str, content: &mut Content) -> Line {
        match heading(line) {
            Some(heading) => self.heading = Some(heading),
            None if opens(line) => return self.row(line, content.line).into(),
            None => return Line::Foreign,
        }
        Line::Taken
    }

    fn stray(&mut self, content: &mut Content) {
        content.topology.damaged = true;
    }

    fn finish(&mut self, content: &mut Content) {
        // Without headings, a switch shows by having one GUID for several ports.
        let mut numbers: FxHashMap<Guid, (u8, bool)> = FxHashMap::default();
        for (guid, end) in self
            .rows
            .iter()
            .flat_map(|row| row.far.iter().chain([&row.near]))
            .filter_map(|end| Some((end.guid?, end)))
        {
            let (first, several) = numbers.entry(guid).or_insert((end.number, false));
            *several |= *first != end.number || end.number > 2;
        }
        let (mut by_lid, mut by_description) = (
            FxHashMap::<Lid, NodeId>::default(),
            FxHashMap::<&str, Option<NodeId>>::default(),
        );
        let place =
            |end: &End, kind: Option<NodeKind>, known: Option<NodeId>, content: &mut Content| {
                let port = match (end.guid, known) {
                    (Some(guid), _) => content.port_by_guid(
                        kind.unwrap_or(if numbers[&guid].1 {
                            NodeKind::Switch
                        } else {
                            NodeKind::Adapter
                        }),
                        guid,
                        end.number,
                    ),
                    (_, known) => {
                        let node =
                            known.or_else(|| Some(content.node_by_lid(Lid::assigned(end.lid)?)))?;
                        if end.number > 2 {
                            content.topology[node].kind = NodeKind::Switch;
                        }
                        content.topology.port(node, end.number)
                    }
                };
                content.describe(content.topology[port].node, &end.description);
                content.set_lid(port, end.lid);
                content.topology[port].label = end.label.clone();
                Some(port)
            };
        // Another command's output in the same log may have named nodes already.
        by_lid.extend(
            content
                .topology
                .ports()
                .iter()
                .filter_map(|port| Some((port.lid?, port.node))),
        );
        let nears: Vec<_> = self
            .rows
            .iter()
            .map(|row| place(&row.near, row.kind, None, content))
            .collect();
        for (row, near) in self
            .rows
            .iter()
            .zip(&nears)
            .filter_map(|(row, near)| Some((row, (*near)?)))
        {
            let port = &mut content.topology[near];
            (
                port.rate,
                port.max_enabled_rate,
                port.state,
                port.physical_state,
            ) = (row.rate, row.best, Some(row.state), row.physical);
            by_lid.extend(Lid::assigned(row.near.lid).map(|lid| (lid, port.node)));
            by_description
                .entry(&row.near.description)
                .and_modify(|only| *only = only.filter(|&node| node == port.node))
                .or_insert(Some(port.node));
        }
        for (row, near) in self.rows.iter().zip(nears) {
            let Some(far) = &row.far else { continue };
            let known = Lid::assigned(far.lid).map_or_else(
                || by_description.get(&*far.description).copied().flatten(),
                |lid| by_lid.get(&lid).copied(),
            );
            content.line = row.line;
            match near.zip(place(far, None, known, content)) {
                Some((near, far)) => content.cable(near, far),
                None => content.complain(
                    "a node with no LID and no description of its own cannot be placed; use iblinkinfo -l",
                ),
            }
        }
    }
}
