use super::*;
use fabtop_model::{CounterSet, Frame, Guid, NodeKind, catalogue};

/// A switch whose ports have these numbers, and count symbol errors and data.
fn layout(port_numbers: &[u8]) -> Arc<Layout> {
    let mut topology = Topology::default();
    let switch = topology.node(Guid(1), NodeKind::Switch);
    let counters = ["SymbolErrorCounter", "PortXmitData"].map(catalogue::counter);
    let set = CounterSet::new(counters.into());

    let mut owners = Vec::new();
    for &number in port_numbers {
        owners.push((Subject::Port(topology.port(switch, number)), set.clone()));
    }

    Layout::new(Arc::new(topology), owners)
}

/// A window between two seconds, in which every counter rose by `rise`.
fn window(layout: &Arc<Layout>, start: i64, end: i64, rise: u64) -> Window {
    let mut differences = Frame::empty(layout.clone(), end * SECOND);
    differences.values.fill(rise);
    differences.present.fill(true);

    Window::from_differences(differences, (end - start) as f64)
}

fn past_of(times: &[i64], rise: u64, is_whole: bool) -> Past {
    let layout = layout(&[1]);
    let mut past = Past::default();

    for pair in times.windows(2) {
        let window = window(&layout, pair[0], pair[1], rise);
        past.push(&window, None, BTreeMap::new(), is_whole);
    }

    past
}

#[test]
fn hours_of_live_input_lose_no_error_and_the_latest_steps_stay_sharp() {
    let past = past_of(&Vec::from_iter(0..=7200), 5000, false);

    let errors = past.steps.iter().filter_map(|step| step.port(0).errors);
    assert_eq!(errors.sum::<u64>(), 7200 * 5000);
    assert_eq!(past.steps.len(), MAX_STEPS);
    assert_eq!(past.steps[0].port(0).sent, Some(20_000.0));
    assert!(
        past.steps
            .iter()
            .rev()
            .take(30)
            .all(|step| step.windows == 1)
    );
}

#[test]
fn a_gap_outlasts_the_joining_of_steps_even_if_it_comes_first() {
    let times = [-10_000].into_iter().chain(0..1000).chain(12_000..13_000);

    let past = past_of(&Vec::from_iter(times), 0, true);

    assert_eq!(past.span().unwrap().start, 0);
    assert!(past.steps.iter().all(|step| step.span.seconds() < 20.0));
}

#[test]
fn a_gap_keeps_its_errors_and_has_no_rates() {
    let past = past_of(&[0, 1, 2, 3, 1000, 1001], 7, true);

    assert!(past.steps[3].is_gap);
    assert_eq!(past.steps[3].port(0).errors, Some(7));
    assert_eq!(past.steps[3].port(0).sent, None);
}

#[test]
fn two_readings_a_day_apart_are_no_gap() {
    assert!(!past_of(&[0, 86_400], 1, true).steps[0].is_gap);
}

#[test]
fn a_port_that_goes_keeps_its_past_and_gets_no_other_ports_present() {
    let before = layout(&[1, 2]);
    let mut past = Past::default();
    past.push(&window(&before, 0, 1, 3), None, BTreeMap::new(), false);
    past.push(
        &window(&layout(&[2]), 1, 2, 4),
        None,
        BTreeMap::new(),
        false,
    );

    let gone = before.topology.reference(fabtop_model::PortId(0));
    let row = past.row(&gone).unwrap();

    assert_eq!(past.steps[0].port(row).errors, Some(3));
    assert_eq!(past.steps[1].port(row).errors, None);
    assert_eq!(past.topology_at(SECOND).unwrap().ports().len(), 2);
    assert_eq!(past.topology_at(SECOND + 1).unwrap().ports().len(), 1);
}

#[test]
fn a_finding_is_critical_neither_before_it_became_so_nor_after() {
    use fabtop_model::Severity::{Critical, Info};

    let mut spells = Spells::default();
    for (start, severity) in (0..).zip([Info, Info, Critical, Critical, Info]) {
        let mut finding = crate::testing::finding("link-errors", Vec::new());
        finding.severity = severity;

        let end = start + 1;
        spells.update(&[finding], Span { start, end });
    }

    let told = spells.iter();
    let told = told.map(|spell| (spell.span.start, spell.span.end, spell.finding.severity));
    assert_eq!(
        Vec::from_iter(told),
        [(0, 2, Info), (2, 4, Critical), (4, 5, Info)]
    );
}
