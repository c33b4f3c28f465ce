//! What `fabtop_counters.h` declares, and documents.

use crate::cell::Cell;
use crate::{Counter, Gauge};
use std::ffi::{CStr, c_char, c_int, c_void};

#[unsafe(no_mangle)]
unsafe extern "C" fn fabtop_cell_new(
    category: *const c_char,
    name: *const c_char,
    description: *const c_char,
    unit: *const c_char,
    is_gauge: c_int,
) -> &'static Cell {
    // SAFETY: the caller gives strings or null.
    let read = |text: *const c_char| unsafe { text.as_ref().map_or(c"", |_| CStr::from_ptr(text)) };
    let [category, name, description, unit] =
        [category, name, description, unit].map(|text| read(text).to_string_lossy());
    if is_gauge == 0 {
        &Counter::new(&category, &name, &description, &unit).0.cell
    } else {
        &Gauge::new(&category, &name, &description, &unit).0.cell
    }
}

#[unsafe(no_mangle)]
extern "C" fn fabtop_cell_add(cell: &'static Cell, amount: u64) {
    cell.add_atomically(amount);
}

#[unsafe(no_mangle)]
extern "C" fn fabtop_cell_get(cell: &Cell) -> u64 {
    cell.get()
}

#[unsafe(no_mangle)]
extern "C" fn fabtop_cell_reset(cell: &Cell) {
    cell.reset();
}

#[unsafe(no_mangle)]
extern "C" fn fabtop_keep_loaded(address: *const c_void) {
    crate::registry::keep_loaded(address);
}
