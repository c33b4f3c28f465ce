//! TofuD and BlueField, which are Arm machines.
//!
//! They are read within this process, so that the test can run under qemu.
#![allow(unsafe_code)]

use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame};
use std::path::Path;

const GET_PORT_STATISTICS: libc::c_ulong = 0xc008_6409;

/// The argument of TofuD's ioctl.
#[repr(C)]
struct Statistics {
    port: u32,
    skip_mask: u64,
    slots: [u64; 31],
}

/// Takes the place of the C library's. A slot that is asked for holds 100 times its port, plus its
/// own number.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(_: i32, request: libc::c_ulong, argument: *mut Statistics) -> i32 {
    if request != GET_PORT_STATISTICS {
        return -1;
    }

    // SAFETY: this request's argument is that structure.
    let statistics = unsafe { &mut *argument };
    for (slot, value) in (0..).zip(&mut statistics.slots) {
        let is_skipped = statistics.skip_mask & (1 << slot) != 0;
        *value = if is_skipped {
            u64::MAX
        } else {
            100 * u64::from(statistics.port) + slot
        };
    }

    0
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

#[test]
fn a_router_and_a_card_are_read() {
    let root = tempfile::tempdir().unwrap();
    write(&root.path().join("proc/tofu/dev/info"), "");

    let card = root.path().join("sys/class/hwmon/hwmon1");
    write(&card.join("name"), "bfperf");
    write(&card.join("tile0/event_list"), "4c: MEMORY_READS");
    write(&card.join("tile0/event0"), "0x4c: MEMORY_READS");
    write(&card.join("tile0/counter0"), "0x100000001");

    let mut local = Local::open(Selection {
        root: Some(root.path().into()),
        ..Selection::default()
    });
    let mut frame = Frame::default();
    local.read(&mut frame, &mut Vec::new());

    let tenth_port = [1000, 1001, 1002, 1003, 1006, 1007, 1016, 1017];
    assert_eq!(frame.values[72..80], tenth_port);
    assert_eq!(frame.values[80..], [0x1_0000_0001]);
}
