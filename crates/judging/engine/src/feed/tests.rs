use super::{Feed, Pace};
use fabtop_model::{
    Collector, Counter, CounterSet, Frame, Layout, Problem, Process, Subject, Topology,
};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

const LONG: Duration = Duration::from_secs(60);

/// A collector whose every reading waits until the test sends its problems.
struct Scripted(Receiver<Vec<Problem>>);

impl Collector for Scripted {
    fn topology(&self) -> Arc<Topology> {
        Arc::default()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        let Ok(found) = self.0.recv() else {
            return false;
        };

        problems.extend(found);
        frame.time = 7;
        true
    }
}

fn scripted(file_problems: Vec<Problem>) -> (Feed, Sender<Vec<Problem>>) {
    let (script, receiver) = channel();
    let collector = Box::new(Scripted(receiver));
    let pace = Pace {
        interval: Duration::from_millis(1),
        on_demand: true,
    };

    let feed = Feed::live("test", collector, pace, file_problems, |_| {});
    (feed.unwrap(), script)
}

fn read_with(feed: &Feed, script: &Sender<Vec<Problem>>, problems: Vec<Problem>) {
    let before = feed.wait_for_reading(0, Duration::ZERO);
    script.send(problems).unwrap();

    assert_eq!(feed.wait_for_reading(before, LONG), before + 1);
    assert_eq!(feed.latest().time, 7);
}

fn problem(subject: &str) -> Problem {
    Problem::new(subject, "cannot be read")
}

#[test]
fn a_stop_waits_for_the_collector_to_be_dropped_but_not_for_ever() {
    let (feed, script) = scripted(Vec::new());

    feed.stop(Duration::from_millis(1));
    script.send(Vec::new()).unwrap();
    feed.stop(LONG);

    assert!(script.send(Vec::new()).is_err());
}

#[test]
fn a_problem_goes_when_its_cause_does_and_counts_once() {
    let (feed, script) = scripted(Vec::new());

    read_with(&feed, &script, vec![problem("mlx5_0")]);
    read_with(&feed, &script, vec![problem("mlx5_0")]);
    assert_eq!(feed.problems(), [problem("mlx5_0")]);

    read_with(&feed, &script, Vec::new());
    assert_eq!(feed.problems(), []);
    assert_eq!(feed.status().problems_total, 1);
}

#[test]
fn a_problem_from_opening_a_file_stays() {
    let (feed, script) = scripted(vec![problem("names.txt")]);

    read_with(&feed, &script, vec![problem("mlx5_0")]);
    read_with(&feed, &script, Vec::new());

    assert_eq!(feed.problems(), [problem("names.txt")]);
    assert_eq!(feed.status().problems_total, 2);
}

#[test]
fn a_stuck_collector_leaves_its_last_reading_to_be_served() {
    let (feed, script) = scripted(Vec::new());
    read_with(&feed, &script, Vec::new());
    let last = feed.latest();

    feed.refresh(Duration::from_millis(20));

    assert!(Arc::ptr_eq(&feed.latest(), &last));
    assert!(feed.status().age >= Duration::from_millis(20));
}

#[test]
fn a_feed_whose_values_are_all_missing_is_down() {
    let subject = Subject::Process(Box::<Process>::default());
    let set = CounterSet::new(vec![Counter::plain("steps")]);
    let frame = Frame::empty(Layout::new(Arc::default(), [(subject, set)]), 0);

    let status = Feed::stored("test", frame, Vec::new()).status();

    assert!(!status.is_up);
    assert_eq!(status.unread_values, 1);
}
