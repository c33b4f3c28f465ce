//! Which attribute holds which counter, given what a device's performance agent (PMA) offers.

mod capabilities;
mod fields;
mod read_plan;

pub(crate) use capabilities::PmaCapabilities;
pub use fields::{CounterFields, FIELDS, XMIT_WAIT};
pub(crate) use read_plan::{AttributeRead, ReadPlan};
