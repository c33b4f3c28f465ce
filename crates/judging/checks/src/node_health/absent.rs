//! `adapter-missing`, for a card that has no RDMA device and for a device that has vanished.

use super::hosts::{self, Host};
use fabtop_engine::{
    Context, Definition, Description, Detection, Evidence, Lifetime, Verdict, View, require,
};
use fabtop_model::text::{count, listed, printable, shell_word};
use fabtop_model::{AbsentAdapter, Needs, Place, Repair, Severity, Topology};
use std::sync::Arc;

/// A device that vanishes takes its jobs with it, however soon it is back.
pub const VANISHED: Definition = Definition {
    lifetime: Lifetime::Condition { min_duration: 0 },
    ..Definition::of_topology("adapter-missing", Needs::TOPOLOGY, judge_vanished).secondary()
};

/// A sentence names this many adapters.
const MAX_NAMED: usize = 4;

struct Absent {
    host: String,
    /// They have all vanished, or all never had a device.
    adapters: Vec<AbsentAdapter>,
}

fn judge_vanished(view: &View) -> Verdict {
    let has_host = !view.topology.local_hosts.is_empty();
    require(has_host, "the input has no host's own list of adapters")?;

    let mut detections = Vec::new();
    for host in hosts::of(view).iter() {
        let vanished = host.absent.iter().filter(|known| known.device.is_some());
        detections.extend(detect(view.topology, host, "vanished", vanished));
    }

    Ok(detections.into())
}

/// The host's cards that have not had an RDMA device since the watch began.
pub fn cards_without_device(topology: &Arc<Topology>, host: &Host) -> Option<Detection> {
    let cards = host.absent.iter().filter(|known| known.device.is_none());
    detect(topology, host, "pci", cards)
}

pub fn detect<'a>(
    topology: &Arc<Topology>,
    host: &Host,
    kind: &str,
    adapters: impl Iterator<Item = &'a AbsentAdapter>,
) -> Option<Detection> {
    let adapters: Vec<AbsentAdapter> = adapters.cloned().collect();
    if adapters.is_empty() {
        return None;
    }

    let names: Vec<String> = adapters.iter().map(name).collect();
    let key = format!("{kind}:{}/{}", host.key, names.join("+"));
    let severity = if host.ports.is_empty() {
        Severity::Critical
    } else {
        Severity::Warning
    };

    let evidence = Absent {
        host: host.label(),
        adapters,
    };
    Some(Detection::new(topology, key, severity, evidence))
}

/// The adapter's last name, or else its address.
pub fn name(adapter: &AbsentAdapter) -> String {
    let name = adapter.device.as_ref().or(adapter.pci_address.as_ref());
    printable(name.map_or("", String::as_str)).into_owned()
}

fn fault(adapter: &AbsentAdapter) -> String {
    let address = adapter.pci_address.as_deref().map(printable);

    match (&adapter.device, address) {
        (Some(_), None) => "The RDMA device has vanished.".into(),
        (Some(_), Some(address)) if adapter.is_on_bus => {
            format!("The RDMA device has vanished, and its card is still at {address}.")
        }
        (Some(_), Some(address)) => {
            format!("The RDMA device has vanished, and its card at {address} has left the bus.")
        }
        (None, _) => match &adapter.driver {
            Some(driver) => format!(
                "The card is on the PCI bus and bound to {}, but has no RDMA device.",
                printable(driver)
            ),
            None => "The card is on the PCI bus, but has no driver and no RDMA device.".into(),
        },
    }
}

/// The repair of an absent adapter of the host with this name.
pub fn repair(host: &str, adapter: &AbsentAdapter) -> Repair {
    let place = Place::named(format!("{host} {}", name(adapter)));
    Repair::at([place]).because(fault(adapter))
}

impl Evidence for Absent {
    fn describe(&self, _: &Context) -> Description {
        let Absent { host, adapters } = self;
        let first = &adapters[0];

        let names = listed(adapters.iter().map(name), MAX_NAMED);
        let summary = match (adapters.len(), &first.device) {
            (1, _) => fault(first),
            (many, Some(_)) => format!("{} have vanished.", count(many, "RDMA device")),
            (many, None) => format!("{many} cards are on the PCI bus, but have no RDMA device."),
        };
        let location = format!("{host} {names}");

        let logged_as = first.pci_address.clone().unwrap_or_else(|| name(first));
        let advice = format!(
            "read `dmesg | grep {}` for the driver's reason. Reload the driver or power-cycle the \
             node, and replace the card if that does not help.",
            shell_word(&printable(&logged_as))
        );

        let devices = adapters.iter().filter_map(|known| known.device.as_ref());
        let addresses = adapters.iter().flat_map(|known| &known.pci_address);
        Description {
            hosts: Some(vec![host.clone()]),
            repairs: Some(adapters.iter().map(|known| repair(host, known)).collect()),
            ..Description::new(location, summary, advice)
        }
        .with("devices", devices.collect::<Vec<_>>())
        .with("pci_addresses", addresses.collect::<Vec<_>>())
    }
}
