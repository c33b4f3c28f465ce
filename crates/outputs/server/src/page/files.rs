//! The files of the folder `web`, which are compiled in.

use include_dir::{Dir, include_dir};

pub const INDEX: &str = include_str!("../../web/index.html");

static WEB: Dir = include_dir!("$CARGO_MANIFEST_DIR/web");

/// A module or a style sheet. Each lies one folder deep.
pub struct WebFile {
    /// Its path below `web`.
    pub path: &'static str,
    pub text: &'static str,
}

/// Every module of the page's script.
pub fn modules() -> impl Iterator<Item = WebFile> {
    ending_in(".js")
}

/// All style sheets as one, in order of their names.
pub fn style() -> String {
    ending_in(".css").map(|sheet| sheet.text).collect()
}

fn ending_in(suffix: &'static str) -> impl Iterator<Item = WebFile> {
    let files = WEB.dirs().flat_map(Dir::files);

    files.filter_map(move |file| {
        let path = file.path().to_str().filter(|path| path.ends_with(suffix))?;
        let text = file.contents_utf8()?;
        Some(WebFile { path, text })
    })
}
