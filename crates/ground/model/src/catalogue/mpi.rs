//! The counters of the MPI library, which are named `mpi.CALL.calls`, `.time` and `.bytes`.
//!
//! Their meaning follows from their names alone, so it survives every way of storing them.

use crate::{Counter, CounterSet, Unit};

/// What a call of MPI waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// A collective that no rank leaves before all have entered it.
    Collective,
    /// A collective in which the others wait for the root.
    FromRoot,
    /// A collective in which the root waits for the others.
    ToRoot,
    /// The end of an exchange with neighbours, of an epoch on a window, or of what did not block.
    Exchange,
    /// A receive that blocks until its message has come.
    Receive,
    /// Any other call for a single message.
    Message,
}

/// The counters of one call, as indices into a process's set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// What it waits for.
    pub kind: CallKind,
    /// How often it has returned.
    pub calls: usize,
    /// The time spent in it, which is added when it returns.
    pub time: usize,
    /// The bytes that it sent. A receive has none.
    pub sent: Option<usize>,
}

/// The calls of communication whose number and time a process counts.
pub fn calls(set: &CounterSet) -> Vec<Call> {
    let mut calls = Vec::new();

    for (time, counter) in set.counters.iter().enumerate() {
        let call = counter.name.strip_prefix("mpi.");
        let Some(call) = call.and_then(|rest| rest.strip_suffix(".time")) else {
            continue;
        };

        if let Some(kind) = kind_of(call)
            && counter.unit == Unit::Seconds
            && let Some(count) = set.position(&format!("mpi.{call}.calls"))
        {
            let is_receive = call.ends_with("recv") && call != "sendrecv";
            let bytes = set.position(&format!("mpi.{call}.bytes"));

            calls.push(Call {
                kind,
                calls: count,
                time,
                sent: bytes.filter(|_| !is_receive),
            });
        }
    }

    calls
}

/// The counters that the library makes for a call: its number, its bytes and its nanoseconds.
pub fn counters(call: &str) -> Vec<Counter> {
    let counter = |quantity: &str, unit, scale| Counter {
        unit,
        scale,
        ..Counter::plain(format!("mpi.{call}.{quantity}"))
    };

    vec![
        counter("calls", Unit::Events, 1.0),
        counter("bytes", Unit::Bytes, 1.0),
        counter("time", Unit::Seconds, 1e-9),
    ]
}

/// A call that does not block is of the kind of the one that does, unless it is a receive.
fn kind_of(call: &str) -> Option<CallKind> {
    if ["recv", "mrecv"].contains(&call) {
        return Some(CallKind::Receive);
    }

    blocking_kind(call).or_else(|| blocking_kind(call.strip_prefix('i')?))
}

fn blocking_kind(call: &str) -> Option<CallKind> {
    let begins = |stems: &[&str]| stems.iter().any(|stem| call.starts_with(stem));

    if begins(&[
        "barrier",
        "allreduce",
        "allgather",
        "alltoall",
        "reduce_scatter",
    ]) {
        Some(CallKind::Collective)
    } else if begins(&["bcast", "scatter"]) {
        Some(CallKind::FromRoot)
    } else if call == "reduce" || begins(&["gather"]) {
        Some(CallKind::ToRoot)
    } else if begins(&["sendrecv", "wait", "neighbor_", "win_"]) {
        Some(CallKind::Exchange)
    } else if begins(&["test"])
        || ["send", "recv", "probe", "scan"]
            .iter()
            .any(|end| call.ends_with(end))
    {
        Some(CallKind::Message)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_told_by_their_names_and_others_are_left_out() {
        let names = ["iallreduce", "bcast", "gatherv", "waitall", "irecv", "init"];
        let set = CounterSet::new(names.into_iter().flat_map(counters).collect());

        let calls = calls(&set);

        let kinds: Vec<CallKind> = calls.iter().map(|call| call.kind).collect();
        let expected = [
            CallKind::Collective,
            CallKind::FromRoot,
            CallKind::ToRoot,
            CallKind::Exchange,
            CallKind::Message,
        ];
        assert_eq!(kinds, expected);
        assert_eq!((calls[1].calls, calls[1].time), (3, 5));
        assert_eq!(calls[1].sent, Some(4));
        assert_eq!(calls[4].sent, None);
    }

    #[test]
    fn only_a_receive_that_blocks_waits_for_its_message() {
        assert_eq!(kind_of("recv"), Some(CallKind::Receive));
        assert_eq!(kind_of("imrecv"), Some(CallKind::Message));
        assert_eq!(kind_of("sendrecv"), Some(CallKind::Exchange));
    }
}
