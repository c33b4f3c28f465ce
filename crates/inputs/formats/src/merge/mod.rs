//! Joining the parts of all files into one topology and one series of frames.

mod clocks;
mod differences;
mod ethernet;
mod files;
mod foreign_routes;
mod frames;
mod host_devices;
mod lid_index;
mod lid_ports;
mod merged_part;
mod modules;
mod runs;
mod silent_routes;
mod table_nodes;
#[cfg(test)]
mod tests;
mod timeline;

pub use ethernet::plans::adopt_plans;
pub use files::Files;
