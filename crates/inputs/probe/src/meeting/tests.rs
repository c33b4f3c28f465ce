//! Ranks as threads.

use super::folder::{self, Folder};
use super::*;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use tempfile::TempDir;

/// No test waits this long unless it fails.
const LONG: Duration = Duration::from_secs(120);
const SHORT: Duration = Duration::from_millis(300);

fn terms(shared: &TempDir, ranks: u32, timeout: Duration) -> Terms {
    Terms {
        folder: shared.path().into(),
        ranks,
        job: None,
        timeout,
        interrupted: Arc::default(),
    }
}

/// A member that doubles each number until the meeting ends, and counts its orders.
fn doubler(terms: Terms, rank: u32) -> JoinHandle<Result<usize, MeetingError>> {
    thread::spawn(move || {
        let mut member = Member::join(&terms, rank, &rank)?;
        let mut orders = 0;

        while let Some(number) = member.next_order::<u32>()? {
            member.answer(&(number * 2))?;
            orders += 1;
        }
        Ok(orders)
    })
}

fn ask(leader: &mut Leader, ranks: impl Iterator<Item = u32>, base: u32) -> BTreeMap<u32, u32> {
    let orders: BTreeMap<u32, u32> = ranks.map(|rank| (rank, base + rank)).collect();
    leader.ask(&orders, Duration::ZERO).unwrap()
}

/// Leaves what a run leaves that is killed in its first step.
fn leave_killed_run(shared: &TempDir, ranks: u32) {
    let folder = Folder::within(shared.path());
    std::fs::create_dir(&folder.path).unwrap();

    let pulse = Pulse {
        run: "old".into(),
        job: None,
        ranks,
        beat: 7,
        step: 1,
        is_called_off: true,
    };
    folder.write(folder::PULSE, &pulse).unwrap();

    for rank in 0..ranks {
        let letter = |step| Letter { step, body: 99 };
        let order = folder::order("old", rank);
        let answer = folder::answer("old", rank);
        folder.write(&order, &letter(1)).unwrap();
        folder.write(&answer, &letter(0)).unwrap();
    }
}

#[test]
fn many_ranks_each_get_their_own_orders_and_leave_no_file() {
    let shared = TempDir::new().unwrap();
    let terms = terms(&shared, 256, LONG);
    let members: Vec<_> = (0..256).map(|rank| doubler(terms.clone(), rank)).collect();

    let mut leader = Leader::open(&terms).unwrap();
    assert_eq!(leader.arrivals::<u32>().len(), 256);

    let all = ask(&mut leader, 0..256, 1000);
    assert!((0..256).all(|rank| all[&rank] == 2 * (1000 + rank)));
    assert_eq!(ask(&mut leader, 0..2, 5), [(0, 10), (1, 12)].into());
    drop(leader);

    for (rank, member) in members.into_iter().enumerate() {
        let expected = if rank < 2 { 2 } else { 1 };
        assert_eq!(member.join().unwrap().unwrap(), expected);
    }
    assert_eq!(shared.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_killed_runs_files_bring_no_rank_and_no_leader() {
    let shared = TempDir::new().unwrap();
    let terms = terms(&shared, 2, SHORT);
    leave_killed_run(&shared, 2);

    let alone = doubler(terms.clone(), 1).join().unwrap();
    assert!(matches!(alone, Err(MeetingError::NoLeader(_))));

    let leader = Leader::open(&terms).unwrap();
    assert!(leader.arrivals::<u32>().is_empty());
    assert!(!leader.is_called_off());
}

#[test]
fn a_rank_that_waits_among_a_killed_runs_files_joins_the_new_run() {
    let shared = TempDir::new().unwrap();
    let terms = terms(&shared, 1, LONG);
    leave_killed_run(&shared, 1);
    let member = doubler(terms.clone(), 0);
    thread::sleep(SHORT);

    let mut leader = Leader::open(&terms).unwrap();

    assert_eq!(leader.arrivals::<u32>(), [(0, 0)].into());
    assert_eq!(ask(&mut leader, 0..1, 4), [(0, 8)].into());
    drop(leader);
    assert_eq!(member.join().unwrap().unwrap(), 1);
}

#[test]
fn a_rank_that_comes_too_late_takes_no_order_and_ends_with_the_rest() {
    let shared = TempDir::new().unwrap();
    let mut leader = Leader::open(&terms(&shared, 1, SHORT)).unwrap();
    assert!(leader.arrivals::<u32>().is_empty());
    assert!(ask(&mut leader, 0..1, 0).is_empty());

    let mut late = Member::join(&terms(&shared, 1, LONG), 0, &0).unwrap();
    let waiting = thread::spawn(move || late.next_order::<u32>());
    assert!(ask(&mut leader, 0..1, 0).is_empty());
    drop(leader);

    assert_eq!(waiting.join().unwrap().unwrap(), None);
}

#[test]
fn a_leader_that_dies_is_an_error() {
    let shared = TempDir::new().unwrap();
    let leader = Leader::open(&terms(&shared, 1, LONG)).unwrap();
    let folder = Folder::within(shared.path());
    let mut member = Member::join(&terms(&shared, 1, Duration::from_secs(3)), 0, &0).unwrap();

    // A killed leader's last pulse stays.
    let pulse: Pulse = folder.read(folder::PULSE).unwrap();
    drop(leader);
    std::fs::create_dir(&folder.path).unwrap();
    folder.write(folder::PULSE, &pulse).unwrap();

    let outcome = member.next_order::<u32>();
    assert!(matches!(outcome, Err(MeetingError::LeaderLost)));
    assert!(member.should_stop());
}

#[test]
fn one_ranks_interruption_reaches_all() {
    let shared = TempDir::new().unwrap();
    let leader = Leader::open(&terms(&shared, 2, LONG)).unwrap();
    let own_terms = terms(&shared, 2, LONG);
    let mut interrupted = Member::join(&own_terms, 0, &0).unwrap();
    let mut other = Member::join(&terms(&shared, 2, LONG), 1, &1).unwrap();
    assert!(!other.should_stop());

    own_terms.interrupted.store(true, Ordering::Relaxed);

    assert!(interrupted.should_stop());
    while !other.should_stop() {
        thread::sleep(MIN_POLL);
    }
    assert!(leader.is_called_off());
}

#[test]
fn a_folder_takes_one_meeting_at_a_time() {
    let shared = TempDir::new().unwrap();
    let terms = terms(&shared, 1, SHORT);
    let _first = Leader::open(&terms).unwrap();
    let other_job = Terms {
        job: Some("7".into()),
        ..terms.clone()
    };

    assert!(matches!(Leader::open(&terms), Err(MeetingError::Taken(_))));
    assert!(Member::join(&other_job, 0, &0).is_err());
}

#[test]
fn a_thousand_ranks_look_no_more_often_in_all_than_a_hundred() {
    let shared = TempDir::new().unwrap();
    let poll = |ranks| terms(&shared, ranks, LONG).poll_interval();

    assert_eq!(poll(1000), poll(100) * 10);
}
