//! The events in a subnet manager's log.

use fabtop_model::text::count;
use fabtop_model::{Event, EventKind, LogLocator, Logged, LoggedPort, Topology, trap};

/// The events of the input's logs, oldest first. The rest of the topology names their ports.
pub fn events(topology: &Topology) -> Vec<Event> {
    let locator = LogLocator::new(topology);
    let entries = topology
        .manager_files
        .log
        .iter()
        .flat_map(|log| &log.entries);

    let mut events = Vec::new();
    let mut last_routing = None;

    for entry in entries {
        // Every heavy sweep routes again, so only another outcome is an event.
        if let Logged::Routed { .. } | Logged::NotRouted = entry.what
            && last_routing.replace(&entry.what) == Some(&entry.what)
        {
            continue;
        }

        let logged_port = port_of(&entry.what);
        let port = logged_port.and_then(|logged| locator.find(logged));
        let is_switch = port.is_some_and(|port| topology.node_of(port).is_switch());
        let Some((kind, summary)) = describe(&entry.what, is_switch) else {
            continue;
        };

        let peer = port.and_then(|port| topology[port].peer);
        let ends = port.into_iter().chain(peer);
        let nodes = ends.clone().map(|end| topology.node_of(end));

        events.push(Event {
            time: entry.time,
            kind,
            location: logged_port.map_or("subnet manager".into(), |logged| locator.label(logged)),
            summary,
            ports: ends.map(|end| topology.reference(end)).collect(),
            hosts: nodes
                .filter(|node| node.is_host_adapter())
                .map(|node| node.host())
                .collect(),
            finding: None,
        });
    }

    events
}

fn port_of(logged: &Logged) -> Option<LoggedPort> {
    match *logged {
        Logged::Trap { from: port, .. }
        | Logged::PortGone(port)
        | Logged::PortAdded(port)
        | Logged::LinkDown(port)
        | Logged::LinkUp(port) => Some(port),
        _ => None,
    }
}

fn describe(logged: &Logged, is_switch: bool) -> Option<(EventKind, String)> {
    let said = |kind, summary: &str| Some((kind, summary.to_owned()));
    let changed = |summary: &str| said(EventKind::ManagerChanged, summary);
    let failed = |summary: &str| said(EventKind::ManagerError, summary);

    match logged {
        Logged::Started | Logged::SubnetUp => None,
        Logged::Stopped => changed("It was stopped."),
        Logged::BecameMaster => changed("It became master."),
        Logged::TookOver => changed("It took over as master."),
        Logged::SteppedDown => changed("It gave way to another master."),

        Logged::SweepFailed => failed("A sweep ended with errors."),
        Logged::OwnPortDown => failed("Its own port is down."),
        Logged::ForeignManager => failed("Another manager has another SM_Key."),
        Logged::PartitionsRefused => failed("It refused partitions.conf."),
        Logged::NotRouted => failed("No engine could route the fabric."),
        Logged::DuplicateGuid(guid) => failed(&format!("It found the GUID {guid} in two places.")),
        Logged::Error { code, text, times } => failed(&format!(
            "ERR {code:04X}, {}: {text}",
            count(*times, "time")
        )),

        Logged::Routed { engine, failed } => {
            let summary = match failed {
                Some(failed) => format!("The engine {failed} failed, so {engine} routed."),
                None => format!("The engine {engine} routed."),
            };
            Some((EventKind::RoutesChanged, summary))
        }
        Logged::Trap { number, .. } => {
            let summary = format!("Trap {number}: {}.", trap::meaning(*number)?);
            Some((EventKind::Trap, summary))
        }

        Logged::PortGone(_) if is_switch => said(EventKind::SwitchGone, "It left the subnet."),
        Logged::PortGone(_) => said(EventKind::AdapterGone, "It left the subnet."),
        Logged::PortAdded(_) if is_switch => said(EventKind::SwitchAdded, "It joined the subnet."),
        Logged::PortAdded(_) => said(EventKind::AdapterAdded, "It joined the subnet."),
        Logged::LinkDown(_) => said(EventKind::LinkDown, "The link went down."),
        Logged::LinkUp(_) => said(EventKind::LinkUp, "The link came up."),
    }
}
