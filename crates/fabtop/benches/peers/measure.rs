//! Running programs, and taking their time and memory.

use fabtop_lab::{Daemon, Timing, eventually, free_port, median, timed};
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

pub const BINARY: &str = env!("CARGO_BIN_EXE_fabtop");

/// Adds the words of `line` as arguments.
pub fn with(mut command: Command, line: &str) -> Command {
    command.args(line.split(' '));
    command
}

/// A command line that runs in `folder`.
pub fn command_in(folder: &Path, program: impl AsRef<OsStr>, line: &str) -> Command {
    let mut command = with(Command::new(program), line);
    command.current_dir(folder);
    command
}

/// What a command prints.
pub fn stdout_of(mut command: Command) -> Vec<u8> {
    command.output().unwrap().stdout
}

/// The median time and the highest memory of each command, run in turn.
pub fn in_turn<const N: usize>(rounds: usize, commands: [Command; N]) -> [Timing; N] {
    let mut runs: [Vec<Timing>; N] = std::array::from_fn(|_| Vec::new());

    for _ in 0..rounds {
        for (command, timings) in commands.iter().zip(&mut runs) {
            timings.push(timed(command));
        }
    }

    runs.map(|timings| Timing {
        seconds: median(timings.iter().map(|run| run.seconds)),
        cpu_seconds: median(timings.iter().map(|run| run.cpu_seconds)),
        megabytes: timings.iter().map(|run| run.megabytes).fold(0.0, f64::max),
    })
}

/// Prints fabtop's figures beside a peer's.
pub fn compare(what: &str, [ours, theirs]: [Timing; 2]) {
    println!(
        "{what}: {:.3} s and {:.0} MB against {:.3} s and {:.0} MB: {:.2}x as fast",
        ours.seconds,
        ours.megabytes,
        theirs.seconds,
        theirs.megabytes,
        theirs.seconds / ours.seconds
    );
}

/// The median seconds of this many runs. What the work returns is dropped within its time.
pub fn time<T>(rounds: usize, mut work: impl FnMut() -> T) -> f64 {
    let mut seconds = Vec::new();

    for _ in 0..rounds {
        let start = Instant::now();
        drop(work());
        seconds.push(start.elapsed().as_secs_f64());
    }

    median(seconds)
}

/// Starts a program in `folder`, and discards its output.
pub fn start(program: impl AsRef<OsStr>, folder: &Path, line: &str) -> Daemon {
    let mut command = command_in(folder, program, line);
    Daemon::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
}

/// What a running process has cost so far.
pub struct Cost {
    /// The kernel counts these in steps of 10 ms.
    pub cpu_seconds: f64,
    pub resident_megabytes: f64,
}

pub fn cost(process: &Daemon) -> Cost {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.0.id())).unwrap();

    // The numbers are those of proc(5), in which the program's name is field 2.
    let (_, after_name) = stat.rsplit_once(") ").unwrap();
    let fields: Vec<&str> = after_name.split(' ').collect();
    let field = |number: usize| fields[number - 3].parse::<f64>().unwrap();

    let user_ticks = field(14);
    let system_ticks = field(15);
    let resident_pages = field(24);
    Cost {
        cpu_seconds: (user_ticks + system_ticks) / 100.0,
        resident_megabytes: resident_pages * 4096.0 / 1e6,
    }
}

/// Asks a server on loopback for a route. Returns the response's length, or 0 if nothing listens.
pub fn fetch(port: u16, route: &str) -> usize {
    let Ok(mut stream) = TcpStream::connect(("127.0.0.1", port)) else {
        return 0;
    };
    let request = format!("GET {route} HTTP/1.0\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();

    let mut buffer = vec![0; 1 << 18];
    let mut total = 0;
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        total += length;
    }

    total
}

/// A server on loopback that has answered once.
pub struct Server {
    pub process: Daemon,
    pub port: u16,
}

impl Server {
    /// Starts a command line that ends in the flag for the address to listen on.
    pub fn start(program: impl AsRef<OsStr>, folder: &Path, line: &str) -> Server {
        let port = free_port();
        let process = start(program, folder, &format!("{line}=127.0.0.1:{port}"));

        eventually("the server", || fetch(port, "/metrics") > 0);
        Server { process, port }
    }

    /// The milliseconds of its CPU that one scrape takes, on average over this many.
    pub fn scrape_cpu(&self, scrapes: u32) -> f64 {
        let before = cost(&self.process).cpu_seconds;
        for _ in 0..scrapes {
            fetch(self.port, "/metrics");
        }

        let spent = cost(&self.process).cpu_seconds - before;
        1e3 * spent / f64::from(scrapes)
    }
}

/// The bytes of all files below a folder.
pub fn folder_size(folder: &Path) -> u64 {
    let mut bytes = 0;

    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            bytes += folder_size(&path);
        } else {
            bytes += path.metadata().unwrap().len();
        }
    }

    bytes
}
