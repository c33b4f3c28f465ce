//! A port's physical layer as it is stored. The model's documentation explains the fields.

use crate::schema::words::{Fec, Medium, Side};
use fabtop_model::{LastDrop, Limits, Module, ModuleFaults, Physical, Trouble};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredPhysical {
    fec: Option<Fec>,
    module: Option<StoredModule>,
    last_drop: Option<StoredDrop>,
    trouble: Option<StoredTrouble>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredModule {
    medium: Option<Medium>,
    vendor: Option<String>,
    part: Option<String>,
    serial: Option<String>,
    firmware: Option<String>,
    metres: Option<f64>,
    temperature: StoredLimits,
    voltage: StoredLimits,
    received_light: StoredLimits,
    sent_light: StoredLimits,
    bias: StoredLimits,
    faults: StoredFaults,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredFaults {
    firmware: bool,
    transmitter: u8,
    no_signal_from_port: u8,
    no_light: u8,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredLimits {
    low: Option<f64>,
    high: Option<f64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredDrop {
    side: Option<Side>,
    was_intended: Option<bool>,
    own_reason: u8,
    far_reason: u8,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredTrouble {
    code: u16,
    text: String,
}

/// Converts both ways between a struct of the model and its stored twin, field by field.
///
/// A field that the model gains stops the build until it is listed here.
macro_rules! twins {
    ($model:ident, $stored:ident: $($plain:ident)*; optional $($optional:ident)*) => {
        twins!(@from $model, $stored: $($plain)*; $($optional)*);
        twins!(@from $stored, $model: $($plain)*; $($optional)*);
    };
    (@from $from:ident, $to:ident: $($plain:ident)*; $($optional:ident)*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> $to {
                $to {
                    $($plain: value.$plain.into(),)*
                    $($optional: value.$optional.map(Into::into),)*
                }
            }
        }
    };
}

twins!(Physical, StoredPhysical: ; optional fec module last_drop trouble);
twins!(Limits, StoredLimits: low high; optional);
twins!(LastDrop, StoredDrop: was_intended own_reason far_reason; optional side);
twins!(ModuleFaults, StoredFaults: firmware transmitter no_signal_from_port no_light; optional);
twins!(Trouble, StoredTrouble: code text; optional);
twins!(
    Module, StoredModule:
    vendor part serial firmware metres temperature voltage received_light sent_light bias faults;
    optional medium
);
