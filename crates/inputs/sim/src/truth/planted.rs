//! A cause of congestion as it was planted, before the queues have confirmed it.

use super::verdict::CauseKind;
use fabtop_model::PortId;

/// A cause that may or may not bite.
#[derive(Clone, Debug)]
pub struct Planted {
    /// What was planted.
    pub kind: CauseKind,
    /// The ports at which it can hold traffic up. Each names it only if it does so there.
    pub suspects: Vec<PortId>,
    /// The ports that name it wherever it bites, such as both ends of a narrow link.
    pub names: Vec<PortId>,
    /// The share of the time that its traffic is on.
    pub duty: f64,
}
