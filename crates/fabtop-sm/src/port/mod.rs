//! The local port: sending any MAD through it, and answering what comes unasked.

mod endpoint;
mod mailbox;
mod smi;

pub use endpoint::{Address, Endpoint, ManagerFlag, Registration};
pub use mailbox::{Identity, Order, SharedMailbox};
pub use smi::Smi;

use crate::args::Args;
use anyhow::{Result, anyhow, bail};
use fabtop_infiniband::Error;
use fabtop_infiniband::umad::{self, LocalPort};
use fabtop_model::{Guid, LinkLayer};

/// The port that the command line or the option `guid` names, or else the only one with a link.
pub fn choose(args: &Args, guid: Option<Guid>) -> Result<LocalPort> {
    let ports = umad::local_ports().map_err(|error| match error {
        Error::NoLibrary => anyhow!("libibumad.so.3 could not be loaded; install rdma-core"),
        _ => anyhow!("no InfiniBand device in /sys/class/infiniband; run on a node of the fabric"),
    })?;

    let guid = guid.filter(|_| args.ca.is_none() && args.port.is_none());
    let is_named = |port: &&LocalPort| {
        args.ca.as_ref().is_none_or(|device| *device == port.device)
            && args.port.is_none_or(|number| number == port.number)
            && guid.is_none_or(|guid| port.guid == Some(guid))
    };
    let can_manage =
        |port: &&LocalPort| port.link_layer == LinkLayer::Infiniband && port.sends_smps;

    let mut candidates: Vec<&LocalPort> =
        ports.iter().filter(is_named).filter(can_manage).collect();
    if candidates.iter().any(|port| port.link_up) {
        candidates.retain(|port| port.link_up);
    }

    let [port] = candidates[..] else {
        let names: Vec<String> = ports.iter().filter(can_manage).map(describe).collect();
        if names.is_empty() {
            bail!("no local port can send SMPs; run on an InfiniBand adapter's physical function");
        }

        // Rails may be subnets of their own, and the wrong one must not be taken by chance.
        bail!("choose a port with -C and -P, among {}", names.join(", "));
    };

    // This also finds the GSI of a multi-plane adapter, but only while the link is up.
    let with_gsi = umad::choose(&ports, Some(&port.device), Some(port.number), |_| None);
    Ok(with_gsi.unwrap_or_else(|_| port.clone()))
}

fn describe(port: &LocalPort) -> String {
    match port.guid {
        Some(guid) => format!("{port} ({guid})"),
        None => port.to_string(),
    }
}
