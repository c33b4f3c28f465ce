//! What `fabtop serve` runs: the watch over its feeds, the HTTP server, its API and the page.
//!
//! Each feed reads on a thread of its own. At each interval the [`Watch`] takes their readings,
//! records them, and hands them to the [`Monitor`], whose thread publishes reports. The [`Server`]
//! answers from the [`Service`], which is all that these threads share. No thread holds a lock
//! while it reads a device, judges or writes to disk, so none of these can hold up a response.

mod api;
mod backlog;
pub mod explore;
mod explorer;
mod feeds;
#[cfg(test)]
mod fixtures;
mod health;
mod http;
mod map;
mod monitor;
pub mod page;
mod recording;
mod service;
mod sync;
mod watch;
mod webhook;

pub use explorer::{Archive, Excerpt, Explorer, Replay, ReplayError};
pub use http::{Server, Tls, TlsError};
pub use monitor::Monitor;
pub use recording::Recording;
pub use service::{Service, ServiceParts};
pub use watch::Watch;
pub use webhook::{InvalidWebhookUrl, Origin, Webhook, WebhookUrl};
