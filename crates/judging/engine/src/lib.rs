//! The one engine under `diagnose`, `serve`, `top` and `record`.
//!
//! Frames go in. The engine turns them into windows, shows those and the topology to the checks,
//! and tracks what the checks detect. A report and a list of events come out. It knows no check by
//! name: they are in `fabtop-checks`.

mod announcer;
mod applications;
mod baseline;
pub mod changes;
mod check;
mod combine;
mod coverage;
mod detection;
mod engine;
mod expected_ports;
mod feed;
mod hardware;
mod history;
mod job_scope;
mod merged;
mod options;
mod overspeed;
mod panel;
pub mod past;
mod runner;
mod silence;
mod slowdown;
mod strangers;
#[cfg(test)]
mod testing;
mod tracked;
mod tracker;
mod twins;
mod unknown_hosts;
mod verdict;
mod view;
mod withheld;

pub use announcer::{Announcer, Warn};
pub use applications::{Extreme, Spread, rate_suffix};
pub use check::{
    Definition, Judge, Judgement, Lifetime, Reach, Skip, Verdict, WindowCheck, require,
};
pub use combine::Combiner;
pub use detection::{Context, Description, Detection, Evidence, Pressure, cable_ends};
pub use engine::Engine;
pub use expected_ports::{ExpectedPorts, InvalidExpectedPorts};
pub use feed::{Feed, FeedStatus, Pace};
pub use hardware::{Levels, PortLevels, cables, dbm, describe_pcie};
pub use history::{Figure, RecentHistory};
pub use job_scope::is_in_job;
pub use merged::{MergedCollector, Viewpoints};
pub use options::{Config, ConfigError, Options, Thresholds, UnknownCheck, check_name};
pub use panel::{names, needs};
pub use silence::Silence;
pub use tracker::Outlook;
pub use unknown_hosts::UnknownHosts;
pub use verdict::no_verdict;
pub use view::View;
