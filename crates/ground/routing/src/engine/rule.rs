//! What makes one engine differ from another.

use fabtop_model::Lid;

/// Says which ports of a switch may carry traffic to a destination.
///
/// The methods add port numbers to the caller's vector, so that filling a table allocates nothing.
pub trait Rule: Sync {
    /// Adds the ports of the switch `from` that may lead to the switch `to`.
    fn allowed_ports(&self, from: usize, to: usize, ports: &mut Vec<u8>);

    /// Adds the ports that suit one LID best. If none of them is allowed, any allowed port serves.
    fn preferred_ports(&self, _from: usize, _lid: Lid, _ports: &mut Vec<u8>) {}
}
