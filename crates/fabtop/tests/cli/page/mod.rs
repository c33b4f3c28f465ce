//! The web page, in headless Chromium.

mod charts;
mod drawing;
mod timeline;

mod map;

mod past;

mod ranks;

mod shell;

mod things;

/// A name that would run as a script, if the page took it for markup.
pub const HOSTILE_NAME: &str = "</script><img src=x onerror=document.title='owned'>";

/// A node name map that gives each of the simulator's nodes a hostile name.
pub fn hostile_node_names() -> String {
    const FIRST_GUID: u64 = 0x02fa_b700_0000_0000;
    const GUID_STEP: u64 = 16;
    const NODES: u64 = 62;

    let mut map = String::new();
    for node in 1..=NODES {
        let guid = FIRST_GUID + GUID_STEP * node;
        map += &format!("{guid:#018x} \"{HOSTILE_NAME}{node}\"\n");
    }

    map
}
