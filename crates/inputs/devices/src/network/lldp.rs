//! Asking lldpd what is at the far end of each cable. Many hosts have no lldpd, which is no problem.

use fabtop_model::{Neighbour, NodeKind};
use fabtop_topology::{is_mac, kind_of_interface};
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// An ordinary user's PATH may lack the second.
const PROGRAMS: [&str; 2] = ["lldpctl", "/usr/sbin/lldpctl"];

/// An lldpd that has stopped leaves its clients waiting for ever.
const DEADLINE: Duration = Duration::from_secs(3);

const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// The neighbours of all interfaces, or none if lldpd does not tell.
pub fn neighbours() -> Vec<Neighbour> {
    let answer = start().and_then(|child| output_within(child, DEADLINE));
    let parsed = answer.and_then(|json| {
        fabtop_topology::lldp::parse(&json).map_err(|error| io::Error::other(error.to_string()))
    });

    parsed.unwrap_or_else(|error| {
        if error.kind() == io::ErrorKind::TimedOut {
            tracing::warn!("lldpctl did not answer in time, so neighbours may be missing");
        } else {
            tracing::debug!(%error, "lldpctl gives no neighbours");
        }
        Vec::new()
    })
}

/// Takes in a new answer, and returns whether that changes anything.
///
/// An interface that it lacks keeps its neighbours. lldpd forgets them all when it is restarted,
/// and that must not look like cables that were pulled.
pub fn update(known: &mut Vec<Neighbour>, mut answer: Vec<Neighbour>) -> bool {
    let mut kept = known.clone();
    kept.retain(|old| answer.iter().all(|new| new.interface != old.interface));

    answer.append(&mut kept);
    answer.sort_by_key(|it| (it.interface.clone(), it.system.clone(), it.port.clone()));
    answer.dedup();

    let has_changed = *known != answer;
    *known = answer;
    has_changed
}

/// The switch among one interface's neighbours, if there is no doubt which that is.
pub fn only_switch(neighbours: &[Neighbour]) -> Option<Neighbour> {
    let mut candidates = neighbours.to_vec();
    candidates.retain(|far| kind_of_interface(&far.port) != Some(NodeKind::Adapter));

    // A card's own firmware may announce itself too, under nothing but an address.
    if candidates.len() > 1 {
        candidates.retain(|far| !is_mac(&far.port));
    }

    candidates.pop().filter(|_| candidates.is_empty())
}

fn start() -> io::Result<Child> {
    let spawn = |program| {
        let mut command = Command::new(program);
        command.args(["-f", "json"]).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    };

    spawn(PROGRAMS[0]).or_else(|_| spawn(PROGRAMS[1]))
}

fn output_within(mut child: Child, deadline: Duration) -> io::Result<String> {
    let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();

    let reader = thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        let result = stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
        sender.send(result.map(|_| bytes)).ok();
    });
    let output = reader.and_then(|_| {
        let received = receiver.recv_timeout(deadline);
        received.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    });

    // A child that cannot be killed must not be waited for.
    if child.kill().is_ok() {
        child.wait()?;
    }

    Ok(String::from_utf8_lossy(&output?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cable(interface: &str, port: &str) -> Neighbour {
        Neighbour {
            interface: interface.into(),
            system: "leaf1".into(),
            port: port.into(),
        }
    }

    #[test]
    fn a_program_that_does_not_answer_is_given_up_on() {
        let mut sleep = Command::new("sleep");
        let child = sleep.arg("3600").stdout(Stdio::piped()).spawn().unwrap();

        let error = output_within(child, Duration::from_millis(10)).unwrap_err();

        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }

    #[test]
    fn only_a_switch_that_is_beyond_doubt_takes_the_cable() {
        let chosen = |ports: &[&str]| {
            let neighbours = Vec::from_iter(ports.iter().map(|port| cable("eth0", port)));
            only_switch(&neighbours).map(|far| far.port)
        };

        assert_eq!(chosen(&["02:00:00:00:00:01", "swp1"]).unwrap(), "swp1");
        assert_eq!(chosen(&["swp1", "swp2"]), None);
        assert_eq!(chosen(&["ens1f0np0"]), None);
    }

    #[test]
    fn a_neighbour_is_replaced_by_another_but_not_by_silence() {
        let mut known = vec![cable("eth0", "swp0"), cable("eth1", "swp1")];

        assert!(!update(&mut known, Vec::new()));
        assert!(update(&mut known, vec![cable("eth0", "swp9")]));
        assert_eq!(known, [cable("eth0", "swp9"), cable("eth1", "swp1")]);
    }
}
