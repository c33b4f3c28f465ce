//! What stalled readers of `/metrics` add to a server's memory.
//!
//! The server runs in this process, since no simulator gives so large a frame each second.

use fabtop_engine::{Feed, Pace, RecentHistory};
use fabtop_model::{
    Collector, CounterSet, Frame, Layout, Problem, Subject, Topology, catalogue, time,
};
use fabtop_server::{Server, Service, ServiceParts};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A fat-tree of 11,664 hosts.
const TOPOLOGY: &str = "fat-tree3:36,36";
const INTERVAL: Duration = Duration::from_secs(1);

/// The first counters of a port count traffic, and have long values. The others stay at zero.
const TRAFFIC_COUNTERS: usize = 5;

/// A fabric whose ports have all the counters that hardware offers.
struct LargeFabric {
    layout: Arc<Layout>,
    traffic: u64,
}

impl LargeFabric {
    fn new() -> LargeFabric {
        let topology = Arc::new(fabtop_sim::build::topology(TOPOLOGY).unwrap());
        let fields = fabtop_infiniband::performance::FIELDS;
        let counters = fields.map(|field| catalogue::counter(field.name).wide());
        let set = CounterSet::new(counters.into());

        let ports = topology.links().flat_map(|(a, b)| [a, b]);
        let owners = ports.map(|port| (Subject::Port(port), set.clone()));

        LargeFabric {
            layout: Layout::new(topology.clone(), owners),
            traffic: 123_456_789_012_345,
        }
    }
}

impl Collector for LargeFabric {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, _: &mut Vec<Problem>) -> bool {
        self.traffic += 1;
        frame.reset(&self.layout, time::now());
        frame.present.fill(true);

        for owner in &self.layout.owners {
            frame.values[owner.slots()][..TRAFFIC_COUNTERS].fill(self.traffic);
        }

        true
    }
}

fn start_server() -> SocketAddr {
    let pace = Pace {
        interval: INTERVAL,
        on_demand: false,
    };
    let warn = |line: &str| eprintln!("{line}");
    let feed = Feed::live("fabric", Box::new(LargeFabric::new()), pace, vec![], warn).unwrap();
    feed.wait_for_reading(0, Duration::from_secs(60));

    let service = Service::new(ServiceParts {
        explorer: fabtop_server::Explorer::default(),
        feeds: vec![feed],
        history: Arc::new(Mutex::new(RecentHistory::default())),
        remote_writer: None,
        webhook: None,
        max_app_series: 0,
        warn,
    });

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = Server {
        listener,
        token: None,
        tls: None,
    };
    server.start(service).unwrap();

    address
}

/// Asks for the metrics, and reads only the first byte of the answer.
fn begin_scrape(address: SocketAddr, encoding: &str) -> TcpStream {
    let request = format!("GET /metrics HTTP/1.0\r\nAccept-Encoding: {encoding}\r\n\r\n");

    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_exact(&mut [0]).unwrap();
    stream
}

fn time_whole_scrape(address: SocketAddr, encoding: &str) {
    let began = Instant::now();
    let stream = begin_scrape(address, encoding);
    let mut reader = io::BufReader::with_capacity(256 << 10, stream);
    let bytes = io::copy(&mut reader, &mut io::sink()).unwrap();

    let seconds = began.elapsed().as_secs_f64();
    println!("A whole scrape as {encoding}: {bytes} bytes in {seconds:.3} s");
}

fn resident_megabytes() -> f64 {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: usize = statm.split(' ').nth(1).unwrap().parse().unwrap();

    (pages * rustix::param::page_size()) as f64 / 1e6
}

/// Times whole scrapes, and then lets one reader after another stall, each on a frame of its own.
pub fn stalled_readers() {
    let address = start_server();

    // The first scrape also makes the plan.
    for encoding in ["identity", "identity", "gzip"] {
        time_whole_scrape(address, encoding);
    }

    std::thread::sleep(2 * INTERVAL);
    let before = resident_megabytes();
    let mut stalled = Vec::new();

    for count in [10, 30] {
        while stalled.len() < count {
            stalled.push(begin_scrape(address, "identity"));
            std::thread::sleep(INTERVAL.mul_f64(1.1));
        }

        let added = resident_megabytes() - before;
        println!("{count} stalled readers add {added:.0} MB to {before:.0} MB");
    }
}
