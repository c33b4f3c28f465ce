//! `serve --webhook`, with a receiver on loopback.

use super::Agent;
use crate::support::{BINARY, Folder, fabtop, list, text};
use fabtop_lab::{Lab, eventually, net};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

/// The part of the URL that must be shown nowhere.
const SECRET: &str = "sesame";

/// A server that keeps the body of each post.
struct Receiver {
    url: String,
    bodies: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    /// It answers with these statuses in turn, and from then on with 200.
    fn start(statuses: &'static [u16]) -> Receiver {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = url_of(&listener);
        let bodies = Arc::new(Mutex::new(Vec::new()));

        let kept = bodies.clone();
        std::thread::spawn(move || {
            for (index, stream) in listener.incoming().enumerate() {
                let mut stream = stream.unwrap();
                let body = read_post(&stream);
                kept.lock().unwrap().push(body);

                let status = statuses.get(index).unwrap_or(&200);
                let head = "Content-Length: 0\r\nConnection: close";
                write!(stream, "HTTP/1.1 {status} Said\r\n{head}\r\n\r\n").unwrap();
            }
        });

        Receiver { url, bodies }
    }

    fn bodies(&self) -> Vec<Value> {
        self.bodies.lock().unwrap().clone()
    }

    /// Waits for an event of this kind and check, and returns the body that has it.
    fn wait_for(&self, kind: &str, check: &str) -> Value {
        let fits = |event: &Value| event["kind"] == kind && event["check"] == check;
        let find = || {
            let mut bodies = self.bodies().into_iter();
            bodies.find(|body| list(&body["events"]).iter().any(fits))
        };

        eventually(kind, || find().is_some());
        find().unwrap()
    }
}

fn url_of(listener: &TcpListener) -> String {
    let address = listener.local_addr().unwrap();
    format!("http://{address}/hooks/{SECRET}?key={SECRET}")
}

fn read_post(stream: &TcpStream) -> Value {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();

    let request = format!("POST /hooks/{SECRET}?key={SECRET} HTTP/1.1");
    assert_eq!(head[0], request);
    assert!(head.contains(&"content-type: application/json".into()));

    let mut lines = head.iter();
    let length = lines.find_map(|line| line.strip_prefix("content-length: "));
    serde_json::from_reader(reader.take(length.unwrap().parse().unwrap())).unwrap()
}

fn serve_an_incast(url: &str) -> Agent {
    let mut command = Command::new(BINARY);
    command.env("FABTOP_WEBHOOK", url);

    Agent::start(&mut command, "-vv --sim incast --interval 100ms")
}

#[test]
fn a_finding_is_posted_when_it_opens_and_when_it_clears() {
    let receiver = Receiver::start(&[]);
    let mut lab = Lab::up(&net::fat_tree(4, 2), "minhop", &[]);
    let flags = format!("--fabric --interval 100ms --webhook {}", receiver.url);
    let agent = Agent::start(&mut lab.command(BINARY), &flags);

    lab.console("Error \"host7\"[1] 100");
    let opened = receiver.wait_for("finding-opened", "unresponsive-node");
    lab.console("Error \"host7\"[1] 0");
    let cleared = receiver.wait_for("finding-cleared", "unresponsive-node");

    assert!(text(&opened["text"]).contains("\nWARNING unresponsive-node "));
    assert!(text(&cleared["text"]).contains("\nCLEARED unresponsive-node "));
    assert_eq!(opened["simulated"], false);
    agent.stop();
}

#[test]
fn a_busy_receiver_gets_the_same_post_again() {
    let receiver = Receiver::start(&[503]);
    let agent = serve_an_incast(&receiver.url);

    eventually("a delivery", || {
        agent.metric(&["webhook_sent_events_total"]) > Some(0.0)
    });

    let bodies = receiver.bodies();
    assert_eq!(bodies[0], bodies[1]);
    assert!(text(&bodies[0]["text"]).contains("SIMULATED"));
    assert_eq!(agent.problems(), [""; 0]);
    agent.stop();
}

#[test]
fn a_refusal_is_told_and_counted_without_the_url() {
    let receiver = Receiver::start(&[403; 100]);
    let agent = serve_an_incast(&receiver.url);

    eventually("the warning", || {
        let dropped = agent.metric(&["webhook_dropped_events_total", "failed"]);
        agent.times_said("webhook: posting fails (status 403)") == 1 && dropped > Some(0.0)
    });

    assert_eq!(agent.problems(), ["webhook"]);
    assert_eq!(agent.times_said(SECRET), 0);
    assert!(!agent.get("metrics").contains(SECRET));
    assert!(!agent.get("api/v1/findings").contains(SECRET));
    agent.stop();
}

#[test]
fn a_receiver_that_hangs_holds_up_neither_the_watch_nor_its_end() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let agent = serve_an_incast(&url_of(&listener));
    let _unanswered = listener.accept().unwrap();

    let judged = agent.times_said("judged a reading");
    eventually("more readings", || {
        agent.times_said("judged a reading") > judged + 3
    });

    assert_eq!(agent.times_said("posted to the webhook"), 0);
    agent.stop();
}

#[test]
fn a_webhook_that_cannot_work_is_refused_without_being_repeated() {
    let serve = "serve --listen 127.0.0.1:0";

    let bad_url = fabtop(&format!("{serve} --sim healthy --webhook hooks/{SECRET}"));

    bad_url.refuses("must be like https://");
    assert!(!bad_url.err.contains(SECRET));
}

#[test]
fn errors_that_rise_are_posted_though_old_totals_have_opened_their_finding() {
    const ERRORS: &str = "counters/symbol_error";

    let receiver = Receiver::start(&[]);
    let folder = Folder::new();
    folder.port("mlx5_0", 1, &[(ERRORS, "0")]);
    folder.port("mlx5_1", 1, &[(ERRORS, "0")]);
    folder.port("mlx5_2", 1, &[(ERRORS, "20000")]);
    let flags = format!("--root . --interval 200ms --webhook {}", receiver.url);
    let _agent = Agent::start(&mut folder.command(BINARY), &flags);
    receiver.wait_for("finding-opened", "link-errors");

    folder.port("mlx5_2", 1, &[(ERRORS, "25000")]);

    let tells_of_rise = |body: &Value| text(&body["text"]).contains("+5000");
    eventually("the rise", || receiver.bodies().iter().any(tells_of_rise));
}
