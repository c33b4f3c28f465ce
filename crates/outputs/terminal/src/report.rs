//! A diagnosis as text: ranked, and grouped so that any fabric reads in a screen or two.

use fabtop_model::text::{count, duration, listed, percent, printable};
use fabtop_model::{Confidence, Finding, Report, Severity, time};
use std::io::{Result, Write};

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub colour: bool,
    /// Every finding in full, with its id.
    pub everything: bool,
}

impl Style {
    fn paint(self, severity: Severity) -> String {
        let name = severity.name().to_uppercase();
        if self.colour {
            format!("\x1b[1;{}m{name}\x1b[0m", [36, 33, 31][severity as usize])
        } else {
            name
        }
    }
}

/// A finding's lines below its heading.
pub fn body(finding: &Finding, span_seconds: f64) -> Vec<String> {
    let mut lines = vec![finding.summary.clone()];
    lines.extend(finding.details.first().cloned());
    let stall = |at: usize| {
        format!(
            "{}  {}",
            finding.tree[at].label,
            finding.tree[at]
                .stall
                .map_or("not read".into(), |stall| format!(
                    "stalled {}",
                    percent(stall)
                ))
        )
    };
    let below =
        |parent| (0..finding.tree.len()).filter(move |&at| finding.tree[at].parent == parent);
    for top in below(None).take(3) {
        lines.push(format!("  {}", stall(top)));
        lines.extend(below(Some(top)).next().map(|_| {
            format!(
                "    {}",
                listed(below(Some(top)).map(stall), 2).replace(", ", "   ")
            )
        }));
    }
    lines.extend(
        below(None)
            .count()
            .checked_sub(3)
            .filter(|&more| more > 0)
            .map(|more| format!("  and {more} more")),
    );
    if finding
        .episodes
        .iter()
        .any(|episode| episode.span.seconds() < span_seconds)
    {
        let episodes = finding.episodes.iter().map(|episode| {
            format!(
                "{} for {}",
                time::brief(episode.span.start),
                duration(episode.span.seconds())
            )
        });
        lines.push(format!("When: {}", listed(episodes, 3)));
    }
    lines.extend(finding.details.iter().skip(1).cloned());
    match finding.confidence {
        Confidence::Low => lines.push("Unsure: the counters allow other explanations.".into()),
        Confidence::Medium if !finding.tree.is_empty() => {
            lines.push("Likely, not certain: another port could explain these stalls.".into())
        }
        _ => {}
    }
    lines.push(format!("Next: {}", finding.advice));
    lines
        .iter()
        .map(|line| printable(line).into_owned())
        .collect()
}

/// What was seen, in one line.
pub fn extent(report: &Report) -> String {
    let coverage = &report.coverage;
    // Without links, counters alone may not have told switches from adapters.
    let mut line = match coverage.links {
        0 => format!(
            "{}, with no links known",
            count(coverage.switches + coverage.adapters, "node")
        ),
        links => format!(
            "{}, {}, {}",
            count(coverage.switches, "switch"),
            count(coverage.adapters, "adapter"),
            count(links, "link")
        ),
    };
    line.extend(
        coverage
            .shape
            .as_ref()
            .map(|shape| format!(" ({})", shape.summary)),
    );
    line.extend(report.window.map(|span| {
        format!(
            "; {} watched for {}",
            count(coverage.ports_read, "port"),
            duration(span.seconds())
        )
    }));
    line
}

/// What could not be judged, and other remarks.
pub fn caveats(report: &Report) -> Vec<String> {
    let mut lines: Vec<String> = report
        .coverage
        .shape
        .iter()
        .flat_map(|shape| &shape.asymmetry)
        .take(3)
        .map(|line| format!("Asymmetry: {line}."))
        .collect();
    lines.extend(report.coverage.notes.iter().cloned());
    let mut reasons: Vec<&str> = Vec::new();
    for skipped in &report.skipped {
        if !reasons.contains(&&*skipped.reason) {
            reasons.push(&skipped.reason);
            let checks = report
                .skipped
                .iter()
                .filter(|other| other.reason == skipped.reason)
                .map(|other| other.check.as_str());
            lines.push(format!(
                "Skipped {}: {}.",
                listed(checks, 20),
                skipped.reason
            ));
        }
    }
    lines
}

pub fn write(report: &Report, style: Style, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{}", extent(report))?;
    let mut in_full = 4;
    for group in report
        .findings
        .chunk_by(|a, b| a.severity == b.severity && a.check == b.check)
    {
        let (severity, check) = (group[0].severity, group[0].check.as_str());
        let full = if style.everything {
            group.len()
        } else if severity == Severity::Info {
            0
        } else {
            group.len().min(3).min(in_full).max(1)
        };
        in_full = in_full.saturating_sub(full);
        for finding in &group[..full] {
            writeln!(
                out,
                "\n{} {check}  {}",
                style.paint(severity),
                printable(&finding.location)
            )?;
            let id = style
                .everything
                .then(|| format!("Id: {}", printable(&finding.id)));
            body(finding, report.window.map_or(0.0, |span| span.seconds()))
                .into_iter()
                .chain(id)
                .try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        match &group[full..] {
            [] => {}
            [only] => writeln!(
                out,
                "\n{} {check}  {}\n  {}",
                style.paint(severity),
                printable(&only.location),
                printable(&only.summary)
            )?,
            rest => {
                writeln!(
                    out,
                    "\n{} {check}  {} {}(--all lists them)",
                    style.paint(severity),
                    rest.len(),
                    if full > 0 { "more " } else { "findings " }
                )?;
                for finding in rest.iter().take(if full > 0 { 2 } else { 3 }) {
                    writeln!(
                        out,
                        "  {}: {}",
                        printable(&finding.location),
                        printable(finding.summary.split_inclusive(". ").next().unwrap_or(""))
                    )?;
                }
            }
        }
    }
    writeln!(out)?;
    caveats(report)
        .iter()
        .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    let of = |severity| {
        report
            .findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    };
    let silenced = if report.coverage.silenced > 0 {
        format!(", {} silenced", report.coverage.silenced)
    } else {
        String::new()
    };
    writeln!(
        out,
        "{} critical, {}, {} info{silenced}.",
        of(Severity::Critical),
        count(of(Severity::Warning), "warning"),
        of(Severity::Info)
    )
}
