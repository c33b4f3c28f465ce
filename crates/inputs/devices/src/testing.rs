//! Made-up trees of sysfs files and segments, for the unit tests.

use crate::selection::Selection;
use fabtop_counters::format::{self, ALIGNMENT, RECORD_BYTES, ROW_BYTES, header, record};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

/// A folder that stands for `/`.
pub struct Tree(TempDir);

impl Tree {
    pub fn new() -> Tree {
        Tree(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn selection(&self) -> Selection {
        Selection {
            root: Some(self.0.path().into()),
            host: "node".into(),
            ..Selection::default()
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Tree {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a file of an adapter's first port.
    pub fn port_file(&self, device: &str, name: &str, text: &str) -> &Tree {
        let path = format!("sys/class/infiniband/{device}/ports/1/{name}");
        self.write(&path, text)
    }

    /// Adds an adapter whose one port is active, and has counted 7 symbol errors.
    pub fn adapter(&self, device: &str) -> &Tree {
        self.port_file(device, "state", "4: ACTIVE");
        self.port_file(device, "counters/symbol_error", "7")
    }

    /// Writes a file of a BlueField.
    pub fn card_file(&self, name: &str, text: &str) -> &Tree {
        self.write("sys/class/hwmon/hwmon0/name", "bfperf");
        self.write(&format!("sys/class/hwmon/hwmon0/{name}"), text)
    }

    /// Adds an idle BlueField block with two counters.
    pub fn block(&self, name: &str) -> &Tree {
        let events = "0x0: DISABLE\n0x4c: MEMORY_READS\n0x4d: MEMORY_WRITES";
        self.card_file(&format!("{name}/event_list"), events);

        for index in 0..2 {
            self.card_file(&format!("{name}/event{index}"), "0x0: DISABLE");
            self.card_file(&format!("{name}/counter{index}"), "0x0");
        }
        self
    }

    /// Adds a running process whose start time is 1.
    pub fn process(&self, pid: u32) -> &Tree {
        let stat = format!("{pid} (solver) S {}1 0", "0 ".repeat(18));
        self.write(&format!("proc/{pid}/stat"), stat)
    }

    /// Adds a segment of that process, with one counter named `test.hits`.
    pub fn segment(&self, pid: u32, copy: u32, hits: u64) -> &Tree {
        let name = format!("dev/shm/fabtop-{pid}-1-{copy}");
        self.write(&name, native_segment(pid, hits))
    }

    /// Adds the same, as one that its process was asked to keep under this word.
    pub fn kept_segment(&self, pid: u32, keeper: &str, hits: u64) -> &Tree {
        self.segment_of_job(pid, "", keeper, hits)
    }

    /// Adds the same, of a process to which a scheduler gave this id.
    pub fn segment_of_job(&self, pid: u32, job: &str, keeper: &str, hits: u64) -> &Tree {
        let mut bytes = native_segment(pid, hits);
        put(&mut bytes, header::JOB.start, job.as_bytes());
        put(&mut bytes, header::KEEPER.start, keeper.as_bytes());

        self.write(&format!("dev/shm/fabtop-{pid}-1-0"), bytes)
    }
}

pub fn put(bytes: &mut [u8], offset: usize, field: &[u8]) {
    bytes[offset..][..field.len()].copy_from_slice(field);
}

/// The bytes of a segment with one counter named `test.hits`, which has one row.
pub fn native_segment(pid: u32, hits: u64) -> Vec<u8> {
    let chunk = format::chunk_offset(0);
    let mut bytes = vec![0; chunk + ALIGNMENT + ROW_BYTES];

    put(&mut bytes, 0, &format::MAGIC);
    put(&mut bytes, header::VERSION, &format::VERSION.to_ne_bytes());
    put(&mut bytes, header::PID, &pid.to_ne_bytes());
    put(&mut bytes, header::STARTED, &1u64.to_ne_bytes());
    put(&mut bytes, header::COUNT, &1u32.to_ne_bytes());
    put(&mut bytes, header::COMMAND.start, b"solver");

    let first_record = &mut bytes[chunk..][..RECORD_BYTES];
    put(first_record, record::ROWS, &1u32.to_ne_bytes());
    put(first_record, record::CATEGORY.start, b"test");
    put(first_record, record::NAME.start, b"hits");

    put(&mut bytes, chunk + ALIGNMENT, &hits.to_ne_bytes());
    bytes
}
