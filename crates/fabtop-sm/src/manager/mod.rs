//! The manager itself: one thread that sweeps, elects and programs, and listens in between.

mod commands;
mod once;
mod programming;
mod roles;
mod running;
mod sweeping;
mod traps;

use crate::administrator::Service;
use crate::args::Args;
use crate::config::Config;
use crate::election::Rival;
use crate::port::{self, ManagerFlag, SharedMailbox, Smi};
use crate::state::State;
use crate::status::SharedStatus;
use anyhow::Result;
use fabtop_infiniband::client::{Client, Settings};
use fabtop_infiniband::umad::LocalPort;
use fabtop_model::Guid;
use fabtop_routing::engine::Engine;
use fabtop_subnet::Subnet;
use roles::Post;
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// A subnet manager on one local port.
pub struct Manager {
    args: Args,
    config: Config,
    state: State,
    port: LocalPort,
    /// It is dropped before the port is closed, so that nobody asks a manager that has gone.
    flag: Option<ManagerFlag>,
    administrator: Option<Service>,
    client: Client,
    /// How often the client sends a request before it gives up.
    attempts: u32,
    mailbox: SharedMailbox,
    status: SharedStatus,
    subnet: Subnet,
    rivals: Vec<Rival>,
    post: Post,
    /// The engine of the last plan, which the state folder may not have yet.
    engine: Option<Engine>,
    /// Whether the tables must be planned again before any is sent.
    needs_plan: bool,
    /// Whether a command or a pass has left work for another.
    needs_sweep: bool,
    /// Whether the next plan keeps none of the present routes.
    discards_routes: bool,
    /// Whether hosts have yet to be told to register with this administrator.
    is_new_master: bool,
}

impl Manager {
    /// Opens the state folder and the local port. Nothing is sent yet.
    pub fn open(args: Args, config: Config) -> Result<Manager> {
        let port = port::choose(&args, config.options.guid.map(Guid))?;

        let mut state = State::open(&args.state, args.dry_run)?;
        if let Some(path) = &args.guid2lid {
            state.import_lids(path)?;
        }

        let mailbox = SharedMailbox::default();
        let smi = Smi::open(&port, mailbox.clone(), !args.dry_run)?;
        let client = Client::new(Box::new(smi), client_settings(&config)?);

        let status = SharedStatus::default();
        status.lock().port = port.to_string();

        let mut manager = Manager {
            discards_routes: args.reroute,
            engine: state.engine,
            args,
            config,
            state,
            port,
            flag: None,
            administrator: None,
            client,
            attempts: Settings::default().attempts,
            mailbox,
            status,
            subnet: Subnet::default(),
            rivals: Vec::new(),
            post: Post::Discovering,
            needs_plan: true,
            needs_sweep: false,
            is_new_master: true,
        };

        manager.subnet.torus.clone_from(&manager.state.torus);
        manager.show_identity();
        Ok(manager)
    }

    /// What it tells of itself, for other threads to show.
    pub fn status(&self) -> SharedStatus {
        self.status.clone()
    }
}

fn client_settings(config: &Config) -> Result<Settings> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stop.clone())?;
    }

    let usual = Settings::default();
    let timeout = config.options.transaction_timeout;

    Ok(Settings {
        in_flight: config.smps,
        smps: Some(config.smps),
        timeout: timeout.map_or(usual.timeout, |ms| Duration::from_millis(ms.into())),
        stop: Some(stop),
        ..usual
    })
}
