//! When the lack of findings must not be taken for "fine".

use fabtop_model::Report;

/// A report's `no_verdict`, with the causes that the engine cannot see.
///
/// Those are the problems that void it, and the checks that were asked for alone and did not run.
pub fn no_verdict(
    report: &Report,
    voiding: Vec<String>,
    only: &[&str],
    input: &str,
) -> Vec<String> {
    let mut causes = voiding;

    for skipped in &report.skipped {
        if only.contains(&skipped.check.as_str()) {
            causes.push(format!(
                "{} could not run: {}",
                skipped.check, skipped.reason
            ));
        }
    }
    causes.extend_from_slice(&report.no_verdict);

    if causes.is_empty() && report.judged.is_empty() {
        causes.push(format!(
            "no check can judge {input}; add a topology, counters or ports' states"
        ));
    }

    causes
}
