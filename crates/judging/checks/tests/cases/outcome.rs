//! Running one case, from its seed to its scores.

use super::conditions::Condition;
use super::diagnosis::Diagnosis;
use super::scenarios::Case;
use super::scoring::{Answer, AnswerKey, Tally};
use fabtop_model::{Confidence, Finding, PortRef, Severity};
use fabtop_sim::scenario::Fabric;
use fabtop_sim::{Scenario, Simulation};
use std::collections::{BTreeMap, BTreeSet};

/// The scores of one case.
pub struct Outcome {
    pub condition: Condition,
    /// The rows of the benchmark's table that it belongs to, beside its total.
    pub rows: Vec<String>,
    /// The score of the findings at warning or worse.
    pub fabtop: Tally,
    pub simple_rule: Tally,
    /// The scores of the findings of every severity.
    pub by_confidence: BTreeMap<Confidence, Tally>,
    /// The scenario, with what fabtop got wrong or missed. It is `None` if all was right.
    pub mistakes: Option<String>,
}

/// Simulates the case of this seed, and scores the diagnosis beside the simple rule.
pub fn run(seed: u64, condition: Condition, fabric: Fabric) -> Outcome {
    let case = Case::draw(seed, condition, fabric);
    let mut simulation = Simulation::new(&case.scenario, None).unwrap();
    let diagnosis = Diagnosis::of(&mut simulation, condition, case.scenario.readings - 1);
    let key = if condition.is_ring() {
        AnswerKey::of_slow_senders(&simulation.truth)
    } else {
        AnswerKey::of(&simulation.truth)
    };

    let warnings = answers(&diagnosis, is_warning);
    let rival_ports = diagnosis.named_by_simple_rule().into_iter();
    let rival_answers: Vec<Answer> = rival_ports.map(Answer::of_port).collect();

    let mut by_confidence = BTreeMap::new();
    for level in [Confidence::Low, Confidence::Medium, Confidence::High] {
        let answers = answers(&diagnosis, |finding| finding.confidence == level);
        by_confidence.insert(level, key.score(&answers));
    }

    let mut mistakes = None;
    let lines = list_mistakes(&diagnosis, &key, &warnings);
    if !lines.is_empty() {
        let scenario = summarise(&case.scenario);
        let lines = lines.join("\n  ");
        mistakes = Some(format!("seed {seed}, {condition:?}: {scenario}\n  {lines}"));
    }

    Outcome {
        condition,
        rows: case.rows,
        fabtop: key.score(&warnings),
        simple_rule: key.score(&rival_answers),
        by_confidence,
        mistakes,
    }
}

fn is_warning(finding: &Finding) -> bool {
    finding.severity > Severity::Info
}

fn answers(diagnosis: &Diagnosis, counts: impl Fn(&Finding) -> bool) -> Vec<Answer> {
    let findings = diagnosis.findings.iter().filter(|finding| counts(finding));
    findings.map(Answer::of_finding).collect()
}

/// One line for each wrong warning, and one for each cause that no warning names.
fn list_mistakes(diagnosis: &Diagnosis, key: &AnswerKey, warnings: &[Answer]) -> Vec<String> {
    let describe = |ports: &BTreeSet<PortRef>| {
        let ports: Vec<String> = ports.iter().map(|port| diagnosis.describe(port)).collect();
        ports.join(", ")
    };
    let mut lines = Vec::new();

    for finding in &diagnosis.findings {
        let answer = Answer::of_finding(finding);

        if is_warning(finding) && !key.is_right(&answer) {
            let kind = finding.evidence.get("kind").and_then(|kind| kind.as_str());
            let kind = kind.unwrap_or(&finding.check);
            let ports = describe(&answer.ports);
            lines.push(format!("wrong {kind}, {:?}: {ports}", finding.confidence));
        }
    }

    for cause in &key.causes {
        if !key.is_found(cause, warnings) {
            lines.push(format!("missed: {}", describe(cause)));
        }
    }

    lines
}

/// The scenario in one line, without what its condition already says.
fn summarise(scenario: &Scenario) -> String {
    let mut parts = Vec::from_iter(scenario.topology.clone());
    parts.push(format!("{} readings", scenario.readings));
    parts.push(format!("buffers of {}", scenario.buffer_packets));

    if scenario.adaptive {
        parts.push("adaptive".into());
    }
    if scenario.sprayed {
        parts.push("sprayed".into());
    }
    if scenario.fifo_inputs {
        parts.push("FIFO".into());
    }
    if let Some(bystanders) = scenario.bystanders {
        parts.push(format!("bystanders in a {bystanders:?}"));
    }

    for traffic in &scenario.traffic {
        let mut part = format!("{:?} at {:.2}", traffic.pattern, traffic.rate);
        if traffic.duty < 1.0 {
            part += &format!(" for {:.2} of the time", traffic.duty);
        }
        parts.push(part);
    }
    for fault in &scenario.faults {
        parts.push(format!("{:?}", fault.kind));
    }

    parts.join("; ")
}
