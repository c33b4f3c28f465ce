//! The stand-in for NVIDIA's devices: a layer of C over ibsim's shim, whose sources are in `standin`.
//!
//! Switches answer as a Quantum-2 does, and adapters as a ConnectX-7. All are healthy until a
//! fault is set. OpenSM runs beneath the layer, and sees none of it.

use crate::lab::Lab;
use crate::process::eventually;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) const LIBRARY: &str = "libstandin.so";
pub(crate) const FAULTS: &str = "faults";

/// In place of a GUID, it means every node.
pub const EVERY_NODE: u64 = 0;

/// How long the devices have been up and counting when the lab starts.
const AGE_SECONDS: f64 = 86_400.0;

/// A port's keys are its GUID with these bits turned. `standin/answers.c` has them too.
const M_KEY_BITS: u64 = 0x4d4b << 48;
const VS_KEY_BITS: u64 = 0x5653 << 48;

/// The faults and settings that the layer knows.
const NAMES: &[&str] = &[
    // A port's bit error ratios, its share of codewords sent again, and its highest FEC bin in use.
    "raw_ber",
    "effective_ber",
    "symbol_ber",
    "resent",
    "fec_tail",
    // The ticks that its first virtual lane waits in a second.
    "lane_wait",
    // Its module. The light is what lane 2 receives, in mW. Each swap gives another serial number.
    "module_celsius",
    "light",
    "copper",
    "swaps",
    // The mask of the lanes of its module whose transmitters have failed.
    "tx_fault",
    // Its count of drops, and the codes of PDDR's pages 6 and 1.
    "drops",
    "own_reason",
    "far_reason",
    "trouble",
    // A node's health. Fans are numbered from 1 to 12, and supplies are 0 and 1.
    "chip_celsius",
    "failed_fan",
    "failed_supply",
    // Its firmware's last number, and whether it routes adaptively.
    "firmware",
    "adaptive",
    // The Unix times at which it started, and at which a port's physical counters were cleared.
    "started",
    "cleared",
    // The id of a register or vendor attribute that is refused, always busy, or never answered.
    "refuse",
    "busy",
    "ignore",
    // What an older node lacks, and how long a node takes over each vendor MAD.
    "no_registers",
    "no_vendor_class",
    "delay_ms",
    // For every node at once: a multi-plane ConnectX-8's pair of devices, keys, and 64-bit errors.
    "planes",
    "keys",
    "wide_errors",
];

impl Lab {
    /// Starts a managed fabric of NVIDIA's devices.
    pub fn nvidia(net: &str, engine: &str) -> Lab {
        let lab = Lab::up(net, engine, &[]);
        lab.stand_in();
        lab
    }

    /// Puts the layer under every command from now on.
    pub fn stand_in(&self) {
        let started = unix_time() - AGE_SECONDS;
        self.fault(EVERY_NODE, 0, "started", started);
        self.fault(EVERY_NODE, 0, "cleared", started);

        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("standin");
        let files = fs::read_dir(folder).unwrap().flatten();
        let sources = files
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|ending| ending == "c"));

        let mut compiler = Command::new("cc");
        compiler
            .args(["-shared", "-fPIC", "-O1", "-U_FORTIFY_SOURCE", "-pthread"])
            .args(["-Wall", "-Werror", "-Wl,-Bsymbolic"])
            .args(sources)
            .args(["-lm", "-ldl", "-o"])
            .arg(self.path(LIBRARY));
        assert!(compiler.status().unwrap().success());
    }

    /// Gives a port a fault that it has always had. Port 0 means the node and all its ports.
    ///
    /// Programs that are running see it too. `NAMES` lists the faults.
    pub fn fault(&self, guid: u64, port: u8, name: &str, value: f64) {
        self.append_fault(guid, port, name, value, 0.0);
    }

    /// The same for a fault that begins now, so that the counts until now stay as they are.
    pub fn fault_from_now(&self, guid: u64, port: u8, name: &str, value: f64) {
        self.append_fault(guid, port, name, value, unix_time());
    }

    /// Gives each port keys of its own, and returns a folder that lists them as OpenSM's cache does.
    pub fn protect(&self) -> PathBuf {
        let cached = |name: &str| self.read(&format!("cache-first/{name}"));
        eventually("OpenSM's cache", || {
            !cached("guid2lid").is_empty() && !cached("neighbors").is_empty()
        });

        let mut m_keys = String::new();
        let mut vs_keys = String::new();
        for line in cached("guid2lid").lines() {
            let Some(digits) = line.get(2..18) else {
                continue;
            };

            let guid = u64::from_str_radix(digits, 16).unwrap();
            m_keys += &format!("{guid:#018x} {:#018x}\n\n", guid ^ M_KEY_BITS);
            vs_keys += &format!("{guid:#018x} {:#018x}\n\n", guid ^ VS_KEY_BITS);
        }

        let folder = self.path("keys");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("guid2mkey"), m_keys).unwrap();
        fs::write(folder.join("guid2vskey"), vs_keys).unwrap();
        for name in ["guid2lid", "neighbors"] {
            fs::write(folder.join(name), cached(name)).unwrap();
        }

        self.fault(EVERY_NODE, 0, "keys", 1.0);
        folder
    }

    fn append_fault(&self, guid: u64, port: u8, name: &str, value: f64, since: f64) {
        assert!(NAMES.contains(&name), "the stand-in has no fault {name}");

        // One write, so that a running program never reads half a line.
        let line = format!("{guid:x} {port} {name} {value:e} {since}\n");
        let mut options = File::options();
        let file = options.create(true).append(true).open(self.path(FAULTS));
        file.unwrap().write_all(line.as_bytes()).unwrap();
    }
}

fn unix_time() -> f64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.unwrap().as_secs_f64()
}
