//! All of this node's devices and processes as one source.

use crate::apps::Apps;
use crate::bluefield::Meters;
use crate::files::{self, Watch};
use crate::rdma::Rdma;
use crate::tofu::Router;
use fabtop_model::text::matches;
use fabtop_model::{Collector, Frame, Layout, Problem, Topology, time, tofu};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

const LOOK_FOR_CHANGES: Duration = Duration::from_millis(500);

/// What to read. It applies before anything is opened.
#[derive(Clone, Default)]
pub struct Selection {
    /// Stands for `/`.
    pub root: Option<PathBuf>,
    pub host: String,
    pub devices: Vec<String>,
    pub excluded: Vec<String>,
    pub port: Option<u8>,
    pub counters: Vec<String>,
    /// If there are any, only these processes are read, and no device.
    pub pids: Vec<u32>,
    pub tofu_position: Option<tofu::Coordinates>,
    /// Also read the segments that ended processes kept under this word.
    pub keeper: Option<String>,
}

impl Selection {
    pub fn path(&self, absolute: &str) -> PathBuf {
        self.root
            .as_ref()
            .map_or(absolute.into(), |root| root.join(&absolute[1..]))
    }

    pub(crate) fn wants_device(&self, name: &str) -> bool {
        let fits = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));
        self.pids.is_empty()
            && (self.devices.is_empty() || fits(&self.devices))
            && !fits(&self.excluded)
    }

    pub(crate) fn wants_port(&self, number: u8) -> bool {
        self.port.is_none_or(|port| port == number)
    }

    pub(crate) fn wants_counter(&self, name: &str) -> bool {
        fabtop_model::catalogue::is_selected(&self.counters, name)
    }
}

/// Without its domain. A root folder may have a name of its own.
pub fn host_name(selection: &Selection) -> String {
    let name = files::text(selection.path("/proc/sys/kernel/hostname"))
        .or_else(|| files::text("/proc/sys/kernel/hostname"))
        .unwrap_or("localhost".into());
    name.split('.').next().unwrap_or("").into()
}

#[derive(Default)]
struct Devices {
    topology: Arc<Topology>,
    watch: Watch,
    rdma: Rdma,
    router: Option<Router>,
    bluefield: Meters,
}

pub struct Local {
    selection: Selection,
    devices: Devices,
    apps: Apps,
    layout: Arc<Layout>,
    looked: Option<Instant>,
    pending: Vec<Problem>,
}

impl Local {
    pub fn open(selection: Selection) -> Local {
        let mut local = Local {
            selection,
            devices: Devices::default(),
            apps: Apps::default(),
            layout: Arc::default(),
            looked: Some(Instant::now()),
            pending: Vec::new(),
        };
        local.refresh(true, true);
        local
    }

    pub fn is_empty(&self) -> bool {
        self.layout.owners.is_empty() && self.layout.topology.nodes().is_empty()
    }

    pub fn take_problems(&mut self) -> Vec<Problem> {
        std::mem::take(&mut self.pending)
    }

    fn refresh(&mut self, devices: bool, apps: bool) {
        let (selection, problems) = (&self.selection, &mut self.pending);
        if devices {
            let (mut topology, mut watch) = (Topology::default(), Watch::default());
            let rdma = Rdma::open(selection, &mut topology, &mut watch, problems);
            let (router, bluefield) = (
                Router::open(selection, &mut topology, problems),
                Meters::open(selection, problems),
            );
            self.devices = Devices {
                topology: Arc::new(topology),
                watch,
                rdma,
                router,
                bluefield,
            };
        }
        if apps {
            self.apps = Apps::open(selection, problems);
        }
        let Devices {
            topology,
            rdma,
            router,
            bluefield,
            ..
        } = &self.devices;
        let layout = Layout::new(
            topology.clone(),
            rdma.owners()
                .chain(router.iter().flat_map(Router::owners))
                .chain(bluefield.owners())
                .chain(self.apps.owners()),
        );
        if layout != self.layout {
            self.layout = layout;
        }
    }
}

/// Where each reader puts its owners' values, in the order in which it listed them.
pub(crate) struct Filler<'a> {
    frame: &'a mut Frame,
    next: usize,
    pub problems: &'a mut Vec<Problem>,
}

impl Filler<'_> {
    /// `read` is given each of the next owner's counters' numbers in turn.
    #[inline]
    pub fn owner(&mut self, mut read: impl FnMut(usize, &mut Vec<Problem>) -> Option<u64>) {
        self.frame.times[self.next] = time::now();
        for (at, slot) in self.frame.layout.owners[self.next].slots().enumerate() {
            read(at, self.problems)
                .into_iter()
                .for_each(|raw| self.frame.set(slot, raw));
        }
        self.next += 1;
    }
}

impl Collector for Local {
    fn topology(&self) -> Arc<Topology> {
        self.layout.topology.clone()
    }

    fn read(&mut self, frame: &mut Frame, problems: &mut Vec<Problem>) -> bool {
        if self
            .looked
            .is_none_or(|looked| looked.elapsed() >= LOOK_FOR_CHANGES)
        {
            self.looked = Some(Instant::now());
            let (devices, apps) = (
                self.devices.watch.changed() || self.devices.bluefield.reprogrammed(),
                self.apps.changed(),
            );
            if devices || apps {
                self.refresh(devices, apps);
            }
        }
        problems.append(&mut self.pending);
        frame.reset(&self.layout, time::now());
        let mut filler = Filler {
            frame,
            next: 0,
            problems,
        };
        self.devices.rdma.read(&mut filler);
        self.devices
            .router
            .iter_mut()
            .for_each(|router| router.read(&mut filler));
        self.devices.bluefield.read(&mut filler);
        self.apps.read(&mut filler);
        true
    }

    /// The next reading looks for changes first.
    fn conclude(&mut self) {
        self.looked = None;
    }
}
