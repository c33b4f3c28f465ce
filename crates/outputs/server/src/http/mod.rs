//! The HTTP server. No route changes anything, and all that a client can make it hold is bounded.

mod auth;
mod connections;
mod downloads;
mod explore;
mod routes;
mod server;
#[cfg(test)]
mod tests;
mod tls;

pub use server::Server;
pub use tls::{Tls, TlsError};
