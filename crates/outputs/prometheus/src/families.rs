//! Which metric each counter belongs to, and the text format.

use fabtop_model::{Counter, Report, Role, Severity, Subject, Unit};
use std::fmt::{Display, Write};

const LISTED_FINDINGS: usize = 500;

/// A name after `fabtop_`, and its help.
pub type Family = (&'static str, &'static str);

pub const INFO: Family = (
    "port_info",
    "Names a port, its link and the link's far end.",
);
pub const READ_TIME: Family = (
    "port_read_timestamp_seconds",
    "When the port's counters were read.",
);
pub const SATURATED: Family = (
    "port_saturated",
    "A counter that is stuck at its top, and so has no series.",
);
pub const SENT: Family = ("port_transmit_bytes_total", "Bytes sent.");
pub const RECEIVED: Family = ("port_receive_bytes_total", "Bytes received.");
pub const WAIT: Family = (
    "port_wait_ticks_total",
    "Ticks in which data waited; see fabtop_port_tick_seconds.",
);
pub const LANE_WAIT: Family = (
    "port_lane_wait_ticks_total",
    "Ticks in which a virtual lane's data waited.",
);
pub const LANE_STALL: Family = (
    "port_lane_stall_seconds_total",
    "Time that a TofuD virtual channel had no credit. Never sum channels.",
);
pub const ERRORS: Family = ("port_errors_total", "Error counters, by name.");
pub const APP_EVENTS: Family = ("app_events_total", "An application's counters of events.");

/// Also returns the label that tells it from the owner's other counters in that family.
pub fn of(subject: &Subject, counter: &Counter) -> (Family, String) {
    let named = |family| (family, format!(",{}", label("counter", &counter.name)));
    match (subject, counter.role, counter.unit) {
        (Subject::Process(_), ..) if counter.is_gauge() => {
            named(("app_level", "An application's gauges."))
        }
        (Subject::Process(_), _, Unit::Bytes) => {
            named(("app_bytes_total", "An application's counters of bytes."))
        }
        (Subject::Process(_), _, Unit::Seconds) => {
            named(("app_seconds_total", "An application's counters of time."))
        }
        (Subject::Process(_), ..) => named(APP_EVENTS),
        (Subject::Port(_), ..) if counter.is_gauge() => named(("port_level", "A driver's gauges.")),
        (Subject::Port(_), Role::SentBytes, _) => (SENT, String::new()),
        (Subject::Port(_), Role::ReceivedBytes, _) => (RECEIVED, String::new()),
        (Subject::Port(_), Role::SentPackets, _) => (
            ("port_transmit_packets_total", "Packets sent."),
            String::new(),
        ),
        (Subject::Port(_), Role::ReceivedPackets, _) => (
            ("port_receive_packets_total", "Packets received."),
            String::new(),
        ),
        (Subject::Port(_), Role::Stall, _) => (WAIT, String::new()),
        (Subject::Port(_), Role::LaneStall(lane), unit) => (
            if unit == Unit::Ticks {
                LANE_WAIT
            } else {
                LANE_STALL
            },
            format!(",lane=\"{lane}\""),
        ),
        (Subject::Port(_), Role::Error(_), _) => named(ERRORS),
        (Subject::Port(_), ..) => named(("port_events_total", "A port's other counters, by name.")),
        _ if counter.is_gauge() => named(("device_level", "A device's gauges.")),
        _ => named((
            "device_events_total",
            "Counters of a whole device or of a BlueField block, by name.",
        )),
    }
}

pub fn label(name: &str, value: impl Display) -> String {
    format!(
        "{name}=\"{}\"",
        fabtop_model::text::printable(&value.to_string())
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
    )
}

/// Those that have a value.
pub fn labels<'a>(pairs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> String {
    pairs
        .into_iter()
        .filter_map(|(name, value)| Some(label(name, value.filter(|value| !value.is_empty())?)))
        .collect::<Vec<_>>()
        .join(",")
}

#[derive(Default)]
pub struct Text(pub String);

impl Text {
    pub(crate) fn heading(&mut self, (name, help): Family) {
        let _ = writeln!(
            self.0,
            "# HELP fabtop_{name} {help}\n# TYPE fabtop_{name} {}",
            if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            }
        );
    }

    #[inline]
    pub(crate) fn line(&mut self, name: &str, labels: [&str; 2], value: &str) {
        [
            "fabtop_", name, "{", labels[0], labels[1], "} ", value, "\n",
        ]
        .into_iter()
        .for_each(|part| self.0.push_str(part));
    }

    /// Rows are labels, as [`label`] makes them, and a value.
    pub fn family<L: AsRef<str>, V: Display>(
        &mut self,
        family: Family,
        rows: impl IntoIterator<Item = (L, V)>,
    ) {
        self.heading(family);
        rows.into_iter().for_each(|(labels, value)| {
            self.line(family.0, [labels.as_ref(), ""], &value.to_string())
        });
    }
}

pub fn findings(report: &Report, text: &mut Text) {
    let serious = || {
        report
            .findings
            .iter()
            .filter(|finding| finding.severity > Severity::Info)
    };
    let kind = |check: &str, severity: Severity| {
        format!("check=\"{}\",severity=\"{}\"", check, severity.name())
    };
    let kinds = report.judged.iter().flat_map(|check| {
        [Severity::Warning, Severity::Critical].map(|severity| (check, severity))
    });
    let counts = kinds.map(|(check, severity)| {
        (
            kind(check, severity),
            serious()
                .filter(|finding| finding.check == *check && finding.severity == severity)
                .count(),
        )
    });
    text.family(("findings", "How many findings there are now."), counts);
    let listed = serious().take(LISTED_FINDINGS).map(|finding| {
        format!(
            "{},{},{}",
            kind(&finding.check, finding.severity),
            label("id", &finding.id),
            label("location", &finding.location)
        )
    });
    text.family(
        ("finding", "One of the worst findings."),
        listed
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .map(|labels| (labels, 1)),
    );
}
