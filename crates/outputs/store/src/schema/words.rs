//! The words in which the model's plain enums are stored.

use fabtop_model as model;
use serde::{Deserialize, Serialize};

/// Declares the stored twin of an enum. A variant that the model gains stops the build until it
/// has its word here.
macro_rules! stored_enum {
    ($name:ident { $($variant:ident = $word:literal,)+ }) => {
        #[doc = concat!("The stored form of [`model::", stringify!($name), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant,)+
        }

        impl From<model::$name> for $name {
            fn from(value: model::$name) -> Self {
                match value {
                    $(model::$name::$variant => Self::$variant,)+
                }
            }
        }

        impl From<$name> for model::$name {
            fn from(value: $name) -> Self {
                match value {
                    $($name::$variant => Self::$variant,)+
                }
            }
        }
    };
}

stored_enum!(NodeKind {
    Switch = "switch",
    Adapter = "adapter",
    Router = "router",
});

stored_enum!(PortState {
    Down = "down",
    Init = "init",
    Armed = "armed",
    Active = "active",
});

stored_enum!(LinkLayer {
    Infiniband = "infiniband",
    Ethernet = "ethernet",
    Tofu = "tofu",
    Unknown = "unknown",
});

stored_enum!(Speed {
    Unknown = "UNKNOWN",
    Sdr = "SDR",
    Ddr = "DDR",
    Qdr = "QDR",
    Fdr10 = "FDR10",
    Fdr = "FDR",
    Edr = "EDR",
    Hdr = "HDR",
    Ndr = "NDR",
    Xdr = "XDR",
    Tofu = "TOFU",
});

stored_enum!(Fault {
    Symbol = "symbol",
    Physical = "physical",
    Downed = "downed",
    Dropped = "dropped",
    Elsewhere = "elsewhere",
    OutOfOrder = "out-of-order",
    Duplicate = "duplicate",
    Resent = "resent",
    TimedOut = "timed-out",
    GaveUp = "gave-up",
    NoReceive = "no-receive",
    PeerNotReady = "peer-not-ready",
});

stored_enum!(Unit {
    Bytes = "bytes",
    Packets = "packets",
    Seconds = "seconds",
    Ticks = "ticks",
    Celsius = "celsius",
    Volts = "volts",
    Milliwatts = "milliwatts",
    Milliamperes = "milliamperes",
    Ratio = "ratio",
    Events = "events",
});

stored_enum!(Fec {
    None = "none",
    Firecode = "firecode",
    Rs528 = "rs-528",
    Rs544 = "rs-544",
    LowLatency = "low-latency",
});

stored_enum!(Medium {
    Passive = "passive",
    ActiveCable = "active-cable",
    Transceiver = "transceiver",
});

stored_enum!(Side {
    Own = "own",
    Far = "far",
});

stored_enum!(Operation {
    Write = "write",
    Read = "read",
    Send = "send",
});

stored_enum!(PairFailure {
    Unreachable = "unreachable",
    Corrupt = "corrupt",
    Refused = "refused",
});
