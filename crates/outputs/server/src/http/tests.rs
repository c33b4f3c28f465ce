//! Each test starts a server of its own on loopback.

use super::Server;
use super::connections::MAX_CONNECTIONS;
use crate::fixtures::{history, leaf_with_hosts, reading};
use crate::sync::lock;
use crate::{Service, ServiceParts};
use fabtop_engine::Feed;
use fabtop_model::{NodeKind, PortKey, Problem, Topology};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// It is less than the time after which the server closes an idle connection.
const PATIENCE: Duration = Duration::from_secs(8);

const END_OF_HEAD: &str = "\r\n\r\n";

struct TestServer {
    address: SocketAddr,
    service: Arc<Service>,
}

struct Reply {
    head: String,
    body: Vec<u8>,
}

impl Reply {
    fn status(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    fn text(&self) -> String {
        String::from_utf8(self.body.clone()).unwrap()
    }
}

impl TestServer {
    fn start(topology: Topology, token: Option<&str>) -> TestServer {
        let problems = vec![Problem::new("dump.txt:3", "not a port")];
        let service = Service::new(ServiceParts {
            feeds: vec![Feed::stored("stored", reading(topology.clone()), problems)],
            history: Arc::new(Mutex::new(history(topology))),
            explorer: crate::Explorer::default(),
            remote_writer: None,
            webhook: None,
            max_app_series: 0,
            warn: |_| {},
        });

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let server = Server {
            listener,
            token: token.map(String::from),
            tls: None,
        };
        server.start(service.clone()).unwrap();

        TestServer { address, service }
    }

    fn small() -> TestServer {
        TestServer::start(leaf_with_hosts(1), None)
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Each of `headers` ends with a line break.
    fn request(&self, method: &str, path: &str, headers: &str) -> Reply {
        let request = format!("{method} {path} HTTP/1.0\r\n{headers}\r\n");
        let mut stream = self.connect();
        stream.write_all(request.as_bytes()).unwrap();

        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();

        let text = String::from_utf8_lossy(&response);
        let (head, _) = text.split_once(END_OF_HEAD).unwrap();
        let body = &response[head.len() + END_OF_HEAD.len()..];

        Reply {
            head: head.into(),
            body: body.into(),
        }
    }

    fn get(&self, path: &str) -> Reply {
        self.request("GET", path, "")
    }
}

#[test]
fn a_scrape_of_many_chunks_arrives_whole() {
    let server = TestServer::start(leaf_with_hosts(250), None);

    let metrics = server.get("/metrics").text();

    assert!(metrics.len() > 200_000);
    assert_eq!(metrics.matches("\nfabtop_port_errors_total{").count(), 500);
    assert!(metrics.contains("fabtop_source_problems_total{source=\"stored\"} 1\n"));
}

#[test]
fn a_client_that_asks_for_gzip_gets_the_whole_scrape_in_far_fewer_bytes() {
    let server = TestServer::start(leaf_with_hosts(250), None);

    let reply = server.request("GET", "/metrics", "Accept-Encoding: gzip\r\n");

    let metrics = std::io::read_to_string(GzDecoder::new(&reply.body[..])).unwrap();
    assert!(reply.head.contains("content-encoding: gzip"));
    assert!(reply.body.len() < metrics.len() / 4);
    assert_eq!(metrics.matches("\nfabtop_port_errors_total{").count(), 500);
}

#[test]
fn the_findings_come_with_the_problems() {
    let document = TestServer::small().get("/api/v1/findings").json();

    assert_eq!(document["findings"], json!([]));
    assert_eq!(document["problems"][0]["subject"], "dump.txt:3");
}

#[test]
fn a_port_is_found_by_its_id_whether_or_not_that_is_percent_encoded() {
    let mut topology = Topology::default();
    let node = topology.node(String::from("gpu 1/mlx5_0"), NodeKind::Adapter);
    topology.port(node, 1);
    topology.keyed_port(node, &PortKey::parse("et-0/0/1:2"));
    let server = TestServer::start(topology, None);

    for id in [
        "gpu%201/mlx5_0:1",
        "gpu%201%2Fmlx5_0%3A1",
        "gpu%201/mlx5_0:et-0/0/1:2",
    ] {
        let reply = server.get(&format!("/api/v1/history/{id}"));
        assert_eq!(reply.json()["errors"], json!([3]), "{id}");
    }
    assert_eq!(server.get("/api/v1/history/gpu:9").status(), "404");
}

#[test]
fn the_description_covers_each_route_and_its_document() {
    let server = TestServer::small();
    let description = server.get("/api/v1/openapi.json").json();

    let routes = description["paths"].as_object().unwrap();
    assert_eq!(routes.len(), 24);
    for route in routes.keys().filter(|route| !route.contains('{')) {
        assert_ne!(server.get(route).status(), "404", "{route}");
    }

    let history = &description["components"]["schemas"]["PortHistory"];
    assert_eq!(history["required"], json!(["use", "stall", "errors"]));
}

#[test]
fn without_the_token_not_even_the_routes_are_told() {
    let server = TestServer::start(leaf_with_hosts(1), Some("sesame"));

    let refusal = server.get("/nowhere");
    let welcome = server.request("GET", "/healthz", "Authorization: Bearer sesame\r\n");

    assert_eq!(refusal.status(), "401");
    assert!(refusal.head.contains("www-authenticate: Basic"));
    assert_eq!(welcome.text(), "ok\n");
}

#[test]
fn the_server_only_reads() {
    let server = TestServer::small();

    assert_eq!(server.request("POST", "/metrics", "").status(), "405");
    assert_eq!(server.request("HEAD", "/metrics", "").status(), "200");
}

#[test]
fn the_page_may_load_nothing_from_elsewhere() {
    let page = TestServer::small().get("/");

    assert!(page.head.contains("security-policy: default-src 'none';"));
    assert!(page.text().contains("<script src=\"page.js\">"));
}

#[test]
fn idle_connections_past_the_limit_give_way_to_a_new_client() {
    let server = TestServer::small();
    let mut idle: Vec<TcpStream> = (0..MAX_CONNECTIONS).map(|_| server.connect()).collect();

    assert_eq!(server.get("/healthz").text(), "ok\n");

    let bytes_before_the_end = idle[0].read(&mut [0]).unwrap();
    assert_eq!(bytes_before_the_end, 0);
}

#[test]
fn health_is_answered_while_every_worker_waits() {
    let server = TestServer::small();
    let _busy = lock(&server.service.history);

    let mut waiting = [server.connect(), server.connect(), server.connect()];
    for stream in &mut waiting {
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    }

    assert_eq!(server.get("/healthz").text(), "ok\n");
}
