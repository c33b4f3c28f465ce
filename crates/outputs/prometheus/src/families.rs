//! The metrics that a reading gives, and which of them each counter belongs to.

use crate::released;
use crate::text::{Family, Labels};
use fabtop_model::{Counter, Role, Subject, Unit};

pub const INFO: Family = Family::gauge(
    "port_info",
    "Names a port, its link and the link's far end.",
);
pub const UP: Family = Family::gauge("port_up", "Whether the port's link is active.");
pub const NETDEV_INFO: Family = Family::gauge(
    "port_netdev_info",
    "The network interface below a RoCE port, with its MTU, PFC and DSCP settings.",
);
pub const NEIGHBOUR_INFO: Family = Family::gauge(
    "port_neighbour_info",
    "The far end of an interface's cable, as LLDP gives it.",
);
pub const CAPACITY: Family =
    Family::gauge("port_capacity_bytes_per_second", "The link's data rate.");
pub const MODULE_LIMIT: Family = Family::gauge(
    "port_module_alarm_limit",
    "A module's own alarm limit, in the unit of the level that it bounds.",
);
pub const TICK: Family = Family::gauge(
    "port_tick_seconds",
    "The estimated length of a tick of waiting.",
);
pub const READ_TIME: Family = Family::gauge(
    "port_read_timestamp_seconds",
    "When the port's counters were read.",
);
pub const SATURATED: Family = Family::gauge(
    "port_saturated",
    "A counter that is stuck at its top, and so has no series.",
);
pub const SENT_BYTES: Family = Family::counter("port_transmit_bytes_total", "Bytes sent.");
pub const RECEIVED_BYTES: Family = Family::counter("port_receive_bytes_total", "Bytes received.");
pub const SENT_PACKETS: Family = Family::counter("port_transmit_packets_total", "Packets sent.");
pub const RECEIVED_PACKETS: Family =
    Family::counter("port_receive_packets_total", "Packets received.");
pub const WAIT: Family = Family::counter(
    "port_wait_ticks_total",
    "Ticks in which data waited; see fabtop_port_tick_seconds.",
);
pub const LANE_WAIT: Family = Family::counter(
    "port_lane_wait_ticks_total",
    "Ticks in which a virtual lane's data waited.",
);
pub const LANE_STALL: Family = Family::counter(
    "port_lane_stall_seconds_total",
    "Time that a virtual channel had no credit, or a priority was paused. Never sum them.",
);
pub const STALL: Family = Family::counter(
    "port_stall_seconds_total",
    "Time that the far end paused the whole link.",
);
pub const ERRORS: Family = Family::counter("port_errors_total", "Error counters, by name.");
pub const PORT_EVENTS: Family =
    Family::counter("port_events_total", "A port's other counters, by name.");
pub const PORT_LEVEL: Family = Family::gauge("port_level", "A port's gauges, by name.");
pub const PORT_OBSERVATIONS: Family =
    Family::histogram("port_observations", "A port's histograms, by name.");

pub const DEVICE_EVENTS: Family = Family::counter(
    "device_events_total",
    "Counters of a whole device or of a BlueField block, by name.",
);
pub const DEVICE_LEVEL: Family = Family::gauge("device_level", "A device's gauges.");
pub const DEVICE_OBSERVATIONS: Family =
    Family::histogram("device_observations", "A device's histograms, by name.");

pub const APP_EVENTS: Family =
    Family::counter("app_events_total", "An application's counters of events.");
pub const APP_BYTES: Family =
    Family::counter("app_bytes_total", "An application's counters of bytes.");
pub const APP_SECONDS: Family =
    Family::counter("app_seconds_total", "An application's counters of time.");
pub const APP_LEVEL: Family = Family::gauge("app_level", "An application's gauges.");
pub const APP_OBSERVATIONS: Family =
    Family::histogram("app_observations", "An application's histograms, by name.");
pub const APP_READ_TIME: Family = Family::gauge(
    "app_read_timestamp_seconds",
    "When the process's counters were read.",
);
pub const APP_START: Family = Family::gauge(
    "app_start_ticks",
    "When the process started, in clock ticks since boot. It changes when a pid is used again.",
);
pub const APP_RANKS_DROPPED: Family = Family::gauge(
    "app_ranks_dropped",
    "A host's processes whose counters of MPI were left out, to stay within the limit.",
);
pub const APP_SERIES_DROPPED: Family = Family::gauge(
    "app_series_dropped",
    "Applications' series that were left out, to stay within the limit.",
);

pub const MANAGER_PRIORITY: Family = Family::gauge(
    "subnet_manager_priority",
    "Each subnet manager, with its state.",
);
pub const AGENT_INFO: Family = Family::gauge("agent_info", "This agent.");

/// The place of one counter among the metrics.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Metric {
    /// The family to which it belongs.
    pub family: Family,
    /// What tells it from its owner's other counters in that family.
    pub labels: Labels,
}

/// The metric of a count or a gauge.
pub fn metric_of(subject: &Subject, counter: &Counter) -> Metric {
    match subject {
        Subject::Port(_) => port_metric(counter),
        Subject::Process(_) => app_metric(counter),
        _ if counter.is_gauge() => by_name(DEVICE_LEVEL, counter),
        _ => by_name(DEVICE_EVENTS, counter),
    }
}

/// The metric that has a port's counter by its name and as the device counts, whatever its role.
pub fn unscaled_metric(subject: &Subject, counter: &Counter) -> Option<Metric> {
    let is_of_port = matches!(subject, Subject::Port(_));
    (is_of_port && released::has_newer_role(counter)).then(|| by_name(PORT_EVENTS, counter))
}

/// The family of a subject's histograms.
pub fn histogram_family(subject: &Subject) -> Family {
    match subject {
        Subject::Port(_) => PORT_OBSERVATIONS,
        Subject::Process(_) => APP_OBSERVATIONS,
        Subject::Device { .. } | Subject::Block { .. } => DEVICE_OBSERVATIONS,
    }
}

fn port_metric(counter: &Counter) -> Metric {
    if counter.is_gauge() {
        return by_name(PORT_LEVEL, counter);
    }

    match counter.role {
        Role::SentBytes => alone(SENT_BYTES),
        Role::ReceivedBytes => alone(RECEIVED_BYTES),
        Role::SentPackets => alone(SENT_PACKETS),
        Role::ReceivedPackets => alone(RECEIVED_PACKETS),
        Role::Stall if counter.unit == Unit::Seconds => alone(STALL),
        Role::Stall => alone(WAIT),
        Role::LaneStall(lane) if counter.unit == Unit::Ticks => by_lane(LANE_WAIT, lane),
        Role::LaneStall(lane) => by_lane(LANE_STALL, lane),
        Role::Error(_) => by_name(ERRORS, counter),
        Role::Flow(_) | Role::Physical(_) | Role::Other => by_name(PORT_EVENTS, counter),
    }
}

fn app_metric(counter: &Counter) -> Metric {
    let family = match counter.unit {
        _ if counter.is_gauge() => APP_LEVEL,
        Unit::Bytes => return by_name(APP_BYTES, counter),
        Unit::Seconds => return by_name(APP_SECONDS, counter),
        _ => APP_EVENTS,
    };

    // These families mix units, so a label tells any but the usual one.
    let unit = (counter.unit != Unit::Events).then(|| counter.unit.name());
    let labels = Labels::of("counter", &counter.name).with_optional("unit", unit);
    Metric { family, labels }
}

fn alone(family: Family) -> Metric {
    let labels = Labels::default();
    Metric { family, labels }
}

fn by_lane(family: Family, lane: u8) -> Metric {
    let labels = Labels::of("lane", lane);
    Metric { family, labels }
}

fn by_name(family: Family, counter: &Counter) -> Metric {
    let labels = Labels::of("counter", &counter.name);
    Metric { family, labels }
}
