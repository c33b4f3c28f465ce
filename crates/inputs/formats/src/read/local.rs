//! `ibstat` and `ibstatus`: one host's adapters.

use super::values::{number, number_after, quoted};
use super::{Line, Reader};
use crate::Content;
use fabtop_model::{Guid, Identity, Lid, LinkLayer, NodeKind, PortState, physical_state};
use std::collections::BTreeMap;

type Fields = BTreeMap<String, String>;

/// Its name and fields, and each of its ports' number and fields.
type Device = (String, Fields, Vec<(u8, Fields)>);
#[derive(Default)]
pub struct Status(Vec<Device>);

const FIELDS: &str = "ca type,switch type,number of ports,firmware version,hardware version,node guid,system image guid,state,physical state,phys state,rate,base lid,lmc,sm lid,capability mask,port guid,link layer,default gid";

pub fn opens(line: &str) -> bool {
    line.starts_with("CA '") || line.starts_with("Infiniband device '")
}

impl Reader for Status {
    fn line(&mut self, line: &str, _: &mut Content) -> Line {
        if let Some((_, name, tail)) = quoted(line, '\'').filter(|_| opens(line)) {
            self.0.push((
                name.into(),
                Fields::new(),
                number_after(tail, "port ")
                    .map(|port| (port, Fields::new()))
                    .into_iter()
                    .collect(),
            ));
            return Line::Taken;
        }
        let (Some((_, fields, ports)), Some((name, value))) =
            (self.0.last_mut(), line.split_once(':'))
        else {
            return Line::Foreign;
        };
        let name = name.to_lowercase().replace('_', " ");
        match number_after(&name, "port ") {
            Some(port) => ports.push((port, Fields::new())),
            None if FIELDS.split(',').any(|known| known == name) => drop(
                ports
                    .last_mut()
                    .map_or(fields, |port| &mut port.1)
                    .insert(name, value.trim().into()),
            ),
            None => return Line::Foreign,
        }
        Line::Taken
    }

    fn finish(&mut self, content: &mut Content) {
        let guid = |text: &str| Guid::parse(text).filter(|guid| guid.0 != 0);
        let port_guid = |fields: &Fields| {
            guid(
                fields
                    .get("port guid")
                    .map(String::as_str)
                    .or_else(|| fields.get("default gid")?.get(20..))?,
            )
        };
        for (name, fields, ports) in self.0.drain(..) {
            let topology = &mut content.topology;
            let own = fields.get("node guid").and_then(|text| guid(text));
            let known = own.or_else(|| port_guid(&ports.first()?.1));
            // Another command's output in the same log may have named this adapter already.
            if known
                .and_then(|guid| topology.find_guid(guid))
                .is_some_and(|node| {
                    topology[node]
                        .ports()
                        .any(|port| topology[port].peer.is_some())
                })
            {
                continue;
            }
            let id = topology.add_node(
                known.map_or_else(
                    || Identity::Named(format!("unknown/{name}")),
                    Identity::Guid,
                ),
                NodeKind::Adapter,
            );
            let node = &mut topology[id];
            (node.description, node.known_by_port) = (name, own != known);
            (node.firmware, node.model) = (
                fields.get("firmware version").cloned(),
                fields.get("ca type").cloned(),
            );
            for (port_number, fields) in ports {
                let id = topology.port(id, port_number);
                port_guid(&fields)
                    .into_iter()
                    .for_each(|guid| topology.set_port_guid(id, guid));
                let field = |name: &str| Some(fields.get(name)?.rsplit(": ").next()?.trim());
                let port = &mut topology[id];
                (port.lid, port.sm_lid) = (
                    field("base lid").and_then(number).and_then(Lid::assigned),
                    field("sm lid").and_then(number).and_then(Lid::assigned),
                );
                (port.state, port.lmc) = (
                    field("state").and_then(PortState::named),
                    field("lmc").and_then(number).unwrap_or(0),
                );
                port.physical_state = (1..8).find(|&code| {
                    field("physical state").or(field("phys state")) == Some(physical_state(code))
                });
                port.link_layer =
                    field("link layer").map_or(LinkLayer::Infiniband, LinkLayer::named);
                port.set_rate_from(field("rate").unwrap_or(""));
            }
        }
    }
}
