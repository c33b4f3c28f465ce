//! The functions that `fabtop_counters.h` declares. A cell is always one from `fabtop_cell_new`.

use crate::cell::Cell;
use crate::metrics::{Counter, Gauge};
use crate::{registry, update};
use std::ffi::{CStr, c_char, c_int, c_void};

/// Copies a C string. Null stands for the empty one.
///
/// # Safety
///
/// `text` must be null, or end with a NUL.
unsafe fn copy_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }

    // SAFETY: the caller promises the NUL.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_string_lossy().into_owned()
}

/// Makes a counter or a gauge that lasts as long as the process.
///
/// # Safety
///
/// Each text must be null, or end with a NUL.
#[unsafe(no_mangle)]
unsafe extern "C" fn fabtop_cell_new(
    category: *const c_char,
    name: *const c_char,
    description: *const c_char,
    unit: *const c_char,
    is_gauge: c_int,
) -> &'static Cell {
    // SAFETY: the caller gives strings or null.
    let [category, name, description, unit] =
        [category, name, description, unit].map(|text| unsafe { copy_text(text) });

    if is_gauge == 0 {
        Counter::new(&category, &name, &description, &unit).cell()
    } else {
        Gauge::new(&category, &name, &description, &unit).cell()
    }
}

/// The header calls this when its own restartable sequence cannot be taken.
#[unsafe(no_mangle)]
extern "C" fn fabtop_cell_add(cell: &'static Cell, amount: u64) {
    update::add_atomically(cell, amount);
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
    registry::keep_loaded(address);
}

#[unsafe(no_mangle)]
extern "C" fn fabtop_set_rank(rank: u32) {
    registry::set_rank(rank);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cell::Kind;
    use std::ptr::null;

    #[test]
    fn null_stands_for_empty_text() {
        // SAFETY: each text is a string or null.
        let cell = unsafe { fabtop_cell_new(c"c".as_ptr(), null(), null(), null(), 1) };

        assert_eq!(cell.text.category, "c");
        assert_eq!(cell.text.name, "");
        assert!(cell.kind == Kind::Gauge);
    }
}

/// Only on x86-64 does the header look inside a cell.
#[cfg(all(test, target_arch = "x86_64"))]
mod header_tests {
    use crate::{cell, rseq};
    use std::process::Command;

    /// Whether a compiler that has read the header finds that a C expression has this value.
    fn header_agrees(expression: &str, value: usize) -> bool {
        let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
        let assertion = format!("_Static_assert({expression} == {value}, \"as in Rust\");");
        std::fs::write(&source, assertion).unwrap();

        let header = concat!(env!("CARGO_MANIFEST_DIR"), "/include/fabtop_counters.h");
        let output = Command::new("cc")
            .args(["-fsyntax-only", "-include", header])
            .arg(source.path())
            .output()
            .unwrap();

        output.status.success()
    }

    #[test]
    fn the_header_has_the_layout_of_the_rust_cell() {
        for (field, offset) in [
            ("slot", cell::SLOT_FIELD),
            ("rseq_offset", cell::RSEQ_OFFSET_FIELD),
            ("rows", cell::ROWS_FIELD),
        ] {
            let expression = format!("offsetof(struct fabtop_cell, {field})");
            assert!(header_agrees(&expression, offset), "{field}");
        }
    }

    #[test]
    fn the_header_has_the_constants_of_the_rust_sequence() {
        for (name, value) in [
            ("FABTOP_ROW_SHIFT_", rseq::ROW_SHIFT as usize),
            ("FABTOP_RSEQ_SIGNATURE_", rseq::SIGNATURE as usize),
            ("FABTOP_RSEQ_CPU_ID_", rseq::CPU_ID_FIELD),
            ("FABTOP_RSEQ_CS_", rseq::RSEQ_CS_FIELD),
        ] {
            assert!(header_agrees(name, value), "{name}");
        }
    }

    #[test]
    fn a_difference_from_the_header_would_be_noticed() {
        let expression = "offsetof(struct fabtop_cell, rows)";

        assert!(!header_agrees(expression, cell::ROWS_FIELD + 4));
    }
}
