//! Exact per-CPU counters in shared memory, which `fabtop counters --local` reads without stopping the writer.
//!
//! ```
//! fabtop_counters::counter!(SENDS, "mpi", "sends", "Messages sent");
//! fabtop_counters::gauge!(pub QUEUED, "mpi", "queued", "Bytes waiting to be sent", "bytes");
//!
//! SENDS.add(1);
//! QUEUED.sub(64);
//! assert_eq!((SENDS.get(), QUEUED.get()), (1, -64));
//! ```
//!
//! Updates never fail, and are safe in signal handlers. A forked child starts again from zero. Names are cut to
//! 31 bytes of category, 63 of name, 127 of description and 15 of unit. Linux only.
#![allow(unsafe_code)]
#![deny(missing_docs)]

mod cell;
mod ffi;
#[doc(hidden)]
pub mod format;
mod registry;
#[cfg(target_arch = "x86_64")]
mod rseq;
mod segment;

use cell::{Cell, Spaced};

/// A count that only rises, until it is reset.
pub struct Counter(Spaced);

/// A signed level that rises and falls.
pub struct Gauge(Spaced);

macro_rules! shared_methods {
    ($type:ident, $value:ty, $gauge:literal) => {
        impl $type {
            /// Makes one at run time. It lasts as long as the process. `unit` may be empty.
            pub fn new(
                category: &str,
                name: &str,
                description: &str,
                unit: &str,
            ) -> &'static $type {
                let text =
                    [category, name, description, unit].map(|text| &*Box::<str>::leak(text.into()));
                let made = Box::leak(Box::new($type::__unregistered(text)));
                made.__register();
                made
            }

            #[doc(hidden)]
            pub const fn __unregistered(text: [&'static str; 4]) -> $type {
                $type(Spaced::new(Cell::new(text, $gauge)))
            }

            #[doc(hidden)]
            pub fn __register(&'static self) {
                registry::register(&self.0.cell);
            }

            /// Adds `amount`.
            #[inline(always)]
            pub fn add(&'static self, amount: $value) {
                self.0.cell.add(amount as u64);
            }

            /// Adds one.
            #[inline(always)]
            pub fn inc(&'static self) {
                self.0.cell.add(1);
            }

            /// The sum over all CPUs. Far slower than an update.
            pub fn get(&self) -> $value {
                self.0.cell.get() as $value
            }

            /// Starts again from zero. An update made meanwhile counts either before or after.
            pub fn reset(&self) {
                self.0.cell.reset();
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(
                    f,
                    "{}.{} = {}",
                    self.0.cell.text[0],
                    self.0.cell.text[1],
                    self.get()
                )
            }
        }
    };
}
shared_methods!(Counter, u64, false);
shared_methods!(Gauge, i64, true);

impl Gauge {
    /// Subtracts `amount`.
    #[inline(always)]
    pub fn sub(&'static self, amount: i64) {
        self.add(amount.wrapping_neg());
    }

    /// Subtracts one.
    #[inline(always)]
    pub fn dec(&'static self) {
        self.add(-1);
    }
}

/// Defines a static [`Counter`] that is registered before `main`: its identifier, category, name, description, and
/// perhaps a unit.
#[macro_export]
macro_rules! counter {
    ($($definition:tt)+) => { $crate::__define!(Counter, $($definition)+); };
}

/// Defines a static [`Gauge`], as [`counter!`] does a counter.
#[macro_export]
macro_rules! gauge {
    ($($definition:tt)+) => { $crate::__define!(Gauge, $($definition)+); };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __define {
    ($type:ident, $(#[$attribute:meta])* $visibility:vis $static:ident, $category:expr, $name:expr, $description:expr $(,)?) => {
        $crate::__define!($type, $(#[$attribute])* $visibility $static, $category, $name, $description, "");
    };
    ($type:ident, $(#[$attribute:meta])* $visibility:vis $static:ident, $category:expr, $name:expr, $description:expr, $unit:expr $(,)?) => {
        $(#[$attribute])*
        $visibility static $static: $crate::$type = {
            extern "C" fn register() {
                $static.__register();
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static BEFORE_MAIN: extern "C" fn() = register;
            $crate::$type::__unregistered([$category, $name, $description, $unit])
        };
    };
}
