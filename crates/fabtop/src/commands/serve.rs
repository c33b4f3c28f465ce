//! `fabtop serve`: the engine left running, with metrics, an API and the page.

use crate::archive::Reopener;
use crate::input::prometheus::secret;
use crate::input::{Input, InputArgs, OpenOptions};
use crate::judging::CheckArgs;
use crate::output;
use crate::pacing::{self, Clock};
use crate::recording::known_links::known_links;
use crate::recording::{self, BoundArgs};
use anyhow::{Context, Result, bail};
use fabtop_engine::{Feed, Options, Outlook, Pace, RecentHistory};
use fabtop_model::{Frame, Layout};
use fabtop_prometheus::RemoteWriter;
use fabtop_server::{
    Archive, Explorer, Monitor, Origin, Recording, Server, Service, ServiceParts, Tls, Watch,
    Webhook, WebhookUrl,
};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The name of the feed that reads this node.
const LOCAL: &str = "local";

/// The flags of `serve`.
#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9683")]
    listen: String,
    /// The time between sweeps, and between diagnoses
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "1s")]
    interval: Duration,
    /// A file with the token that clients must give [default: $FABTOP_TOKEN, or none]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The most series that applications may add
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_app_series: usize,
    /// Also push the metrics to this URL, as in http://prometheus:9090/api/v1/write
    #[arg(long, value_name = "URL")]
    remote_write: Option<String>,
    /// The time between pushes
    #[arg(long, value_name = "TIME", value_parser = pacing::duration, default_value = "15s")]
    push_interval: Duration,
    /// How much may wait to be pushed before the oldest is dropped
    #[arg(long, value_name = "SIZE", value_parser = recording::size, default_value = "64M")]
    push_queue: u64,
    /// Post findings that open and clear to this URL; the variable keeps it from other users
    #[arg(
        long,
        value_name = "URL",
        env = "FABTOP_WEBHOOK",
        hide_env_values = true
    )]
    webhook: Option<String>,
    /// Also record in this folder
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    #[command(flatten)]
    bounds: BoundArgs,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// An input, with the name that the metrics give it.
struct Source {
    name: &'static str,
    input: Input,
}

/// Serves until a signal asks for the end.
pub fn run(args: Args) -> Result<()> {
    // What can be refused quickly comes before the discovery, which may take long.
    let server = bind(&args)?;
    let remote_writer = start_remote_writer(&args)?;
    let webhook_url = webhook_url(&args)?;
    let mut sources = open_sources(&args)?;
    let webhook = start_webhook(&args, webhook_url, &sources)?;
    let earlier_links = earlier_links(&args);
    let recording = open_recording(&args)?;

    let history = Arc::new(Mutex::new(empty_history(&sources)));
    let main_input = &mut sources[0].input;
    let outlook = if main_input.live {
        Outlook::Now
    } else {
        Outlook::WholeSpan
    };
    let mut engine = args.checks.engine(main_input, outlook)?;
    if let Some(links) = earlier_links {
        engine.set_baseline(links);
    }
    let explorer = explorer(&args, &sources, engine.options());
    let mut monitor = Monitor::new(engine, history.clone());

    let mut feeds = Vec::new();
    for source in sources {
        feeds.push(start_feed(source, args.interval, &mut monitor)?);
    }

    let service = Service::new(ServiceParts {
        feeds,
        history,
        explorer,
        remote_writer,
        webhook,
        max_app_series: args.max_app_series,
        warn,
    });

    // The first answer must not show an empty list of findings for a fabric that is not yet judged.
    if outlook == Outlook::Now {
        monitor.set_topology(&service.topology());
    }
    monitor.publish();

    pacing::catch_signals()?;
    let watch = Watch::start(service.clone(), monitor, recording, args.interval)?;
    let greeting = greeting(&server)?;
    server.start(service.clone())?;
    warn(&greeting);

    keep_watching(&args, &service, watch)
}

fn warn(line: &str) {
    output::warn(line);
}

fn bind(args: &Args) -> Result<Server> {
    let token = secret(args.token_file.as_deref(), "FABTOP_TOKEN")?;
    let tls = match (&args.tls_cert, &args.tls_key) {
        (Some(chain), Some(key)) => Some(Tls::load(chain, key)?),
        _ => None,
    };

    let address = &args.listen;
    let listener = TcpListener::bind(address).with_context(|| {
        format!("cannot listen on {address}; choose another with --listen, as in 127.0.0.1:9684")
    })?;

    Ok(Server {
        listener,
        token,
        tls,
    })
}

fn greeting(server: &Server) -> Result<String> {
    let address = server.listener.local_addr()?;
    let scheme = match server.tls {
        Some(_) => "https",
        None => "http",
    };

    let mut greeting = format!("serving {scheme}://{address}/");
    if server.token.is_none() && !address.ip().is_loopback() {
        greeting.push_str(" to anyone who can reach it; --token-file restricts that");
    }

    Ok(greeting)
}

fn start_remote_writer(args: &Args) -> Result<Option<RemoteWriter>> {
    let Some(url) = &args.remote_write else {
        return Ok(None);
    };

    let endpoint = args.input.access.endpoint(url)?;
    let host = args.input.selection().host;
    let writer = RemoteWriter::start(endpoint, host, args.push_queue as usize)?;

    Ok(Some(writer))
}

fn webhook_url(args: &Args) -> Result<Option<WebhookUrl>> {
    let text = args.webhook.as_deref().filter(|text| !text.is_empty());

    Ok(text.map(WebhookUrl::parse).transpose()?)
}

fn start_webhook(
    args: &Args,
    url: Option<WebhookUrl>,
    sources: &[Source],
) -> Result<Option<Webhook>> {
    let Some(url) = url else {
        return Ok(None);
    };
    if !sources.iter().any(|source| source.input.live) {
        bail!("a webhook tells of changes, and stored input has none; add --fabric or --local");
    }

    let origin = Origin {
        instance: args.input.selection().host,
        input: empty_history(sources).title,
        simulated: sources.iter().any(|source| source.input.simulated),
    };

    Ok(Some(Webhook::start(url, origin)?))
}

/// The fabric's links as earlier runs on the same recording knew them.
fn earlier_links(args: &Args) -> Option<Frame> {
    let folder = args.record.as_deref()?;
    if !args.input.fabric || !fabtop_store::is_recording(folder) {
        return None;
    }

    match known_links(folder, &args.input.selection().host) {
        Ok(links) => Some(Frame::empty(Layout::new(Arc::new(links), []), 0)),
        Err(problem) => {
            warn(&format!("{problem}; links lost before now are not known"));
            None
        }
    }
}

fn open_recording(args: &Args) -> Result<Option<Recording>> {
    let Some(folder) = &args.record else {
        return Ok(None);
    };

    let host = args.input.selection().host;
    let recorder = recording::create(folder, host, args.interval, &args.bounds)?;

    Ok(Some(Recording::new(recorder, folder.clone())))
}

/// This node is opened apart from the rest, since it alone is read afresh for each scrape.
fn open_sources(args: &Args) -> Result<Vec<Source>> {
    let flags = &args.input;
    let reads_this_node = flags.local || flags.node_args.root.is_some() || flags.names_nothing();

    let mut options = OpenOptions::following();
    options.survey.needs = args.checks.needs().union(options.survey.needs);
    options.survey.needs.counters = true;
    options.endless = true;
    options.patient = true;
    options.defer_live_problems = true;

    let open = |name, flags: InputArgs| -> Result<Source> {
        let input = flags.open(options)?;
        Ok(Source { name, input })
    };

    let mut sources = Vec::new();
    if flags.fabric {
        sources.push(open("fabric", without_this_node(flags))?);
    } else if flags.sim.is_some() {
        sources.push(open("sim", without_this_node(flags))?);
    } else if !reads_this_node {
        sources.push(open("stored", flags.clone())?);
    }

    if reads_this_node {
        sources.push(open(LOCAL, only_this_node(flags))?);
    }

    Ok(sources)
}

fn without_this_node(flags: &InputArgs) -> InputArgs {
    let mut flags = flags.clone();
    flags.local = false;
    flags.node_args.root = None;

    flags
}

fn only_this_node(flags: &InputArgs) -> InputArgs {
    let mut flags = flags.clone();

    // With --fabric, -C and -P choose the way into the fabric, and not which devices are read.
    if flags.fabric {
        flags.subnet.ca.clear();
        flags.subnet.port.clear();
    }
    flags.fabric = false;
    flags.sim = None;

    flags
}

fn empty_history(sources: &[Source]) -> RecentHistory {
    let titles: Vec<String> = sources.iter().map(|source| source.input.title()).collect();

    RecentHistory {
        title: titles.join(" and "),
        whole_past: !sources[0].input.live,
        looks_back: true,
        ..RecentHistory::default()
    }
}

/// The past is read from stored input, or else from the recording, if either can be read again.
fn explorer(args: &Args, sources: &[Source], options: &Options) -> Explorer {
    let title = empty_history(sources).title;

    let reopener = if sources[0].input.live {
        let folder = args.record.as_deref();
        folder.map(|folder| Reopener::of_recording(folder, &args.input, options.clone(), title))
    } else {
        Reopener::of_stored(&args.input, options.clone(), title)
    };

    let archive = reopener.map(|reopener| Box::new(reopener) as Box<dyn Archive>);
    Explorer::new(archive, args.checks.only.clone(), args.interval)
}

/// Stored input is judged here, whole, and its last reading is what the metrics show.
fn start_feed(source: Source, interval: Duration, monitor: &mut Monitor) -> Result<Feed> {
    let Source { name, mut input } = source;

    if !input.live {
        let mut problems = Vec::new();
        let last_reading = monitor.replay(input.source(), &mut problems);
        input.problems.extend(problems);

        return Ok(Feed::stored(name, last_reading, input.problems.list));
    }

    let pace = Pace {
        interval,
        on_demand: name == LOCAL,
    };
    let problems = input.problems.list.clone();

    Ok(Feed::live(name, input.into_source(), pace, problems, warn)?)
}

fn keep_watching(args: &Args, service: &Service, mut watch: Watch) -> Result<()> {
    let mut clock = Clock::new(args.interval, None);

    std::thread::scope(|scope| {
        let pusher = scope.spawn(|| keep_pushing(args, service));

        let mut outcome = Ok(());
        while outcome.is_ok() && clock.tick() {
            outcome = watch.step();
        }

        pacing::stop(pusher.thread());
        outcome
    })?;

    service.stop_feeds();
    Ok(watch.finish(clock.missed)?)
}

fn keep_pushing(args: &Args, service: &Service) {
    if args.remote_write.is_none() {
        return;
    }

    let mut clock = Clock::new(args.push_interval, None).aligned();
    while clock.tick() {
        service.push_metrics();
    }

    service.finish_pushing();
}
