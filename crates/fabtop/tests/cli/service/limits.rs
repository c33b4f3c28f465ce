//! A server keeps to its token, its certificate and its limits.

use super::agent::Agent;
use crate::support::{BINARY, Folder, get};
use std::io::{Read, Write};
use std::net::TcpStream;

const MAKE_CERTIFICATE: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
    -addext basicConstraints=CA:FALSE";

fn healthy_agent(folder: &Folder) -> Agent {
    Agent::start(&mut folder.command(BINARY), "--sim healthy")
}

#[test]
fn the_server_and_the_client_keep_to_tokens_and_certificates() {
    let folder = Folder::new();
    folder.write("token", "sesame\n").tool(MAKE_CERTIFICATE);
    let flags = "--sim healthy --token-file token --tls-cert cert --tls-key key";
    let agent = Agent::start(&mut folder.command(BINARY), flags);

    let status = |flags: &str| {
        get(&format!(
            "-o /dev/null -w %{{http_code}} --cacert {} {flags} {}metrics",
            folder.path("cert").display(),
            agent.url
        ))
    };
    assert_eq!(status(""), "401");
    assert_eq!(status("--oauth2-bearer sesamf"), "401");
    assert_eq!(status("--oauth2-bearer sesame"), "200");
    assert_eq!(status("-u any:sesame"), "200");
    assert_eq!(status("-u any:sesame -X POST"), "405");

    // Once fabtop trusts the certificate and sends the token, it learns that this is no Prometheus.
    let diagnose = format!("diagnose --prometheus {}", agent.url);
    let credentials = "--prometheus-ca-file cert --prometheus-token-file token";
    folder.fabtop(&diagnose).refuses("cannot be reached");
    folder
        .fabtop(&format!("{diagnose} {credentials}"))
        .refuses("status 404");
}

#[test]
fn a_head_that_is_too_long_or_too_slow_ends_only_its_own_connection() {
    let folder = Folder::new();
    let agent = healthy_agent(&folder);
    let too_long = format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(16_400));
    let unfinished = "GET / HT";

    for (request, answer) in [(&*too_long, "HTTP/1.1 431"), (unfinished, "")] {
        let mut stream = TcpStream::connect(agent.address()).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        assert_eq!(agent.get("healthz"), "ok\n");

        // A server that closes with bytes unread resets the connection, and its answer is lost.
        let mut reply = Vec::new();
        let was_reset = stream.read_to_end(&mut reply).is_err();
        assert!(reply.starts_with(answer.as_bytes()) || was_reset);
    }
}

#[test]
fn idle_connections_do_not_hold_up_health() {
    let folder = Folder::new();
    let agent = healthy_agent(&folder);
    let connect = |_| TcpStream::connect(agent.address()).unwrap();
    let mut idle: Vec<TcpStream> = (0..128).map(connect).collect();

    assert_eq!(agent.get("healthz"), "ok\n");

    // The first is still open, so the answer did not wait for any to time out.
    let mut reply = String::new();
    idle[0].write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    idle[0].read_to_string(&mut reply).unwrap();
    assert!(reply.ends_with("ok\n"));
}
