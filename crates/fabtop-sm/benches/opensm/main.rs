//! fabtop-sm beside OpenSM on ibsim: `cargo bench -p fabtop-sm --bench opensm -- [PART...]`.

mod bring_up;
mod link_failure;

const BINARY: &str = env!("CARGO_BIN_EXE_fabtop-sm");

/// The switches of three levels have this many ports, for 3,456 and for 11,664 hosts.
const MEDIUM_RADIX: usize = 24;
const LARGE_RADIX: usize = 36;

const PARTS: &[(&str, fn())] = &[
    ("medium", || bring_up::compare(MEDIUM_RADIX)),
    ("large", || bring_up::compare(LARGE_RADIX)),
    ("link", || link_failure::compare(MEDIUM_RADIX)),
];

fn main() {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    wanted.retain(|argument| argument != "--bench");

    for name in &wanted {
        assert!(
            PARTS.iter().any(|(part, _)| part == name),
            "no part is called {name}"
        );
    }

    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}

fn host_count(radix: usize) -> usize {
    radix.pow(3) / 4
}
