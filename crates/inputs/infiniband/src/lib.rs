//! The live subnet, by management datagrams (MADs). Everything here only reads, except [`Fabric::reset`].

pub mod capture;
pub mod client;
mod discovery;
mod fabric;
mod own_port;
pub mod performance;
mod port_info;
mod queries;
mod sweep;
pub mod umad;
pub mod wire;

pub use fabric::{DiscoveryOptions, Fabric};
pub use own_port::OwnPort;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "libibumad.so.3 could not be loaded; install rdma-core (libibumad3 or libibumad), or try --sim incast"
    )]
    NoLibrary,
    #[error(
        "no InfiniBand device in /sys/class/infiniband; run on a node of the fabric, or try --sim incast"
    )]
    NoDevice,
    #[error(
        "no InfiniBand port with a link{wanted} (found {found}); choose one with -C and -P, or try --sim incast"
    )]
    NoPort { wanted: String, found: String },
    #[error("active ports are on several subnets ({0}); choose one with -C")]
    SeveralSubnets(String),
    #[error(
        "no permission to send MADs on {0}; run as root, or get write access to /dev/infiniband/umad*"
    )]
    Permission(String),
    #[error(
        "cannot send MADs on {port}: {cause}; check that the ib_umad module is loaded, and that this is no virtual function"
    )]
    Open { port: String, cause: std::io::Error },
    #[error("this node's own port {0}; if the subnet has an M_Key, give it in FABTOP_M_KEY")]
    LocalSilent(client::Failure),
}
