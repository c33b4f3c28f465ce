//! The page as one file that works offline.

use super::embedding::{Embedding, MAX_BYTES, MAX_TIME};
use super::{MAIN_MODULE, assemble, contents, files};
use crate::explore::{Scene, Status};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use fabtop_engine::RecentHistory;
use fabtop_model::{Frame, Problem};
use serde_json::{Map, json};
use std::sync::Arc;

/// The file may run its own scripts, and may reach nothing outside itself.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'unsafe-inline' data:; \
    script-src-attr 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; \
    form-action 'none'";

/// The page with its modules, and with the documents that a server would give.
pub fn standalone(
    history: &RecentHistory,
    last_reading: Arc<Frame>,
    problems: &[Problem],
    job_verdict: Vec<String>,
) -> String {
    let scene = Scene::of(history, last_reading);
    let mut embedding = Embedding::new(MAX_BYTES, MAX_TIME);
    contents::embed(&scene, history, &mut embedding);

    let status = Status {
        left_out: embedding.left_out(),
        job_verdict,
        ..Status::of_input(history, problems)
    };
    embedding.insist("status", &status);

    let data = embedding.to_json();
    let scripts = format!(
        "<script type=\"application/json\" id=\"data\">{data}</script>\n\
         <script type=\"module\">import \"fabtop/{MAIN_MODULE}\";</script>"
    );

    let head = format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{CONTENT_SECURITY_POLICY}\">\n{}",
        import_map()
    );

    assemble(&head, &scripts)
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
