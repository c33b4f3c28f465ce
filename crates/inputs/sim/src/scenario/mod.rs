//! What to simulate. A scenario is built in, written in TOML, or given as a table of flows.

mod built_in;
mod definition;
mod error;
mod flow_table;

pub use built_in::{BUILT_IN, BuiltIn};
pub use definition::{Bystanders, Fabric, Fault, FaultKind, Pattern, Pfc, Scenario, Traffic};
pub use error::{OutOfRange, ScenarioError};
