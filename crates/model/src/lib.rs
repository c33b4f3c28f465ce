//! What every source yields and every analysis reads. No I/O.

mod cabling;
pub mod catalogue;
mod combine;
mod finding;
mod frame;
pub mod hostlist;
mod ids;
pub mod limits;
mod lookup;
mod merge;
mod node;
mod rate;
pub mod shape;
mod source;
pub mod text;
pub mod time;
pub mod tofu;
mod together;
mod topology;
pub mod torus;
mod window;

pub use cabling::{Cable, CableEnd};
pub use catalogue::{Counter, CounterSet, Fault, Role, Unit};
pub use combine::Combiner;
pub use finding::{Branch, Check, Confidence, Coverage, Episode, Finding, Report, Severity, Skipped, Span};
pub use frame::{Frame, Layout, Owner, Process, Subject};
pub use ids::{Guid, Identity, Lid, NodeId, PortId, PortRef};
pub use lookup::Part;
pub use node::{Kind, LaneMap, LinkLayer, Manager, NO_ROUTE, Node, Pcie, Port, State, Table, physical_state};
pub use rate::{Rate, Speed};
pub use source::{Problem, Source};
pub use time::Nanos;
pub use together::Together;
pub use topology::Topology;
pub use window::{Change, Load, Window, Windower};
