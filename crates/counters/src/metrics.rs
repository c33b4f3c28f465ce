//! The two public types. Each is a cell, and they differ only in how its 64 bits are read.

use crate::cell::{Cell, Kind, SpacedCell, Text};
use crate::{registry, update};
use std::fmt;

/// A count that only rises, until it is reset.
pub struct Counter(SpacedCell);

impl Counter {
    /// Makes one at run time. It lasts as long as the process. `unit` may be empty.
    pub fn new(category: &str, name: &str, description: &str, unit: &str) -> &'static Counter {
        let counter =
            Counter::__unregistered(leak(category), leak(name), leak(description), leak(unit));

        let counter = Box::leak(Box::new(counter));
        counter.__register();
        counter
    }

    #[doc(hidden)]
    pub const fn __unregistered(
        category: &'static str,
        name: &'static str,
        description: &'static str,
        unit: &'static str,
    ) -> Counter {
        let text = Text {
            category,
            name,
            description,
            unit,
        };

        Counter(SpacedCell::new(text, Kind::Counter))
    }

    #[doc(hidden)]
    pub fn __register(&'static self) {
        registry::register(self.cell());
    }

    #[inline(always)]
    pub(crate) fn cell(&self) -> &Cell {
        &self.0.cell
    }

    /// Adds `amount`.
    #[inline(always)]
    pub fn add(&'static self, amount: u64) {
        update::add(self.cell(), amount);
    }

    /// Adds one.
    #[inline(always)]
    pub fn inc(&'static self) {
        self.add(1);
    }

    /// The sum over all CPUs. It takes far longer than an update.
    pub fn get(&self) -> u64 {
        self.cell().get()
    }

    /// Starts again from zero. An update made meanwhile counts either before or after.
    pub fn reset(&self) {
        self.cell().reset();
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = &self.cell().text;
        write!(f, "{}.{} = {}", text.category, text.name, self.get())
    }
}

/// A signed level that rises and falls.
pub struct Gauge(SpacedCell);

impl Gauge {
    /// Makes one at run time. It lasts as long as the process. `unit` may be empty.
    pub fn new(category: &str, name: &str, description: &str, unit: &str) -> &'static Gauge {
        let gauge =
            Gauge::__unregistered(leak(category), leak(name), leak(description), leak(unit));

        let gauge = Box::leak(Box::new(gauge));
        gauge.__register();
        gauge
    }

    #[doc(hidden)]
    pub const fn __unregistered(
        category: &'static str,
        name: &'static str,
        description: &'static str,
        unit: &'static str,
    ) -> Gauge {
        let text = Text {
            category,
            name,
            description,
            unit,
        };

        Gauge(SpacedCell::new(text, Kind::Gauge))
    }

    #[doc(hidden)]
    pub fn __register(&'static self) {
        registry::register(self.cell());
    }

    #[inline(always)]
    pub(crate) fn cell(&self) -> &Cell {
        &self.0.cell
    }

    /// Adds `amount`.
    #[inline(always)]
    pub fn add(&'static self, amount: i64) {
        update::add(self.cell(), amount.cast_unsigned());
    }

    /// Subtracts `amount`.
    #[inline(always)]
    pub fn sub(&'static self, amount: i64) {
        self.add(amount.wrapping_neg());
    }

    /// Adds one.
    #[inline(always)]
    pub fn inc(&'static self) {
        self.add(1);
    }

    /// Subtracts one.
    #[inline(always)]
    pub fn dec(&'static self) {
        self.add(-1);
    }

    /// The sum over all CPUs. It takes far longer than an update.
    pub fn get(&self) -> i64 {
        self.cell().get().cast_signed()
    }

    /// Starts again from zero. An update made meanwhile counts either before or after.
    pub fn reset(&self) {
        self.cell().reset();
    }
}

impl fmt::Debug for Gauge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = &self.cell().text;
        write!(f, "{}.{} = {}", text.category, text.name, self.get())
    }
}

fn leak(text: &str) -> &'static str {
    Box::leak(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_wraps_at_64_bits() {
        let counter = Counter::new("test", "wraps", "", "");

        counter.add(u64::MAX);
        counter.add(3);

        assert_eq!(counter.get(), 2);
    }

    #[test]
    fn a_reset_counter_counts_on_from_zero() {
        let counter = Counter::new("test", "resets", "", "");

        counter.add(7);
        counter.reset();
        counter.inc();

        assert_eq!(format!("{counter:?}"), "test.resets = 1");
    }

    #[test]
    fn a_gauge_can_subtract_the_lowest_number() {
        let gauge = Gauge::new("test", "lowest", "", "");

        gauge.dec();
        gauge.sub(i64::MIN);

        assert_eq!(gauge.get(), i64::MAX);
    }

    #[test]
    fn a_counter_that_is_used_before_its_constructor_registers_itself() {
        static EARLY: Counter = Counter::__unregistered("test", "early", "", "");

        EARLY.add(4);
        EARLY.__register();
        EARLY.inc();

        assert_eq!(EARLY.get(), 5);
    }
}
