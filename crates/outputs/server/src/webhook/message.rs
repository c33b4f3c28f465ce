//! The body of a post: `text` for a chat to show, and `events` for a program to read.

use fabtop_model::text::{count, printable};
use fabtop_model::{Event, EventKind, Finding, FindingState, Nanos, PortRef, Severity, time};
use serde::Serialize;

const SCHEMA_VERSION: u32 = 1;

/// A line of `text` is cut at this many characters, so that a full post fits a chat's limit.
const MAX_LINE_CHARACTERS: usize = 600;

/// Who posts.
#[derive(Serialize)]
pub struct Origin {
    /// The host on which fabtop runs.
    pub instance: String,
    /// The name of what it watches.
    pub input: String,
    /// That came out of the simulator.
    pub simulated: bool,
}

/// A finding that opened or cleared. It leaves out the victims, which may be a whole fabric.
#[derive(Serialize)]
pub struct Notice {
    #[serde(with = "time")]
    time: Nanos,
    kind: EventKind,
    id: String,
    check: String,
    severity: Severity,
    location: String,
    summary: String,
    advice: String,
    ports: Vec<PortRef>,
    hosts: Vec<String>,
}

impl Notice {
    /// The notice of an event, if it is one to post.
    pub fn of(event: &Event) -> Option<Notice> {
        let finding = event.finding.as_deref()?;
        let kind = match event.kind {
            EventKind::FindingOpened | EventKind::FindingCleared => event.kind,
            EventKind::FindingChanged if is_worth_repeating(finding) => EventKind::FindingOpened,
            _ => return None,
        };

        Some(Notice {
            time: event.time,
            kind,
            id: finding.id.clone(),
            check: finding.check.clone(),
            severity: finding.severity,
            location: finding.location.clone(),
            summary: finding.summary.clone(),
            advice: finding.advice.clone(),
            ports: finding.ports.clone(),
            hosts: finding.hosts.clone(),
        })
    }

    fn line(&self) -> String {
        let what = format!("{} {}", self.check, self.location);
        if self.kind == EventKind::FindingCleared {
            return format!("CLEARED {what}");
        }

        let severity = self.severity.name().to_uppercase();
        format!("{severity} {what}: {}", self.summary)
    }
}

/// Old totals must not hide that errors now rise. Congestion changes too often to tell of it.
fn is_worth_repeating(finding: &Finding) -> bool {
    finding.state == FindingState::Open
        && finding.severity >= Severity::Warning
        && finding.episodes.is_empty()
}

#[derive(Serialize)]
struct Body<'a> {
    schema_version: u32,
    #[serde(flatten)]
    origin: &'a Origin,
    text: String,
    events: &'a [Notice],
    dropped: u64,
}

/// The JSON of one post. `dropped` events were lost since the last one that arrived.
pub fn body(origin: &Origin, events: &[Notice], dropped: u64) -> serde_json::Result<Vec<u8>> {
    let mut lines = vec![format!("fabtop on {}: {}", origin.instance, origin.input)];
    if dropped > 0 {
        let events = count(dropped, "earlier event");
        lines.push(format!("{events} could not be posted."));
    }
    lines.extend(events.iter().map(Notice::line));

    let lines: Vec<String> = lines.iter().map(|line| for_chat(line)).collect();
    serde_json::to_vec(&Body {
        schema_version: SCHEMA_VERSION,
        origin,
        text: lines.join("\n"),
        events,
        dropped,
    })
}

/// One line in which a device's name can neither make a link with a label nor call on anybody.
fn for_chat(line: &str) -> String {
    let mut safe = String::new();

    for (index, letter) in printable(line).chars().enumerate() {
        if index == MAX_LINE_CHARACTERS {
            safe.push('…');
            break;
        }

        match letter {
            '&' => safe.push_str("&amp;"),
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            // A space of no width breaks up @channel, and Markdown's [label](target).
            '@' => safe.push_str("@\u{200b}"),
            '(' if safe.ends_with(']') => safe.push_str("\u{200b}("),
            _ => safe.push(letter),
        }
    }

    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_a_chat() {
        assert_eq!(
            for_chat("<!channel> & @all [a](b)\nleaf[1] (4xHDR)"),
            "&lt;!channel&gt; &amp; @\u{200b}all [a]\u{200b}(b)\u{fffd}leaf[1] (4xHDR)"
        );
    }

    #[test]
    fn a_long_line_is_cut() {
        let line = for_chat(&"é".repeat(5000));

        assert_eq!(line.chars().count(), MAX_LINE_CHARACTERS + 1);
    }
}
