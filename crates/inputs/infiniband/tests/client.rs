//! What ibsim cannot do: replies that are late, repeated, busy or missing, and hardware's encodings.

use fabtop_infiniband::client::{Client, Failure, Received, Request, Settings, Transport};
use fabtop_infiniband::umad::{LocalPort, choose};
use fabtop_infiniband::wire::{DATA, Field, Mad, attribute, header, method};
use fabtop_infiniband::{DiscoveryOptions, Fabric};
use fabtop_model::{Collector, Frame, Lid, LinkLayer, NodeId, PortState};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Gives each request to a function that queues any replies.
struct Scripted<F>(F, VecDeque<Mad>);

impl<F: FnMut(Mad, u16, &mut VecDeque<Mad>) + Send> Transport for Scripted<F> {
    fn send(&mut self, mad: &Mad, lid: u16, _: Duration) -> std::io::Result<()> {
        let mut reply = *mad;
        reply[3] = method::RESPONSE;
        self.0(reply, lid, &mut self.1);
        Ok(())
    }

    fn receive(&mut self, mad: &mut Mad, wait: Duration) -> Received {
        let Some(reply) = self.1.pop_front() else {
            std::thread::sleep(wait);
            return Received::Nothing;
        };
        *mad = reply;
        Received::Reply
    }
}

fn client(
    settings: Settings,
    script: impl FnMut(Mad, u16, &mut VecDeque<Mad>) + Send + 'static,
) -> Client {
    Client::new(
        Box::new(Scripted(script, VecDeque::new())),
        Settings {
            timeout: Duration::from_millis(2),
            ..settings
        },
    )
}

fn requests(nodes: u32, each: u32) -> impl Iterator<Item = (NodeId, Request, u32)> {
    (0..nodes * each).map(move |n| {
        (
            NodeId(n / each),
            Request::routed(Lid((n / each) as u16 + 1), attribute::PORT_INFO, n),
            n,
        )
    })
}

#[test]
fn late_repeated_and_busy_replies_give_each_request_its_own_answer_once() {
    let (mut random, mut late) = (fastrand::Rng::with_seed(1), Vec::new());
    let mut client = client(Settings::default(), move |mut reply, _, replies| {
        reply.copy_within(20..24, DATA);
        match random.u8(..8) {
            0 => late.push(reply),
            1 => replies.extend([reply, reply]),
            2 => {
                header::STATUS.set(&mut reply, 1);
                replies.push_back(reply);
            }
            _ => {
                replies.extend(late.pop());
                replies.push_front(reply);
            }
        }
    });
    let mut answered = Vec::new();
    client.run(requests(20, 30), |tag, reply| {
        assert_eq!(Field(0, 32).get(reply.unwrap()), u64::from(tag));
        answered.push(tag);
    });
    answered.sort();
    assert_eq!(answered, (0..600).collect::<Vec<_>>());
}

#[test]
fn few_are_in_flight_and_a_silent_node_costs_only_itself() {
    let seen = Arc::new(Mutex::new((0, 0, 0)));
    let shared = seen.clone();
    let mut client = client(
        Settings {
            m_key: 7,
            ..Settings::default()
        },
        move |mut reply, lid, replies| {
            let (all, one, silent) = &mut *shared.lock().unwrap();
            assert_eq!(header::M_KEY.get(&reply), 7);
            reply[DATA] = lid as u8;
            if lid == 9 {
                *silent += 1
            } else {
                replies.push_back(reply)
            }
            *all = replies.len().max(*all);
            *one = replies
                .iter()
                .filter(|queued| queued[DATA] == lid as u8)
                .count()
                .max(*one);
        },
    );
    client.run(requests(12, 40), |tag, reply| {
        assert_eq!(reply.err(), (tag / 40 == 8).then_some(Failure::Silent))
    });
    assert_eq!(*seen.lock().unwrap(), (16, 4, 4 * 8));
}

#[test]
fn the_cap_on_mads_a_second_holds() {
    let mut client = client(
        Settings {
            per_second: Some(500),
            ..Settings::default()
        },
        |reply, _, replies| replies.push_back(reply),
    );
    let start = Instant::now();
    client.run(requests(5, 10), |_, reply| assert!(reply.is_ok()));
    assert!(start.elapsed() >= Duration::from_millis(95));
}

/// One adapter with no neighbour. Offsets are written as bytes, apart from the tables under test.
fn lone_adapter(port_info: &'static [(usize, u8)]) -> Fabric {
    let script = move |mut reply: Mad, _, replies: &mut VecDeque<Mad>| {
        let bytes: &[(usize, u8)] = match (reply[1], header::ATTRIBUTE.get(&reply), reply[7]) {
            (0x81, _, 1) => return,
            (0x81, 0x11, _) => &[(2, 1), (3, 1), (19, 5), (36, 1), (38, 0x02), (39, 0xc9)],
            (0x81, 0x15, _) => port_info,
            (0x81, 0xff90, _) => &[(15, 1)],
            (4, 0x01, _) => &[(2, 0x53), (7, 0x40)],
            (4, 0x10, _) => &[(2, 7)],
            (4, 0x1d, _) => &[(15, 9), (79, 3), (170, 1)],
            _ => &[],
        };
        bytes.iter().for_each(|&(at, byte)| reply[DATA + at] = byte);
        replies.push_back(reply);
    };
    Fabric::discover(
        client(
            Settings {
                attempts: 1,
                ..Settings::default()
            },
            script,
        ),
        DiscoveryOptions::default(),
    )
    .unwrap()
}

#[test]
fn speeds_that_the_lab_lacks_are_named() {
    let cases: [(&[(usize, u8)], &str); 5] = [
        (&[(31, 2), (32, 4), (35, 0x40)], "4xFDR10"),
        (&[(31, 16), (32, 4), (22, 0x40), (62, 0x40)], "2xHDR"),
        (&[(31, 2), (32, 4), (22, 0x40), (62, 0x80)], "4xNDR"),
        (
            &[(31, 2), (32, 4), (22, 0xc0), (60, 0x08), (56, 0x20)],
            "4xXDR",
        ),
        (&[(31, 1), (32, 4), (35, 0x10), (62, 0x80)], "1xSDR"),
    ];
    for (bytes, rate) in cases {
        assert_eq!(
            lone_adapter(bytes).topology().ports()[0]
                .rate
                .unwrap()
                .to_string(),
            rate
        );
    }
}

#[test]
fn wide_errors_and_wait_and_the_tick_are_read_where_offered() {
    let (mut fabric, mut frame) = (
        lone_adapter(&[(17, 3), (31, 2), (32, 4), (22, 0x40), (62, 0x80)]),
        Frame::default(),
    );
    fabric.read(&mut frame, &mut Vec::new());
    let before = fabric.mads_sent();
    fabric.read(&mut frame, &mut Vec::new());
    let value = |name| frame.get(frame.layout.owners[0].set.position(name).unwrap());
    assert_eq!(
        ["PortXmitData", "SymbolErrorCounter", "PortXmitWait"].map(value),
        [Some(9), Some(3), Some(1 << 40)]
    );
    assert_eq!(fabric.mads_sent() - before, 1);
    assert_eq!(
        fabric.topology().tick_seconds(fabtop_model::PortId(0)),
        Some(0.16e-9)
    );
    assert!(fabric.topology().ports()[0].silent_peer);
}

#[test]
fn random_replies_never_panic() {
    for seed in 0..200 {
        let (mut random, mut left) = (fastrand::Rng::with_seed(seed), 300);
        let script = move |mut reply: Mad, _, replies: &mut VecDeque<Mad>| {
            left -= 1;
            reply[DATA..].fill_with(|| if random.bool() { 0 } else { random.u8(..5) });
            header::STATUS.set(&mut reply, if left < 0 { 0xc } else { 0 });
            replies.push_back(reply);
        };
        let survey = DiscoveryOptions {
            needs: fabtop_model::Needs {
                counters: true,
                managers: true,
                routes: true,
                partitions: true,
                lane_waits: true,
            },
            follow: true,
        };
        let mut fabric = Fabric::discover(client(Settings::default(), script), survey).unwrap();
        assert!(fabric.read(&mut Frame::default(), &mut Vec::new()));
    }
}

#[test]
fn an_infiniband_port_is_chosen_and_several_subnets_are_listed() {
    let port = |device: &str, link_layer| LocalPort {
        device: device.into(),
        number: 1,
        link_layer,
        state: Some(PortState::Active),
        link_up: true,
        manager_lid: None,
    };
    let ports = [
        port("eth", LinkLayer::Ethernet),
        port("a", LinkLayer::Infiniband),
        port("bb", LinkLayer::Infiniband),
    ];
    assert_eq!(choose(&ports, None, None, |_| Some(1)).unwrap().device, "a");
    assert!(
        choose(&ports[..1], None, None, |_| None)
            .unwrap_err()
            .to_string()
            .contains("eth port 1: ethernet")
    );
    let apart = |port: &LocalPort| Some(port.device.len() as u64);
    assert!(
        choose(&ports, None, None, apart)
            .unwrap_err()
            .to_string()
            .contains("-C")
    );
    assert_eq!(
        choose(&ports, Some("bb"), None, apart).unwrap().device,
        "bb"
    );
}
