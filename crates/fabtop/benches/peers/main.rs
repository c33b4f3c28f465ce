//! fabtop beside its peers, in turn and on the same work: `cargo bench --bench peers -- [PART...]`.

mod design;
mod history;
mod inputs;
mod job;
mod lab;
mod measure;
mod offline;
mod page;
mod physical;
mod probe;
mod readers;
mod recorded_job;
mod release;
mod running;
mod stalled;
mod table;

const PARTS: &[(&str, fn())] = &[
    ("fabric", lab::fabric),
    ("physical", physical::physical),
    ("probe", probe::probe),
    ("routes", lab::routes),
    ("large", lab::large),
    ("files", offline::files),
    ("table", table::long_table),
    ("stalled", stalled::stalled),
    ("design", design::design),
    ("decode", offline::decode),
    ("sim", offline::simulator),
    ("sysfs", offline::sysfs),
    ("health", offline::health),
    ("record", running::recorder),
    ("store", running::store),
    ("scrape", running::scrapes),
    ("soak", running::soak),
    ("sizing", running::sizing),
    ("history", history::history),
    ("job", job::job),
    ("readers", readers::stalled_readers),
    ("page", page::page),
    ("release-files", release::files),
    ("release-fabric", release::fabric),
    ("release-large", release::large),
    ("release-store", release::store),
    ("release-daemons", release::daemons),
];

fn main() {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    wanted.retain(|argument| argument != "--bench");

    if wanted == [lab::INSIDE_LAB] {
        return lab::sweeps();
    }

    if wanted == [physical::INSIDE_LAB] {
        return physical::sweeps();
    }

    if let [flag, device, seconds] = &wanted[..]
        && flag == probe::INSIDE_LAB
    {
        return probe::one_end(device, seconds);
    }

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
