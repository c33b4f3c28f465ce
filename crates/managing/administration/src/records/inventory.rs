//! The records of nodes, ports, links and managers.
//!
//! A request may name a port by any of its LIDs, and a record holds the first. So a stated LID
//! chooses the candidates, and is left out of the comparison.

use crate::request::{Records, Request};
use crate::selection::Filter;
use crate::view::View;
use crate::wire::{LinkRecord, NodeRecord, PortInfoRecord, Refusal, SmInfoRecord};
use fabtop_infiniband::wire::{node_info, port_info};
use fabtop_model::{Guid, NodeId};
use fabtop_subnet::{Attribute, PortAt, capability};
use zerocopy::IntoBytes;

/// The bit of the modifier by which a port must only have the stated capabilities among its own.
const SOME_CAPABILITIES: u32 = 1 << 31;

/// The bit of a port record's options by which a requester says that it knows FDR and beyond.
const KNOWS_EXTENDED_SPEEDS: u8 = 0x80;
const QDR: u64 = 4;

/// The node of the port that has the stated LID, or without one all nodes.
fn candidates(view: &View, lid: Option<u16>) -> Vec<NodeId> {
    match lid {
        Some(lid) => Vec::from_iter(view.find_lid(lid).map(|port| port.node)),
        None => view.nodes.clone(),
    }
}

/// Whether the port answers to the LID, if one is stated.
fn has_lid(view: &View, port: PortAt, lid: Option<u16>) -> bool {
    lid.is_none_or(|lid| view.find_lid(lid) == Some(view.subnet.end_port(port)))
}

pub fn nodes(view: &View, request: &Request, found: &mut Records) -> Result<(), Refusal> {
    let subnet = &view.subnet;
    let wanted: NodeRecord = request.record();
    let mask = request.mask();

    let lid = mask.stated(NodeRecord::LID, wanted.lid.get());
    let compared = mask.without(&[NodeRecord::LID]);
    let filter = Filter::new(&request.data, compared, NodeRecord::WIDTHS);

    let nodes = if mask.has(NodeRecord::PORT_GUID) {
        let port = subnet.find_port(Guid(node_info::PORT_GUID.get(&wanted.info)));
        Vec::from_iter(port.map(|port| port.node))
    } else if mask.has(NodeRecord::NODE_GUID) {
        Vec::from_iter(subnet.find_node(Guid(node_info::NODE_GUID.get(&wanted.info))))
    } else {
        candidates(view, lid)
    };

    let ports = nodes.into_iter().flat_map(|node| subnet.ports_of(node));
    for end in ports.filter(|&port| subnet[port].guid.is_some() && has_lid(view, port, lid)) {
        found.spend(1)?;

        let node = &subnet[end.node];
        let mut record = NodeRecord {
            lid: view.lid(end).into(),
            reserved: 0.into(),
            info: std::array::from_fn(|index| node.info[index]),
            description: node.description,
        };
        node_info::PORT_GUID.set(&mut record.info, view.guid(end).0);
        node_info::LOCAL_PORT.set(&mut record.info, end.number.into());

        if filter.accepts(record.as_bytes()) && view.shows(request.requester, end) {
            found.add(&record)?;
        }
    }

    Ok(())
}

pub fn ports(view: &View, request: &Request, found: &mut Records) -> Result<(), Refusal> {
    let wanted: PortInfoRecord = request.record();
    let mask = request.mask();

    let lid = mask.stated(PortInfoRecord::LID, wanted.lid.get());
    let options = mask.stated(PortInfoRecord::OPTIONS, wanted.options);
    let options = options.unwrap_or(0);

    let mut compared = mask.without(&[PortInfoRecord::LID]);
    let mut needed_bits = Vec::new();
    for (component, field) in [
        (PortInfoRecord::CAPABILITIES, port_info::CAPABILITIES),
        (PortInfoRecord::CAPABILITIES_2, port_info::CAPABILITIES_2),
    ] {
        if mask.has(component) && request.header.modifier.get() & SOME_CAPABILITIES != 0 {
            compared = compared.without(&[component]);
            needed_bits.push((field, field.get(&wanted.info)));
        }
    }
    let filter = Filter::new(&request.data, compared, PortInfoRecord::WIDTHS);

    let nodes = candidates(view, lid).into_iter();
    for port in nodes.flat_map(|node| view.subnet.ports_of(node)) {
        let Some(info) = shown_port_info(view, port, options) else {
            continue;
        };
        found.spend(1)?;

        let record = PortInfoRecord {
            lid: view.lid(port).into(),
            port: port.number,
            options,
            info,
        };
        let mut needed = needed_bits.iter();

        if has_lid(view, port, lid)
            && filter.accepts(record.as_bytes())
            && needed.all(|&(field, bits)| field.get(&info) & bits == bits)
            && view.shows(request.requester, port)
        {
            found.add(&record)?;
        }
    }

    Ok(())
}

fn shown_port_info(view: &View, port: PortAt, options: u8) -> Option<Attribute> {
    let mut info = view.subnet[port].info?;

    // It goes before any comparison, which would otherwise tell whether a guess is right.
    port_info::M_KEY.set(&mut info, 0);

    let is_beyond_qdr = view.subnet.is_capable(port, capability::EXTENDED_SPEEDS)
        && port_info::EXTENDED_SPEED.get(&info) != 0;

    if is_beyond_qdr && options & KNOWS_EXTENDED_SPEEDS == 0 {
        for field in [
            port_info::SPEED,
            port_info::SPEED_ENABLED,
            port_info::SPEED_SUPPORTED,
        ] {
            let speeds = field.get(&info) | QDR;
            field.set(&mut info, speeds);
        }
    }

    Some(info)
}

pub fn links(view: &View, request: &Request, found: &mut Records) -> Result<(), Refusal> {
    let subnet = &view.subnet;
    let wanted: LinkRecord = request.record();
    let mask = request.mask();

    let from_lid = mask.stated(LinkRecord::FROM_LID, wanted.from_lid.get());
    let to_lid = mask.stated(LinkRecord::TO_LID, wanted.to_lid.get());
    let compared = mask.without(&[LinkRecord::FROM_LID, LinkRecord::TO_LID]);
    let filter = Filter::new(&request.data, compared, LinkRecord::WIDTHS);

    let nodes = candidates(view, from_lid.or(to_lid)).into_iter();
    for near in nodes.flat_map(|node| subnet.ports_of(node)) {
        let Some(far) = subnet[near].peer else {
            continue;
        };
        found.spend(1)?;

        let is_named_by_its_end = from_lid.is_none() && to_lid.is_some();
        let [from, to] = if is_named_by_its_end {
            [far, near]
        } else {
            [near, far]
        };

        let record = LinkRecord {
            from_lid: view.lid(from).into(),
            from_port: from.number,
            to_port: to.number,
            to_lid: view.lid(to).into(),
        };

        if has_lid(view, from, from_lid)
            && has_lid(view, to, to_lid)
            && filter.accepts(record.as_bytes())
            && view.shows(request.requester, from)
            && view.shows(request.requester, to)
        {
            found.add(&record)?;
        }
    }

    Ok(())
}

pub fn managers(view: &View, request: &Request, found: &mut Records) -> Result<(), Refusal> {
    let wanted: SmInfoRecord = request.record();
    let mask = request.mask();

    let lid = mask.stated(SmInfoRecord::LID, wanted.lid.get());
    let compared = mask.without(&[SmInfoRecord::LID]);
    let filter = Filter::new(&request.data, compared, SmInfoRecord::WIDTHS);

    for manager in &view.managers {
        let Some(port) = view.subnet.find_port(manager.port_guid) else {
            continue;
        };
        found.spend(1)?;

        let record = SmInfoRecord {
            lid: view.lid(port).into(),
            reserved: 0.into(),
            guid: manager.port_guid.0.into(),
            sm_key: 0.into(),
            activity: manager.activity.unwrap_or(0).into(),
            priority_and_state: (manager.priority << 4) | manager.state,
        };

        if has_lid(view, port, lid)
            && filter.accepts(record.as_bytes())
            && view.shows(request.requester, port)
        {
            found.add(&record)?;
        }
    }

    Ok(())
}
