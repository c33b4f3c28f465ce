//! The values of the physical layer as NVIDIA's tools print them. `None` is for what was not read.

use crate::text::numbers::decimal;
use crate::text::words::column_key;
use fabtop_model::{Fec, Limits, Medium, Trouble};
use std::ops::RangeInclusive;

/// What tools print where they have no value.
const PLACEHOLDERS: [&str; 6] = ["", "-", "-1", "na", "n/a", "none"];

/// Firmware says 15E-255 for a link without errors. No link could show a real ratio this low.
const NO_ERRORS: f64 = 1e-200;

/// What a sensor of temperature can report, in degrees Celsius.
const CELSIUS: RangeInclusive<f64> = -60.0..=160.0;

/// What a sensor of light can report, in dBm.
const DBM: RangeInclusive<f64> = -60.0..=20.0;

/// ibdiagnet2 prints a negative number of dBm as this much more.
const UNSIGNED_SPAN: f64 = 65_536.0;

/// No module's limit for light lies above this many milliwatts.
const MAX_MILLIWATTS: f64 = 10.0;

/// The status opcode of a link that works, and that of firmware which has no diagnosis.
const NO_TROUBLE: [u16; 2] = [0, 1023];

/// The text, unless it is a placeholder.
pub fn text(value: &str) -> Option<String> {
    let value = value.trim();
    let is_placeholder = PLACEHOLDERS
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));

    (!is_placeholder).then(|| value.into())
}

/// A number that its unit may follow, as in `58C` or `2 m`.
pub fn quantity(value: &str) -> Option<f64> {
    let is_in_unit = |letter: char| letter.is_alphabetic() || letter == '°';

    decimal(value.trim().trim_end_matches(is_in_unit).trim_end())
}

/// A quantity for which zero means that there is none.
pub fn positive(value: &str) -> Option<f64> {
    quantity(value).filter(|&quantity| quantity > 0.0)
}

/// Whether a module's flag is raised.
pub fn flag(value: &str) -> bool {
    value.trim() == "1"
}

/// The mask of a flag for each lane, from `0,1,0,0` or amBER's `0_1_0_0_0_0_0_0`.
pub fn lane_flags(value: &str) -> u8 {
    let mut mask = 0;

    for (lane, own) in (0..u8::BITS).zip(value.split([',', '_'])) {
        if flag(own) {
            mask |= 1 << lane;
        }
    }

    mask
}

/// A bit error ratio.
pub fn ratio(value: &str) -> Option<f64> {
    let ratio = decimal(value).filter(|ratio| (0.0..=1.0).contains(ratio))?;

    Some(if ratio < NO_ERRORS { 0.0 } else { ratio })
}

/// A limit for temperature, in degrees Celsius.
pub fn celsius(value: &str) -> Option<f64> {
    quantity(value).filter(|degrees| CELSIUS.contains(degrees))
}

/// A measured temperature. What has no sensor shows 0.
pub fn temperature(value: &str) -> Option<f64> {
    celsius(value).filter(|&degrees| degrees != 0.0)
}

/// A module's supply of about 3.3 V, which tools give in V, in mV or in steps of 100 µV.
pub fn volts(value: &str) -> Option<f64> {
    let number = positive(value)?;

    match number {
        ..100.0 => Some(number),
        ..10_000.0 => Some(number / 1e3),
        _ => Some(number / 1e4),
    }
}

/// The milliwatts of a number of dBm, which may have lost its sign.
pub fn milliwatts(value: &str) -> Option<f64> {
    let dbm = signed(quantity(value)?);

    DBM.contains(&dbm).then(|| 10f64.powf(dbm / 10.0))
}

fn signed(number: f64) -> f64 {
    let negative = number - UNSIGNED_SPAN;

    if DBM.contains(&negative) {
        negative
    } else {
        number
    }
}

/// Light without a unit, which is in milliwatts unless it is negative.
pub fn bare_light(value: &str) -> Option<f64> {
    let number = signed(quantity(value)?);
    if number < 0.0 {
        return milliwatts(value);
    }

    (number > 0.0 && number < MAX_MILLIWATTS).then_some(number)
}

/// A pair of limits. A module that has none shows two zeros.
pub fn limits(low: Option<f64>, high: Option<f64>) -> Limits {
    match (low, high) {
        (Some(low), Some(high)) if low >= high => Limits::default(),
        _ => Limits { low, high },
    }
}

/// Limits for light without a unit. The four units in use give pairs that do not overlap.
pub fn bare_light_limits(low: &str, high: &str) -> Limits {
    let (Some(low_number), Some(high_number)) = (quantity(low), quantity(high)) else {
        return Limits::default();
    };
    if signed(low_number) < 0.0 {
        return limits(milliwatts(low), milliwatts(high));
    }

    let per_milliwatt = match high_number {
        ..MAX_MILLIWATTS if low_number.fract() != 0.0 => 1.0,
        500.0..10_000.0 => 1e3,
        10_000.0..UNSIGNED_SPAN => 1e4,
        _ => return Limits::default(),
    };
    limits(
        Some(low_number / per_milliwatt),
        Some(high_number / per_milliwatt),
    )
}

/// The correction that a name such as `Standard_RS-FEC - (544,514)` or `MLNX_RS_271_257_PLR` means.
pub fn fec(name: &str) -> Option<Fec> {
    const WORDS: [(&str, Fec); 9] = [
        ("544", Fec::Rs544),
        ("271", Fec::LowLatency),
        ("272", Fec::LowLatency),
        ("llrs", Fec::LowLatency),
        ("llfec", Fec::LowLatency),
        ("528", Fec::Rs528),
        ("stdrs", Fec::Rs528),
        ("firecode", Fec::Firecode),
        ("nofec", Fec::None),
    ];

    let key = column_key(name);
    let found = WORDS.iter().find(|(word, _)| key.contains(word));
    found.map(|&(_, fec)| fec)
}

/// The medium that a cable's type or technology names.
pub fn medium(name: &str) -> Option<Medium> {
    const WORDS: [(&str, Medium); 5] = [
        ("passive", Medium::Passive),
        ("unequalized", Medium::Passive),
        ("active", Medium::ActiveCable),
        ("opticalmodule", Medium::Transceiver),
        ("transceiver", Medium::Transceiver),
    ];

    let key = column_key(name);
    let found = WORDS.iter().find(|(word, _)| key.contains(word));
    found.map(|&(_, medium)| medium)
}

/// Whether the firmware's name for a port's state surely means that it has no link.
pub fn is_down(state: &str) -> bool {
    const WORDS: [&str; 7] = [
        "down", "polling", "disable", "close", "sleep", "signal", "open",
    ];

    let key = column_key(state);
    WORDS.iter().any(|word| key.contains(word))
}

/// The firmware's diagnosis, if it has found anything.
pub fn trouble(opcode: &str, words: &str) -> Option<Trouble> {
    let code = opcode.parse().ok()?;

    (!NO_TROUBLE.contains(&code)).then(|| Trouble {
        code,
        text: text(words).unwrap_or_default(),
    })
}
