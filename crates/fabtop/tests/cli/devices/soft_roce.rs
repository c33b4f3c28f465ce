//! A RoCE host under a real kernel, with real interfaces and a real lldpd.

use crate::probing::step;
use crate::support::*;
use fabtop_lab::RdmaLab;
use serde_json::{Value, json};

/// The name is set in each round, since on a busy machine the first setting may not take.
const START_LLDP: &str = "
    mkdir -p /run/lldpd
    lldpd -I 'eth*'
    ip netns exec switch lldpd -I 'swp*' -u /run/switch.socket -p /run/switch.pid
    until [ $(lldpctl -f keyvalue | grep -c 'chassis.name=leaf1') = 2 ]; do
        lldpcli -u /run/switch.socket configure system hostname leaf1
        lldpcli -u /run/switch.socket update
        sleep 1
    done";

/// On a busy machine, the emulated lldpctl may miss its deadline.
const CABLED_PORTS: &str = "
    until fabtop ports --json >ports.json && grep -q swp1 ports.json; do sleep 1; done
    cat ports.json";

/// Sends from rxe1 to rxe0.
const JOB: &str = "
    ib_write_bw -d rxe0 -n 20 >/dev/null &
    await_port 18515
    fabtop record -o job -- ib_write_bw -d rxe1 -n 20 127.0.0.1";

/// Adds rxe9 on a bond of two cables, with a VLAN above it.
const BOND: &str = "
    set -e
    ip link add bond9 type bond mode balance-rr miimon 100
    for n in 0 1; do
        ip link add member$n type veth peer name far$n
        ip link set member$n master bond9
        ip link set far$n up
    done
    ip link set bond9 up
    rdma link add rxe9 type rxe netdev bond9
    ip link add storage link bond9 type vlan id 7
    ip address add 198.51.100.9/24 dev storage
    ip link set storage up
    until grep -qs storage /sys/class/infiniband/rxe9/ports/1/gid_attrs/ndevs/[1-4]; do sleep 0.2; done
    until grep -q 20000 /sys/class/net/bond9/speed; do sleep 0.2; done
    fabtop ports --json --device rxe9";

fn port(ports: &Run, device: &str) -> Value {
    let document = ports.json();
    let mut rows = list(&document["ports"]).iter();

    rows.find(|row| row["device"] == device).unwrap().clone()
}

/// A veth's only counter that is not of a queue is its peer's index.
fn peer_index(counters: &Run, device: &str) -> u64 {
    let row = counters.row(json!({"device": device, "name": "peer_ifindex"}));
    row["raw"].as_u64().unwrap()
}

fn numbers(run: &Run) -> Vec<u64> {
    let words = run.out.split_whitespace();
    words.map(|word| word.parse().unwrap()).collect()
}

#[test]
fn a_host_is_read_through_its_interfaces_and_judged_without_flags() {
    let as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    let indices = "for name in eth1 member0 member1; do
        ethtool -S $name | awk '/peer_ifindex/ { print $2 }'; done";

    let mut lab = RdmaLab::new(2);
    lab.program(BINARY)
        .step("diagnose", "fabtop diagnose --duration 2s --json")
        .step("lldp", START_LLDP)
        .step("ports", CABLED_PORTS)
        .step("cabled", "fabtop diagnose --duration 2s --json")
        .step("job", JOB)
        .step("rates", "fabtop counters --interval 100ms --count 1")
        .step("bond", BOND)
        .step("counters", &format!("{as_nobody} fabtop counters --json"))
        .step("ethtool", indices);
    let run = lab.run();

    for name in ["diagnose", "cabled"] {
        let diagnosis = step(&run, name);
        diagnosis.says("which has no InfiniBand port");
        assert_eq!(diagnosis.status, 0);
    }

    let cabled = port(&step(&run, "ports"), "rxe1");
    assert_eq!(cabled["netdev"]["name"], "eth1");
    assert_eq!(cabled["netdev"]["addresses"], json!(["192.0.2.2"]));
    assert_eq!(cabled["netdev"]["pfc_priorities"], Value::Null);
    assert_eq!(cabled["peer"], json!({"node": "leaf1", "port": "swp1"}));

    let job = step(&run, "job");
    assert!(!job.says("pkt").err.contains(" 0 B"));
    assert!(!step(&run, "rates").says("pkt/s").out.contains("0%"));

    let bonded = port(&step(&run, "bond"), "rxe9");
    assert_eq!(bonded["rate"], "20 Gb/s");
    assert_eq!(bonded["netdev"]["members"], json!(["member0", "member1"]));
    assert_eq!(bonded["netdev"]["vlans"], json!(["storage"]));

    let counters = step(&run, "counters");
    let expected = numbers(&step(&run, "ethtool"));
    assert_eq!(peer_index(&counters, "rxe1"), expected[0]);
    assert_eq!(peer_index(&counters, "rxe9"), expected[1] + expected[2]);
}
