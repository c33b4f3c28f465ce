//! How a request selects: by the components that it states, and by the selectors of some.

use std::ops::Range;

const GREATER: u8 = 0;
const LESS: u8 = 1;
const EXACTLY: u8 = 2;
const SELECTOR_SHIFT: u8 = 6;
const VALUE_BITS: u8 = 0x3f;

/// The codes of rates with their Gb/s, slowest first.
const RATES: [(u8, f64); 24] = [
    (2, 2.5),
    (5, 5.0),
    (3, 10.0),
    (11, 14.0),
    (6, 20.0),
    (15, 25.0),
    (19, 28.0),
    (4, 30.0),
    (7, 40.0),
    (20, 50.0),
    (12, 56.0),
    (8, 60.0),
    (9, 80.0),
    (16, 100.0),
    (13, 112.0),
    (10, 120.0),
    (14, 168.0),
    (17, 200.0),
    (18, 300.0),
    (21, 400.0),
    (22, 600.0),
    (23, 800.0),
    (24, 1200.0),
    (25, 1600.0),
];

/// The code of 4,096 bytes. That of 256 is 1.
pub const LARGEST_MTU: u8 = 5;

/// A component mask.
#[derive(Clone, Copy)]
pub struct Mask(pub u64);

impl Mask {
    pub fn has(self, component: u32) -> bool {
        self.0 & (1 << component) != 0
    }

    pub fn has_all(self, components: &[u32]) -> bool {
        components.iter().all(|&component| self.has(component))
    }

    pub fn without(self, components: &[u32]) -> Mask {
        let bits = components.iter().map(|component| 1u64 << component);
        Mask(bits.fold(self.0, |mask, bit| mask & !bit))
    }

    /// The value, if the request states the component.
    pub fn stated<T>(self, component: u32, value: T) -> Option<T> {
        self.has(component).then_some(value)
    }

    /// What the request wants of a quantity. Without its selector, a value asks for nothing.
    pub fn wish(self, component: u32, scale: Scale, byte: u8) -> Wish {
        let is_stated = self.has_all(&[component - 1, component]);

        Wish {
            scale,
            selector: is_stated.then_some(byte >> SELECTOR_SHIFT),
            code: value_of(byte),
        }
    }
}

/// The components that a record must have in common with a request's.
pub struct Filter<'a> {
    wanted: &'a [u8],
    /// The bytes that count, each with the bits of it that do.
    bits: Vec<(usize, u8)>,
}

impl<'a> Filter<'a> {
    pub fn new(wanted: &'a [u8], mask: Mask, widths: &[u16]) -> Filter<'a> {
        let mut bits: Vec<(usize, u8)> = Vec::new();
        let mut span: Range<usize> = 0..0;

        for (component, &width) in (0..).zip(widths) {
            span = span.end..span.end + usize::from(width);

            for bit in span.clone().filter(|_| mask.has(component)) {
                match bits.last_mut() {
                    Some((index, of_byte)) if *index == bit / 8 => *of_byte |= 0x80 >> (bit % 8),
                    _ => bits.push((bit / 8, 0x80 >> (bit % 8))),
                }
            }
        }

        Filter { wanted, bits }
    }

    pub fn accepts(&self, record: &[u8]) -> bool {
        let mut bits = self.bits.iter();
        bits.all(|&(index, bits)| (record[index] ^ self.wanted[index]) & bits == 0)
    }
}

/// A quantity whose codes can be put in order.
#[derive(Clone, Copy)]
pub enum Scale {
    Mtu,
    Rate,
    Lifetime,
}

impl Scale {
    /// The code's place from the least on, unless it means nothing.
    fn rank(self, code: u8) -> Option<usize> {
        match self {
            Scale::Mtu => (1..=LARGEST_MTU).position(|known| known == code),
            Scale::Rate => RATES.iter().position(|rate| rate.0 == code),
            Scale::Lifetime => Some(code.into()),
        }
    }

    fn code(self, rank: usize) -> u8 {
        match self {
            Scale::Mtu => rank as u8 + 1,
            Scale::Rate => RATES[rank].0,
            Scale::Lifetime => rank as u8,
        }
    }

    /// Whether both codes mean something, and the first is no more than the second.
    pub fn is_within(self, code: u8, limit: u8) -> bool {
        self.rank(code).is_some() && self.rank(code) <= self.rank(limit)
    }
}

/// What a request wants of an MTU, a rate or a lifetime.
#[derive(Clone, Copy)]
pub struct Wish {
    scale: Scale,
    selector: Option<u8>,
    code: u8,
}

impl Wish {
    pub fn is_valid(self) -> bool {
        let compares = matches!(self.selector, Some(GREATER | LESS | EXACTLY));
        !compares || self.scale.rank(self.code).is_some()
    }

    /// The highest code up to `limit` that meets it.
    pub fn best_within(self, limit: u8) -> Option<u8> {
        let highest = self.scale.rank(limit)?;
        let wanted = self.scale.rank(self.code);

        let rank = match self.selector {
            Some(GREATER) => (highest > wanted?).then_some(highest)?,
            Some(LESS) => highest.min(wanted?.checked_sub(1)?),
            Some(EXACTLY) => wanted.filter(|&wanted| wanted <= highest)?,
            _ => highest,
        };

        Some(self.scale.code(rank))
    }

    /// Whether a record's value meets it as it is.
    pub fn accepts(self, byte: u8) -> bool {
        self.selector.is_none() || self.best_within(value_of(byte)) == Some(value_of(byte))
    }
}

/// A value without its selector.
pub fn value_of(byte: u8) -> u8 {
    byte & VALUE_BITS
}

/// A value as a reply states it.
pub fn exactly(code: u8) -> u8 {
    (EXACTLY << SELECTOR_SHIFT) | value_of(code)
}

/// The code of the highest rate that a link carries. One of unknown speed is given the lowest.
pub fn rate_code(gbps: Option<f64>) -> u8 {
    let fitting = RATES.iter().rfind(|rate| Some(rate.1) <= gbps);
    fitting.unwrap_or(&RATES[0]).0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best_rate(selector: u8, code: u8, limit: u8) -> Option<u8> {
        let wish = Mask(0b11).wish(1, Scale::Rate, (selector << SELECTOR_SHIFT) | code);
        wish.best_within(limit)
    }

    #[test]
    fn rates_are_compared_by_their_speed_and_not_by_their_code() {
        let [gbps_100, gbps_112, gbps_200] = [16, 13, 17];

        assert_eq!(best_rate(GREATER, gbps_112, gbps_100), None);
        assert_eq!(best_rate(GREATER, gbps_100, gbps_112), Some(gbps_112));
        assert_eq!(best_rate(LESS, gbps_112, gbps_200), Some(gbps_100));
        assert_eq!(best_rate(LESS, 2, gbps_200), None);
        assert_eq!(best_rate(EXACTLY, gbps_100, gbps_200), Some(gbps_100));
        assert_eq!(best_rate(EXACTLY, gbps_200, gbps_100), None);
        assert_eq!(best_rate(3, 0, gbps_100), Some(gbps_100));
    }

    #[test]
    fn a_link_is_never_given_more_than_its_rate() {
        let links = [Some(400.0), Some(75.0), None];
        assert_eq!(links.map(rate_code), [21, 8, 2]);
    }

    #[test]
    fn a_filter_looks_only_at_the_stated_bits() {
        let filter = Filter::new(&[0x0a, 0xb0], Mask(0b010), &[4, 8, 4]);

        assert!(filter.accepts(&[0xfa, 0xbf]));
        assert!(!filter.accepts(&[0x0a, 0xa0]));
    }
}
