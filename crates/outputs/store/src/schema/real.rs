//! Floating-point numbers that come back from JSON exactly.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A number that is stored as text.
///
/// JSON has no infinity, which bounds a histogram's last bucket, and parsers round its numbers.
#[derive(Clone, Copy, Debug)]
pub struct Real(pub f64);

/// Format 1 wrote numbers, and format 2 writes text.
#[derive(Deserialize)]
#[serde(untagged)]
enum Spelling {
    Number(f64),
    Text(String),
}

impl PartialEq for Real {
    fn eq(&self, other: &Real) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Serialize for Real {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{:?}", self.0))
    }
}

impl<'de> Deserialize<'de> for Real {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Real, D::Error> {
        match Spelling::deserialize(deserializer)? {
            Spelling::Number(number) => Ok(Real(number)),
            Spelling::Text(text) => text.parse().map(Real).map_err(serde::de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infinity_and_long_fractions_come_back_exactly() {
        for number in [f64::INFINITY, 1.0 / 425e6, -0.0] {
            let json = serde_json::to_string(&Real(number)).unwrap();

            assert_eq!(serde_json::from_str::<Real>(&json).unwrap(), Real(number));
        }
    }
}
