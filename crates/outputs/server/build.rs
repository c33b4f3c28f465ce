//! The page's files are embedded, so a change of any of them must build this crate again.

fn main() {
    println!("cargo::rerun-if-changed=web");
}
