//! The layout of MADs (InfiniBand specification, volume 1, chapters 13, 14 and 16).

mod attributes;
mod field;
mod keys;
mod mad;

pub use attributes::{
    class_port_info, mellanox_port_info, node_info, notice, port_counters, port_info,
    samples_control, sm_info, switch_info,
};
pub use field::Field;
pub use keys::redact;
pub use mad::{
    DATA, GSI_QKEY, INITIAL_PATH, MAD_BYTES, MAX_HOPS, Mad, PERMISSIVE_LID, QueuePair,
    SMP_DATA_BYTES, VENDOR_DATA, attribute, class, header, method, text,
};
