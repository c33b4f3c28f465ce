//! What an audit asks of a discovered subnet: managers, forwarding, partition and arbitration tables.

use crate::client::{Client, Request, Route};
use crate::discovery::Subnet;
use crate::port_info::IS_MANAGER;
use crate::wire::{attribute, sm_info};
use fabtop_model::Topology;
use fabtop_model::{Guid, Lft, Lid, Manager, NO_ROUTE, PortId, PortState, Problem};
use std::collections::HashMap;
use std::sync::Arc;

const PARTITIONS_IN_BLOCK: u16 = 32;

pub fn read_managers(
    client: &mut Client,
    topology: &Topology,
    ports: Vec<(PortId, Route)>,
) -> Vec<Manager> {
    let requests = ports.iter().map(|(port, route)| {
        (
            topology[*port].node,
            Request::directed(route, attribute::SM_INFO, 0),
            *port,
        )
    });
    let mut managers = Vec::new();
    client.run(requests, |port, reply| {
        managers.extend(reply.map(|info| Manager {
            port_guid: topology[port].guid.unwrap_or(Guid(sm_info::GUID.get(info))),
            priority: sm_info::PRIORITY.get(info) as u8,
            state: sm_info::STATE.get(info) as u8,
            activity: Some(sm_info::ACTIVITY.get(info) as u32),
            stalled: false,
        }));
    });
    managers.sort_by_key(|manager| manager.port_guid);
    managers
}

impl Subnet {
    fn request(
        &self,
        port: PortId,
        attribute: u16,
        modifier: u32,
    ) -> (fabtop_model::NodeId, Request) {
        (
            self.topology[port].node,
            Request::directed(&self.route_to(port), attribute, modifier),
        )
    }

    pub fn read_managers(&self, client: &mut Client) -> Vec<Manager> {
        let runs_one = |&port: &PortId| {
            self.topology[port]
                .capability_mask
                .is_some_and(|mask| mask & IS_MANAGER != 0)
        };
        read_managers(
            client,
            &self.topology,
            self.topology
                .port_ids()
                .filter(runs_one)
                .map(|port| (port, self.route_to(port)))
                .collect(),
        )
    }

    pub fn read_tables(&mut self, client: &mut Client) {
        let topology = &self.topology;
        // Blocks that hold no assigned LID are not asked for.
        let mut blocks: Vec<u32> = topology
            .ports()
            .iter()
            .flat_map(|port| port.lids())
            .map(|lid| u32::from(lid.0) / 64)
            .collect();
        blocks.sort();
        blocks.dedup();
        let highest = blocks.last().map_or(0, |&block| block as usize * 64 + 63);
        let top = |node: fabtop_model::NodeId| {
            usize::from(
                self.nodes[node.index()]
                    .table_top
                    .unwrap_or(0)
                    .min(Lid::LAST_UNICAST),
            )
        };
        let mut tables: Vec<Lft> = topology.node_ids().map(|_| Lft::default()).collect();
        let requests = topology.switches().flat_map(|node| {
            let route = &self.nodes[node.index()].route;
            let within = blocks
                .iter()
                .take_while(move |&&block| block as usize * 64 <= top(node));
            within.map(move |&block| {
                (
                    node,
                    Request::directed(route, attribute::FORWARDING_TABLE, block),
                    (node, block as usize * 64),
                )
            })
        });
        client.run(requests, |(node, first), reply| {
            let table = &mut tables[node.index()];
            let Ok(entries) = reply else {
                return table.damaged = true;
            };
            let end = (first + 64).min(top(node) + 1);
            if table.ports.is_empty() {
                table.ports.reserve_exact(highest.min(top(node)) + 1);
            }
            table.ports.resize(table.ports.len().max(end), NO_ROUTE);
            table.ports[first..end].copy_from_slice(&entries[..end - first]);
        });
        for node in self.topology.switches().collect::<Vec<_>>() {
            let mut table = std::mem::take(&mut tables[node.index()]);
            table.damaged |= self.nodes[node.index()].table_top.is_none();
            if table.damaged {
                self.problems.push(Problem::new(
                    self.topology[node].name(),
                    "its forwarding table could not be read whole",
                ));
            }
            self.topology[node].lft = Some(Arc::new(table));
        }
    }

    /// Of hosts' ports, and of the switch ports that filter for them.
    pub fn read_partitions(&mut self, client: &mut Client) {
        let hosts = self
            .topology
            .host_ports()
            .filter(|&port| self.topology[port].state == Some(PortState::Active));
        let mut ports: Vec<PortId> = hosts
            .flat_map(|port| {
                self.topology[port]
                    .peer
                    .filter(|peer| self.enforcing.contains(peer))
                    .into_iter()
                    .chain([port])
            })
            .collect();
        let mut tables: HashMap<PortId, Vec<u16>> = HashMap::new();
        // Managers fill a table from the start, so a block with an empty second half ends it.
        for block in 0..u16::MAX / PARTITIONS_IN_BLOCK {
            ports.retain(|&port| {
                block * PARTITIONS_IN_BLOCK
                    < self.nodes[self.topology[port].node.index()].partitions
            });
            let requests = std::mem::take(&mut ports).into_iter().map(|port| {
                let number = if self.topology.node_of(port).is_switch() {
                    self.topology[port].number
                } else {
                    0
                };
                let (node, request) = self.request(
                    port,
                    attribute::PARTITION_TABLE,
                    u32::from(number) << 16 | u32::from(block),
                );
                (node, request, port)
            });
            client.run(requests, |port, reply| {
                let Ok(data) = reply else {
                    return drop(tables.remove(&port));
                };
                let keys = |bytes: &[u8]| {
                    bytes
                        .chunks(2)
                        .map(|key| u16::from_be_bytes([key[0], key[1]]))
                        .filter(|key| key & 0x7fff != 0)
                        .collect::<Vec<_>>()
                };
                tables.entry(port).or_default().extend(keys(&data[..64]));
                ports.extend((!keys(&data[32..64]).is_empty()).then_some(port));
            });
        }
        for (port, keys) in tables {
            self.topology[port].pkeys = Some(keys.into());
        }
    }

    /// The first block of the low and of the high priority table.
    pub fn read_weights(&mut self, client: &mut Client, ports: &[PortId]) {
        let requests = ports.iter().flat_map(|&port| {
            [1, 3].map(|table| (port, table << 16 | u32::from(self.topology[port].number)))
        });
        let requests = requests.map(|(port, modifier)| {
            (
                self.request(port, attribute::ARBITRATION_TABLE, modifier),
                port,
            )
        });
        let mut weights: HashMap<PortId, [u16; 16]> = HashMap::new();
        client.run(
            requests.map(|((node, request), port)| (node, request, port)),
            |port, reply| {
                for entry in reply.map_or(&[][..], |data| &data[..64]).chunks(2) {
                    weights.entry(port).or_default()[usize::from(entry[0] & 15)] +=
                        u16::from(entry[1]);
                }
            },
        );
        for (port, weights) in weights {
            self.topology[port].vl_arbitration = Some(weights.into());
        }
    }
}
