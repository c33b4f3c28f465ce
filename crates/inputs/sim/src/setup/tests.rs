use crate::scenario::Scenario;
use crate::setup::{Setup, SetupError, prepare};
use fabtop_model::Rate;
use fabtop_topology::Lookup;

fn setup(toml: &str) -> Result<Setup, SetupError> {
    prepare(&Scenario::parse(toml).unwrap(), None)
}

fn refusal(toml: &str) -> String {
    setup(toml).err().unwrap().to_string()
}

#[test]
fn a_narrow_link_shows_at_both_ends() {
    let setup = setup("fault = [{ kind = 'narrow-link', at = 'leaf01[7]' }]").unwrap();

    for name in ["leaf01[7]", "spine01[1]"] {
        let port = setup.topology.resolve_part(name).unwrap().port.unwrap();
        assert_eq!(setup.topology[port].rate, Rate::parse("1xHDR"));
    }
}

#[test]
fn a_bad_cable_at_a_host_is_true_of_both_ends() {
    let setup = setup("fault = [{ kind = 'bad-cable', at = 'node002' }]").unwrap();

    let topology = &setup.topology;
    let host = topology.resolve_endpoint("node002").unwrap();
    let ends = [host, topology[host].peer.unwrap()].map(|end| topology.reference(end));
    assert_eq!(setup.truth.bad_cables, ends.into());
}

#[test]
fn only_the_hosts_of_a_list_send() {
    let toml = "topology = 'fat-tree:1,4,1'
        traffic = [{ pattern = 'ring', hosts = 'node[002-003]' }]";
    let mut setup = setup(toml).unwrap();

    setup.network.run(100);

    let sent = |port: fabtop_model::PortId| setup.network.tallies[port.index()].sent;
    let sent: Vec<u32> = setup.topology.host_ports().map(sent).collect();
    assert_eq!(sent, [0, 100, 100, 0]);
}

#[test]
fn bystanders_stream_at_nearly_line_rate_and_leave_a_cause_alone() {
    let toml = "topology = 'fat-tree:1,6,1'
        bystanders = 'ring'
        traffic = [{ pattern = 'incast', hosts = 'node[001-002]', to = 'node003', rate = 0.1 }]";
    let mut setup = setup(toml).unwrap();

    setup.network.run(10_000);

    let sent = |port: fabtop_model::PortId| setup.network.tallies[port.index()].sent;
    let sent: Vec<u32> = setup.topology.host_ports().map(sent).collect();
    assert!(sent[..2].iter().all(|&packets| packets < 1100), "{sent:?}");
    assert_eq!(sent[2], 0);
    assert!(sent[3..].iter().all(|&packets| packets > 9000), "{sent:?}");
}

#[test]
fn a_reader_of_tofu_sees_only_routers() {
    let topology = setup("topology = 'tofu:1x1x1'").unwrap().topology;

    assert_eq!(topology.nodes().len(), 12);
    assert!(!topology.has_routes());
}

#[test]
fn what_cannot_be_set_up_is_refused_with_the_reason() {
    let cases = [
        ("topology = 'fat-tree:1,1,1'", "at least two hosts"),
        ("engine = 'torus'", "torus does not fit: it needs a ring"),
        ("engine = 'lash'", "the engines are"),
        ("traffic = [{ hosts = 'node[048-049]' }]", "\"node049\""),
        ("traffic = [{ pattern = 'incast', to = ',' }]", "host"),
        ("fault = [{ kind = 'collision', at = 'x' }]", "no `at`"),
    ];

    for (toml, reason) in cases {
        let message = refusal(toml);
        assert!(message.contains(reason), "{toml}: {message}");
    }
}
