//! Exposition, remote write and reading back. Metrics' names and labels are a contract: add to them, never rename one.

mod exposition;
mod families;
mod http;
mod read_back;
mod remote_write;

pub use exposition::Exporter;
pub use families::{Text, findings, label};
pub use http::{Credentials, Endpoint};
pub use read_back::read_back;
pub use remote_write::RemoteWriter;
