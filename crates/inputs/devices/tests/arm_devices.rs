//! TofuD and BlueField, which are Arm machines, read within this process so that the test can run under qemu.
#![allow(unsafe_code)]

use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame};

/// Takes the place of libc's. Each slot that is asked for holds its port and its own number.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(_: i32, request: libc::c_ulong, words: *mut [u64; 33]) -> i32 {
    if request != 0xc008_6409 {
        return -1;
    }
    // SAFETY: this request's argument is 264 bytes.
    let words = unsafe { &mut *words };
    (0..31).for_each(|slot| {
        words[2 + slot] = if words[1] >> slot & 1 == 1 {
            u64::MAX
        } else {
            100 * u64::from(words[0] as u32) + slot as u64
        }
    });
    0
}

#[test]
fn a_router_and_a_card_are_read() {
    let root = tempfile::tempdir().unwrap();
    let card = [
        ("name", "bfperf"),
        ("tile0/event_list", "4c: MEMORY_READS"),
        ("tile0/event0", "0x4c: MEMORY_READS"),
        ("tile0/counter0", "0x100000001"),
    ];
    for (path, text) in card
        .map(|(path, text)| (format!("sys/class/hwmon/hwmon1/{path}"), text))
        .into_iter()
        .chain([("proc/tofu/dev/info".into(), "")])
    {
        std::fs::create_dir_all(root.path().join(&path).parent().unwrap()).unwrap();
        std::fs::write(root.path().join(path), text).unwrap();
    }
    let mut frame = Frame::default();
    Local::open(Selection {
        root: Some(root.path().into()),
        ..Selection::default()
    })
    .read(&mut frame, &mut Vec::new());
    assert_eq!(
        frame.values[72..],
        [
            1000,
            1001,
            1002,
            1003,
            1006,
            1007,
            1016,
            1017,
            (1 << 32) + 1
        ]
    );
}
