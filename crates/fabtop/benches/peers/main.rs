//! fabtop beside its peers, in turn and on the same work: `cargo bench --bench peers -- [PART...]`.

mod history;
mod lab;
mod offline;
mod readers;
mod running;

use fabtop_lab::{Timing, median, timed};
use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_fabtop");

pub fn with(mut command: Command, line: &str) -> Command {
    command.args(line.split(' '));
    command
}

/// The median time and the highest memory of each command, run in turn.
pub fn in_turn<const N: usize>(rounds: usize, commands: [Command; N]) -> [Timing; N] {
    let runs: Vec<[Timing; N]> = (0..rounds)
        .map(|_| commands.each_ref().map(timed))
        .collect();
    std::array::from_fn(|at| {
        let of = |figure: fn(&Timing) -> f64| runs.iter().map(move |run| figure(&run[at]));
        Timing {
            seconds: median(of(|run| run.seconds)),
            cpu_seconds: median(of(|run| run.cpu_seconds)),
            megabytes: of(|run| run.megabytes).fold(0.0, f64::max),
        }
    })
}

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

fn main() {
    let parts: &[(&str, fn())] = &[
        ("fabric", lab::fabric),
        ("routes", lab::routes),
        ("large", lab::large),
        ("files", offline::files),
        ("decode", offline::decode),
        ("sim", offline::simulator),
        ("sysfs", offline::sysfs),
        ("record", running::recorder),
        ("store", running::store),
        ("history", history::history),
        ("scrape", running::scrapes),
        ("readers", readers::stalled_readers),
        ("soak", running::soak),
        ("sizing", running::sizing),
    ];
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if wanted == ["--inside-lab"] {
        return lab::sweeps();
    }
    parts
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
        .for_each(|(_, run)| run());
}
