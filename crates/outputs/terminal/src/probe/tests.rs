use fabtop_model::{
    Guid, Latency, LocalDevice, NodeKind, Operation, Pair, PairFailure, PortId, Rate, Topology,
};

#[derive(Default)]
struct Probed {
    topology: Topology,
    pairs: Vec<Pair>,
}

impl Probed {
    fn adapter(&mut self, host: &str, device: &str) -> PortId {
        let node = self
            .topology
            .node(format!("{host}/{device}"), NodeKind::Adapter);
        self.topology[node].local = Some(LocalDevice {
            host: host.into(),
            device: device.into(),
        });
        self.topology.port(node, 1)
    }

    fn measure(&mut self, from: PortId, to: PortId, gbps: f64) -> &mut Pair {
        self.pairs.push(Pair {
            from: self.topology.reference(from),
            to: self.topology.reference(to),
            round: 0,
            half: 0,
            time: 0,
            operation: Operation::Write,
            both_ways: false,
            size: 65536,
            bandwidth: Some(gbps * 1e9 / 8.0),
            latency: None,
            failure: None,
        });
        self.pairs.last_mut().unwrap()
    }

    fn text(&self, everything: bool) -> String {
        let pairs: Vec<&Pair> = self.pairs.iter().collect();
        let mut out = Vec::new();
        super::write(&self.topology, &pairs, everything, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }
}

#[test]
fn a_pair_that_was_measured_again_has_its_two_figures_explained() {
    let mut probed = Probed::default();
    let [a, b] = ["mlx5_0", "mlx5_1"].map(|device| probed.adapter("n1", device));
    probed.measure(b, a, 391.0);
    for (round, gbps) in [(0, 392.0), (1, 392.0), (2, 380.0)] {
        probed.measure(a, b, gbps).round = round;
    }

    let text = probed.text(false);

    assert!(text.contains("392/380"), "{text}");
    assert!(text.ends_with("\na/b median/worst round\n"), "{text}");
}

#[test]
fn one_hosts_adapters_show_each_direction() {
    let mut probed = Probed::default();
    let [a, b, c] = ["mlx5_0", "mlx5_2", "mlx5_10"].map(|device| probed.adapter("n1", device));
    probed.measure(a, b, 392.0);
    probed.measure(b, a, 391.0);
    probed.measure(a, c, 98.0);
    probed.measure(c, a, 390.0);
    probed.measure(b, c, 390.0).failure = Some(PairFailure::Corrupt);

    insta::assert_snapshot!(probed.text(false).trim(), @r"
    Bandwidth of 64 KiB writes in Gb/s (from each row to each column):
    FROM     mlx5_0   mlx5_2   mlx5_10
    mlx5_0        -      392        98*
    mlx5_2      391        -    failed!
    mlx5_10     390        -         -
    * a pair is under 75% of the usual   ! a pair failed   - not measured
    ");
}

#[test]
fn a_rail_of_slower_adapters_is_not_marked() {
    let mut probed = Probed::default();
    for (device, rate, gbps) in [
        ("a", "4xNDR", 392.0),
        ("b", "4xNDR", 392.0),
        ("c", "4xEDR", 97.0),
    ] {
        let ports = ["n1", "n2"].map(|host| probed.adapter(host, device));
        for port in ports {
            probed.topology[port].rate = Rate::parse(rate);
        }
        probed.measure(ports[0], ports[1], gbps);
    }

    insta::assert_snapshot!(probed.text(false).trim(), @r"
    Bandwidth of 64 KiB writes in Gb/s (median/worst pair with an end there):
    HOST        a         b       c
    n1    392/392   392/392   97/97
    n2    392/392   392/392   97/97
    ");
}

#[test]
fn a_large_fabric_fits_and_keeps_the_leaf_that_is_slow_throughout() {
    let mut probed = Probed::default();

    for rail in 0..8 {
        let mut ports = Vec::new();
        for leaf in 0..64 {
            let switch = probed.topology.node(Guid(leaf + 1), NodeKind::Switch);
            probed.topology[switch].description = format!("hall-2-row-c-compute-leaf{leaf}");
            let port = probed.adapter(&format!("n{leaf}"), &format!("mlx5_{rail}"));
            let switch_port = probed.topology.port(switch, rail + 1);
            probed.topology.connect(port, switch_port);
            ports.push(port);
        }

        for leaf in 0..60 {
            probed.measure(ports[leaf], ports[60], 98.0);
            for step in 1..4 {
                probed.measure(ports[leaf], ports[(leaf + step) % 60], 392.0);
            }
        }
    }

    let text = probed.text(false);

    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert_eq!(text.matches("LEAF").count(), 1, "{text}");
    assert!(text.contains("ompute-leaf60   98/98*"), "{text}");
    assert!(text.contains("all 61                392/98*"), "{text}");
    assert!(text.contains("Left out: 45 rows, 45 with a mark"), "{text}");
    assert_eq!(probed.text(true).matches("-leaf").count(), 61);
}

#[test]
fn a_sweep_has_a_row_for_each_size_and_names_stay_text() {
    let mut probed = Probed::default();
    let [a, b] = ["n1", "n2"].map(|host| probed.adapter(host, "\x1b[2J"));

    for (size, gbps, median) in [(2, 0.1, 1.5e-6), (1 << 20, 390.0, 24e-6)] {
        let pair = probed.measure(a, b, gbps);
        pair.size = size;
        pair.latency = Some(Latency {
            size,
            min: median,
            median,
            p99: 2.0 * median,
            max: 1.0,
        });
    }

    insta::assert_snapshot!(probed.text(false).trim(), @r"
    Bandwidth of 1 MiB writes in Gb/s (median/worst pair with an end there):
    HOST     �[2J
    n1    390/390
    n2    390/390

    Latency of 2 B writes in us (median/worst pair with an end there):
    HOST     �[2J
    n1    1.5/1.5
    n2    1.5/1.5

    By size, for the median pair and the worst:
     SIZE  BANDWIDTH     WORST   LATENCY     WORST       P99     WORST
      2 B   100 Mb/s  100 Mb/s   1.50 us   1.50 us   3.00 us   3.00 us
    1 MiB   390 Gb/s  390 Gb/s  24.00 us  24.00 us  48.00 us  48.00 us
    ");
}
