use crate::Exporter;
use crate::fixtures::{LEAF_PORT, exposition, one_link, port_reading, reading, samples};
use fabtop_model::{
    Counter, Guid, NodeKind, Process, SeriesKind, Subject, Topology, Unit, catalogue,
};
use std::collections::HashSet;
use std::sync::Arc;

const PORT: &str = r#"node="0x0000000000000001",port="3""#;

fn process(pid: u32) -> Subject {
    Subject::Process(Box::new(Process {
        host: "gpu01".into(),
        pid,
        ..Process::default()
    }))
}

#[test]
fn words_of_data_are_exported_as_bytes() {
    let text = exposition(port_reading(&[("PortXmitData", 250)]));

    assert_eq!(
        samples(&text, "fabtop_port_transmit_bytes"),
        [format!("fabtop_port_transmit_bytes_total{{{PORT}}} 1000")]
    );
}

#[test]
fn a_count_beyond_the_precision_of_a_float_stays_exact() {
    let text = exposition(port_reading(&[("custom", (1 << 60) + 1)]));

    assert!(text.contains("counter=\"custom\"} 1152921504606846977\n"));
}

#[test]
fn a_stuck_counter_gives_way_to_a_series_that_says_so() {
    let text = exposition(port_reading(&[("LinkDownedCounter", 255)]));

    assert_eq!(samples(&text, "fabtop_port_errors"), [""; 0]);
    assert_eq!(
        samples(&text, "fabtop_port_saturated"),
        [format!(
            "fabtop_port_saturated{{{PORT},counter=\"LinkDownedCounter\"}} 1"
        )]
    );
}

#[test]
fn a_port_that_was_not_read_has_no_value_and_no_time() {
    let mut frame = port_reading(&[("PortXmitData", 250)]);
    frame.present.fill(false);

    let text = exposition(frame);

    assert_eq!(samples(&text, "fabtop_port_transmit"), [""; 0]);
    assert_eq!(samples(&text, "fabtop_port_read_timestamp"), [""; 0]);
}

#[test]
fn a_float_gauge_on_a_named_port_keeps_its_fraction_and_the_name() {
    let temperature = Counter {
        kind: SeriesKind::FloatGauge,
        ..Counter::plain("temperature")
    };
    let values = [(temperature, 41.5f64.to_bits())];

    let text = exposition(reading(
        one_link("swp1"),
        &[Subject::Port(LEAF_PORT)],
        &values,
    ));

    assert!(text.contains("port=\"swp1\",counter=\"temperature\"} 41.5\n"));
    assert!(text.contains("peer_port=\"swp1\""));
    assert_eq!(samples(&text, "fabtop_port_up").len(), 2);
}

#[test]
fn a_histogram_is_cumulative_and_ends_with_its_count() {
    let text = exposition(port_reading(&[("hist1", 5), ("hist0", 100)]));

    let labels = format!("{PORT},histogram=\"fec_corrected_symbols\"");
    assert_eq!(
        samples(&text, "fabtop_port_observations"),
        [
            format!("fabtop_port_observations_bucket{{{labels},le=\"0\"}} 100"),
            format!("fabtop_port_observations_bucket{{{labels},le=\"1\"}} 105"),
            format!("fabtop_port_observations_bucket{{{labels},le=\"+Inf\"}} 105"),
            format!("fabtop_port_observations_count{{{labels}}} 105"),
        ]
    );
}

#[test]
fn a_histogram_with_an_unread_bucket_is_left_out() {
    let mut frame = port_reading(&[("hist0", 100), ("hist1", 5)]);
    frame.present[0] = false;

    let text = exposition(frame);

    assert_eq!(samples(&text, "fabtop_port_observations"), [""; 0]);
}

#[test]
fn a_repeated_guid_repeats_no_series() {
    let mut topology = one_link("3");
    let twin = topology.add_node(Guid(1).into(), NodeKind::Switch);
    let subjects = [LEAF_PORT, topology.port(twin, 3)].map(Subject::Port);
    let values = [(catalogue::counter("PortXmitWait"), 7)];

    let text = exposition(reading(topology, &subjects, &values));

    assert_eq!(
        samples(&text, "fabtop_port_wait"),
        [format!("fabtop_port_wait_ticks_total{{{PORT}}} 7")]
    );
}

#[test]
fn a_link_that_has_gone_keeps_its_name_and_shows_as_down() {
    let mut exporter = Exporter::new(0);
    exporter.scrape(Arc::new(port_reading(&[])));

    let later = exporter.scrape(Arc::new(reading(Topology::default(), &[], &[])));
    let text: String = later.chunks().collect();

    assert!(text.contains(&format!("fabtop_port_up{{{PORT}}} 0\n")));
    assert!(text.contains("peer_name=\"gpu01 mlx5_0\""));
}

#[test]
fn applications_share_a_limit_and_the_rest_are_counted() {
    let waited = Counter {
        unit: Unit::Seconds,
        scale: 0.5,
        ..Counter::plain("waited")
    };
    let values = [(waited, 3), (Counter::plain("steps"), 9)];
    let frame = reading(Topology::default(), &[process(1), process(2)], &values);

    let text: String = Exporter::new(3).scrape(Arc::new(frame)).chunks().collect();

    assert_eq!(
        samples(&text, "fabtop_app_"),
        [
            r#"fabtop_app_events_total{host="gpu01",pid="1",counter="steps"} 9"#,
            r#"fabtop_app_read_timestamp_seconds{host="gpu01",pid="1"} 10"#,
            r#"fabtop_app_read_timestamp_seconds{host="gpu01",pid="2"} 10"#,
            r#"fabtop_app_seconds_total{host="gpu01",pid="1",counter="waited"} 1.5"#,
            r#"fabtop_app_seconds_total{host="gpu01",pid="2",counter="waited"} 1.5"#,
            r#"fabtop_app_start_ticks{host="gpu01",pid="1"} 0"#,
            r#"fabtop_app_start_ticks{host="gpu01",pid="2"} 0"#,
            "fabtop_app_series_dropped{} 1",
        ]
    );
}

#[test]
fn a_large_scrape_comes_in_small_chunks_of_whole_lines_with_none_twice() {
    let mut topology = Topology::default();
    let mut subjects = Vec::new();
    for guid in 1..=3000 {
        let node = topology.node(Guid(guid), NodeKind::Adapter);
        subjects.push(Subject::Port(topology.port(node, 1)));
    }
    let values = [(catalogue::counter("PortXmitWait"), 7)];
    let frame = reading(topology, &subjects, &values);

    let chunks: Vec<String> = Exporter::new(0).scrape(Arc::new(frame)).chunks().collect();

    for chunk in &chunks {
        assert!(chunk.ends_with('\n') && chunk.len() < 70_000);
    }
    let text = chunks.concat();
    assert_eq!(samples(&text, "fabtop_port_info").len(), 3000);
    assert_eq!(samples(&text, "fabtop_port_wait").len(), 3000);
    assert_eq!(
        text.lines().collect::<HashSet<_>>().len(),
        text.lines().count()
    );
}

#[test]
fn readings_of_one_layout_share_a_plan() {
    let frame = port_reading(&[("PortXmitData", 1)]);
    let mut exporter = Exporter::new(0);

    let first = exporter.scrape(Arc::new(frame.clone()));
    let second = exporter.scrape(Arc::new(frame));

    assert!(Arc::ptr_eq(first.plan(), second.plan()));
}
