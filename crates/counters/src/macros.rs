//! Static counters that register themselves before `main`.

/// Defines a static [`Counter`](crate::Counter) that is registered before `main`.
///
/// The arguments are its identifier, category, name and description, and perhaps a unit.
#[macro_export]
macro_rules! counter {
    ($($definition:tt)+) => {
        $crate::__define!(Counter, $($definition)+);
    };
}

/// Defines a static [`Gauge`](crate::Gauge), as [`counter!`] does a counter.
#[macro_export]
macro_rules! gauge {
    ($($definition:tt)+) => {
        $crate::__define!(Gauge, $($definition)+);
    };
}

/// Defines a static of either type. The first rule supplies the empty unit.
#[doc(hidden)]
#[macro_export]
macro_rules! __define {
    (
        $type:ident, $(#[$attribute:meta])* $visibility:vis $static:ident,
        $category:expr, $name:expr, $description:expr $(,)?
    ) => {
        $crate::__define!(
            $type, $(#[$attribute])* $visibility $static,
            $category, $name, $description, ""
        );
    };
    (
        $type:ident, $(#[$attribute:meta])* $visibility:vis $static:ident,
        $category:expr, $name:expr, $description:expr, $unit:expr $(,)?
    ) => {
        $(#[$attribute])*
        $visibility static $static: $crate::$type = {
            extern "C" fn register() {
                $static.__register();
            }

            #[used]
            #[unsafe(link_section = ".init_array")]
            static BEFORE_MAIN: extern "C" fn() = register;

            $crate::$type::__unregistered($category, $name, $description, $unit)
        };
    };
}
