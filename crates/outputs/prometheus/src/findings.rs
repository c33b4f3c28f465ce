//! A report as metrics.

use crate::text::{Family, Labels, Text};
use fabtop_model::{Finding, Report, Severity};
use std::collections::BTreeSet;

/// How many findings get a series of their own.
const MAX_LISTED: usize = 500;

const JUDGED: Family = Family::gauge(
    "check_judged",
    "Whether the check ran. One that was skipped has no count of findings.",
);
const COUNT: Family = Family::gauge("findings", "How many findings there are now.");
const LISTED: Family = Family::gauge("finding", "One of the worst findings.");

/// Writes which checks ran, how many warnings and critical findings each has, and the worst.
pub fn write_findings(report: &Report, text: &mut Text) {
    write_judged(report, text);
    write_counts(report, text);
    write_worst(report, text);
}

fn write_judged(report: &Report, text: &mut Text) {
    let mut checks: BTreeSet<&String> = report.judged.iter().collect();
    checks.extend(report.skipped.iter().map(|skipped| &skipped.check));

    text.heading(JUDGED);
    for check in checks {
        let was_judged = report.judged.contains(check);
        text.sample(JUDGED, &Labels::of("check", check), u8::from(was_judged));
    }
}

/// A check that did not run gets no series, since a zero would say that all is well.
fn write_counts(report: &Report, text: &mut Text) {
    text.heading(COUNT);

    for check in &report.judged {
        for severity in [Severity::Warning, Severity::Critical] {
            let count = report
                .findings
                .iter()
                .filter(|finding| finding.severity == severity && finding.check == *check)
                .count();

            text.sample(COUNT, &kind_labels(check, severity), count);
        }
    }
}

fn write_worst(report: &Report, text: &mut Text) {
    // A set, since one repeated series would spoil the whole scrape.
    let worst: BTreeSet<Labels> = report
        .findings
        .iter()
        .filter(|finding| finding.severity > Severity::Info)
        .take(MAX_LISTED)
        .map(finding_labels)
        .collect();

    text.heading(LISTED);
    for labels in &worst {
        text.sample(LISTED, labels, 1);
    }
}

fn kind_labels(check: &str, severity: Severity) -> Labels {
    Labels::of("check", check).with("severity", severity.name())
}

fn finding_labels(finding: &Finding) -> Labels {
    kind_labels(&finding.check, finding.severity)
        .with("id", &finding.id)
        .with("location", &finding.location)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::samples;
    use fabtop_model::Skipped;

    #[test]
    fn a_skipped_check_has_no_count_and_says_that_it_was_skipped() {
        let report = Report {
            judged: vec!["link-errors".into()],
            skipped: vec![Skipped {
                check: "credit-loop".into(),
                reason: "there are no forwarding tables".into(),
            }],
            ..Report::default()
        };
        let mut text = Text::default();

        write_findings(&report, &mut text);

        assert_eq!(
            samples(&text.into_string(), "fabtop_"),
            [
                r#"fabtop_check_judged{check="credit-loop"} 0"#,
                r#"fabtop_check_judged{check="link-errors"} 1"#,
                r#"fabtop_findings{check="link-errors",severity="warning"} 0"#,
                r#"fabtop_findings{check="link-errors",severity="critical"} 0"#,
            ]
        );
    }
}
