//! The web page, as a server gives it and as one file.

mod charts;
mod contents;
mod embedding;
pub(crate) mod files;
mod ranks;
mod standalone;
mod things;

pub use standalone::standalone;

use std::fmt::Write;

/// The module from which all others are imported.
const MAIN_MODULE: &str = "app/main.js";

/// The page for a server, which has the modules and the data at routes of their own.
pub(crate) fn served() -> String {
    // Without these hints, a browser would learn of each module only from the one that imports it.
    let mut preloads = String::new();
    for module in files::modules() {
        let path = module.path;
        let _ = writeln!(preloads, r#"<link rel="modulepreload" href="page/{path}">"#);
    }

    assemble(&preloads, r#"<script src="page.js"></script>"#)
}

/// The script at `/page.js`, which starts the modules.
pub(crate) fn loader() -> String {
    format!("import(\"./page/{MAIN_MODULE}\");\n")
}

/// The page with its style sheets, more lines for its head, and its scripts.
fn assemble(head: &str, scripts: &str) -> String {
    let head = format!("<style>\n{}</style>\n{head}", files::style());

    let page = files::INDEX.replacen("<!-- head -->", &head, 1);
    match page.rsplit_once("<!-- script -->") {
        Some((before, after)) => format!("{before}{scripts}{after}"),
        None => page,
    }
}
