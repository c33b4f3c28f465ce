//! What a sample of a RoCE port costs, beside the bare system calls that it makes.
//!
//! `cargo bench -p fabtop-devices --bench ethtool [-- INTERFACE]`
//!
//! The port is a made-up tree with mlx5's number of files, tied to a real interface of this machine.
//! That is the one that is named, or else the one with the most counters in `ethtool -S`.
#![allow(unsafe_code)]

use fabtop_devices::{Local, Selection};
use fabtop_model::{Collector, Frame};
use std::fs::{self, File};
use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, symlink};
use std::os::unix::net::UnixDatagram;
use std::process::ExitCode;
use std::time::Instant;
use tempfile::TempDir;

const TARGET_RATIO: f64 = 1.3;

const SYSFS_COUNTERS: usize = 46;
const ROUNDS: usize = 41;
const SAMPLES_IN_ROUND: u32 = 1000;

const ETHTOOL_GSTATS: u32 = 0x1d;

/// No driver has this many counters.
const MAX_VALUES: usize = 1 << 19;

const PORT: &str = "sys/class/infiniband/mlx5_0/ports/1";

/// The system calls of one sample, with nothing around them.
struct Bare {
    files: Vec<File>,
    socket: UnixDatagram,
    interface: String,
    answer: Vec<[u32; 2]>,
}

impl Bare {
    fn open(root: &TempDir, interface: &str) -> Bare {
        let folder = fs::read_dir(root.path().join(PORT).join("hw_counters")).unwrap();
        let files = folder.map(|entry| File::open(entry.unwrap().path()).unwrap());

        Bare {
            files: files.collect(),
            socket: UnixDatagram::unbound().unwrap(),
            interface: interface.into(),
            answer: vec![[0; 2]; MAX_VALUES],
        }
    }

    fn sample(&mut self) {
        let mut text = [0; 40];
        for file in &self.files {
            black_box(file.read_at(&mut text, 0).unwrap());
        }

        // SAFETY: an `ifreq` holds only integers and pointers, for which zeros are valid.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        for (place, byte) in request.ifr_name.iter_mut().zip(self.interface.bytes()) {
            *place = byte as libc::c_char;
        }
        self.answer[0] = [ETHTOOL_GSTATS, 0];
        request.ifr_ifru.ifru_data = self.answer.as_mut_ptr().cast();

        let socket = self.socket.as_raw_fd();
        // SAFETY: the answer has room for more values than any driver gives.
        let result = unsafe { libc::ioctl(socket, libc::SIOCETHTOOL as _, &raw mut request) };
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
    }
}

fn tree(interface: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    let write = |name: &str, text: &str| {
        let path = root.path().join(PORT).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };

    write("state", "4: ACTIVE");
    write("link_layer", "Ethernet");
    write("gid_attrs/ndevs/0", interface);
    for counter in 0..SYSFS_COUNTERS {
        write(&format!("hw_counters/counter{counter}"), "1234567890\n");
    }

    symlink("/sys/class/net", root.path().join("sys/class/net")).unwrap();
    root
}

/// The pattern brings in the counters of queues, which are all that a virtual interface has.
fn open(root: &TempDir) -> Local {
    Local::open(Selection {
        root: Some(root.path().into()),
        counters: vec!["*".into()],
        ..Selection::default()
    })
}

fn ethtool_counters(interface: &str) -> usize {
    let mut frame = Frame::default();
    open(&tree(interface)).read(&mut frame, &mut Vec::new());

    frame.present.iter().filter(|&&is_read| is_read).count() - SYSFS_COUNTERS
}

fn choose_interface() -> Option<String> {
    let mut arguments = std::env::args().skip(1);
    let named = arguments.find(|argument| !argument.starts_with('-'));

    let chosen = named.or_else(|| {
        let entries = fs::read_dir("/sys/class/net").ok()?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.max_by_key(|name| ethtool_counters(name))
    });
    chosen.filter(|name| ethtool_counters(name) > 0)
}

fn microseconds_each(mut sample: impl FnMut()) -> f64 {
    let start = Instant::now();
    for _ in 0..SAMPLES_IN_ROUND {
        sample();
    }

    start.elapsed().as_secs_f64() * 1e6 / f64::from(SAMPLES_IN_ROUND)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> ExitCode {
    let Some(interface) = choose_interface() else {
        eprintln!("found no interface with counters in `ethtool -S`; name one, or add a veth");
        return ExitCode::from(2);
    };

    let root = tree(&interface);
    let mut bare = Bare::open(&root, &interface);
    let mut local = open(&root);
    let mut frame = Frame::default();
    let mut problems = Vec::new();

    // They take turns, so that a busy spell of the machine slows all alike.
    let mut bare_times = Vec::new();
    let mut own_times = Vec::new();
    let mut checked_times = Vec::new();
    for _ in 0..ROUNDS {
        bare_times.push(microseconds_each(|| bare.sample()));
        own_times.push(microseconds_each(|| {
            local.read(&mut frame, &mut problems);
        }));
        checked_times.push(microseconds_each(|| {
            local.conclude();
            local.read(&mut frame, &mut problems);
        }));
    }
    assert_eq!(problems, []);
    assert!(!frame.present.contains(&false));

    let bare_time = median(bare_times);
    let own_time = median(own_times);
    let check_time = median(checked_times) - own_time;
    let ratio = own_time / bare_time;

    let counters = frame.values.len() - SYSFS_COUNTERS;
    println!("{SYSFS_COUNTERS} files, and {counters} counters of {interface}");
    println!("bare system calls   {bare_time:8.1} µs");
    println!("a sample            {own_time:8.1} µs, {ratio:.2}x (target: {TARGET_RATIO}x)");
    println!("a check for changes {check_time:8.1} µs more, at most twice a second");

    ExitCode::from(u8::from(ratio > TARGET_RATIO && !cfg!(debug_assertions)))
}
