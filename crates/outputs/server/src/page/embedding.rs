//! The documents that a single file carries in place of a server.

use crate::api;
use serde::Serialize;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// With the page itself, this still passes as an attachment of a mail.
pub const MAX_BYTES: usize = 16_000_000;

/// How long the making of documents may hold up a diagnosis.
pub const MAX_TIME: Duration = Duration::from_secs(10);

/// Documents by their requests, within a budget. What is added first is surest of its place.
pub struct Embedding {
    /// Each document as JSON.
    documents: BTreeMap<String, String>,
    bytes_left: usize,
    deadline: Instant,
    /// How many documents of each route had no room.
    left_out: BTreeMap<&'static str, usize>,
}

impl Embedding {
    /// An embedding with this budget.
    pub fn new(max_bytes: usize, max_time: Duration) -> Embedding {
        Embedding {
            documents: BTreeMap::new(),
            bytes_left: max_bytes,
            deadline: Instant::now() + max_time,
            left_out: BTreeMap::new(),
        }
    }

    /// Adds the answer to the page's `get(route, query)`, unless it is there already.
    ///
    /// `make` is not called once the budget is spent. It gives `None` for "not found".
    pub fn add<D: Serialize>(
        &mut self,
        route: &'static str,
        query: &[(&str, &str)],
        make: impl FnOnce() -> Option<D>,
    ) {
        let request = request(route, query);
        if self.documents.contains_key(&request) {
            return;
        }

        // After one document of a route had no room, making thousands more would be in vain.
        if self.left_out.contains_key(route) || Instant::now() > self.deadline {
            *self.left_out.entry(route).or_default() += 1;
            return;
        }

        let Some(document) = make() else {
            return;
        };
        let json = script_safe(&document);
        let bytes = request.len() + json.len();

        if bytes > self.bytes_left {
            *self.left_out.entry(route).or_default() += 1;
            return;
        }

        self.bytes_left -= bytes;
        self.documents.insert(request, json);
    }

    /// Adds a small document without which the page could say nothing, whatever the budget.
    pub fn insist(&mut self, route: &str, document: &impl Serialize) {
        self.documents.insert(route.into(), script_safe(document));
    }

    /// How many documents of each route had no room.
    pub fn left_out(&self) -> BTreeMap<&'static str, usize> {
        self.left_out.clone()
    }

    /// All documents as one object of JSON, which may stand in a script element.
    pub fn to_json(&self) -> String {
        let mut members = Vec::new();
        for (request, document) in &self.documents {
            members.push(format!("{}:{document}", script_safe(request)));
        }

        format!("{{{}}}", members.join(",\n"))
    }
}

/// With no < in the data, no name in it can end the element.
fn script_safe(document: &impl Serialize) -> String {
    api::to_json(document).replace('<', "\\u003c")
}

/// The text that `core/source.js` makes of a request.
fn request(route: &str, query: &[(&str, &str)]) -> String {
    if query.is_empty() {
        return route.into();
    }

    let mut pairs = query.to_vec();
    pairs.sort_unstable();

    let mut encoder = form_urlencoded::Serializer::new(String::new());
    format!("{route}?{}", encoder.extend_pairs(pairs).finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_spelt_as_a_browser_spells_it() {
        let query = [("to", "1:2"), ("id", "a b/ü*~")];

        assert_eq!(request("host", &query), "host?id=a+b%2F%C3%BC*%7E&to=1%3A2");
        assert_eq!(request("hosts", &[]), "hosts");
    }

    #[test]
    fn what_has_no_room_is_counted_and_leaves_room_for_smaller_documents() {
        let mut embedding = Embedding::new(40, Duration::from_secs(3600));

        embedding.add("map", &[], || Some("x".repeat(50)));
        embedding.add("map", &[("id", "1")], || -> Option<u8> { unreachable!() });
        embedding.add("host", &[], || Some("</script>"));

        assert_eq!(embedding.to_json(), r#"{"host":"\u003c/script>"}"#);
        assert_eq!(embedding.left_out(), BTreeMap::from([("map", 2)]));
    }
}
