//! Prometheus's text format, remote write, and reading back what was stored.
//!
//! The names and labels of metrics are a contract: add to them, and never rename one.

mod endpoint;
mod exposition;
mod families;
mod findings;
#[cfg(test)]
mod fixtures;
mod mapped;
mod read_back;
mod released;
mod remote_write;
mod text;

pub use endpoint::{Credentials, Endpoint, InvalidUrl};
pub use exposition::{Chunks, Exporter, Plan, Scrape};
pub use findings::write_findings;
pub use mapped::{Mapping, MappingError, PRESETS, Preset, read_mapped};
pub use read_back::{ReadBackError, read_back};
pub use remote_write::RemoteWriter;
pub use text::{Family, Labels, Text};
