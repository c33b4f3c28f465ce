//! The page as one file that works offline.

use super::{MAIN_MODULE, assemble, files};
use crate::api;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use fabtop_engine::RecentHistory;
use serde_json::{Map, json};

/// The page with its modules, and with the documents that a server would give.
pub fn standalone(_history: &RecentHistory) -> String {
    let documents = Map::new();

    // With no < in the data, no name in it can end the element.
    let data = api::to_json(&documents).replace('<', "\\u003c");
    let scripts = format!(
        "<script type=\"application/json\" id=\"data\">{data}</script>\n\
         <script type=\"module\">import \"fabtop/{MAIN_MODULE}\";</script>"
    );

    assemble(&import_map(), &scripts)
}

/// Each module as a `data:` URL. Those have no folder, so imports go by name and not by path.
fn import_map() -> String {
    let mut imports = Map::new();

    for module in files::modules() {
        let text = module.text.replace("from \"../", "from \"fabtop/");
        let url = format!("data:text/javascript;base64,{}", BASE64.encode(text));
        imports.insert(format!("fabtop/{}", module.path), url.into());
    }

    let map = json!({"imports": imports});
    format!("<script type=\"importmap\">{map}</script>")
}
