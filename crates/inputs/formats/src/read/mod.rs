//! Telling formats apart, and the text that surrounds them.

mod db_csv;
mod ibdiagnet;
mod iblinkinfo;
mod ibnetdiscover;
mod local;
mod one_line;
mod perfquery;
mod routes;
mod table;
mod values;

use crate::Content;
use crate::lines::{self, Stop};
use fabtop_model::text::{count, printable};
use fabtop_model::{Problem, limits};
use std::io::Read;

pub use values::parse_time;

pub const DB_CSV: &str = "ibdiagnet2.db_csv";
pub const PM: &str = "ibdiagnet2.pm";
pub const SIMULATED: &str = "# Simulated by fabtop";
/// A file in which nothing is recognised within this many lines is refused.
const MOST_LEADING_LINES: usize = 1_000_000;

pub enum Line {
    Taken,
    /// Not of this format.
    Foreign,
    Damaged,
    Bad(String),
    /// The file cannot be read without guessing.
    Ambiguous(String),
}

impl From<Option<()>> for Line {
    fn from(read: Option<()>) -> Line {
        read.map_or(Line::Damaged, |()| Line::Taken)
    }
}

pub trait Reader {
    fn line(&mut self, line: &str, content: &mut Content) -> Line;

    /// Whether tabs at a line's ends mean something.
    fn keeps_tabs(&self) -> bool {
        false
    }

    /// A line that no format knows was found among this one's.
    fn stray(&mut self, _content: &mut Content) {}

    fn finish(&mut self, _content: &mut Content) {}
}

type Format = (&'static str, fn(&str) -> bool, fn() -> Box<dyn Reader>);

fn new<R: Reader + Default + 'static>() -> Box<dyn Reader> {
    Box::<R>::default()
}

/// Name, whether a line opens the format, and its reader. Where files disagree, the earlier format wins.
const FORMATS: [Format; 19] = [
    (DB_CSV, db_csv::opens, new::<db_csv::Database>),
    (
        "ibnetdiscover",
        ibnetdiscover::opens,
        new::<ibnetdiscover::Records>,
    ),
    ("subnet.lst", one_line::is_lst, || {
        Box::new(one_line::Each(one_line::is_lst, one_line::lst))
    }),
    ("ibswitches or ibhosts", one_line::is_node, || {
        Box::new(one_line::Each(one_line::is_node, one_line::node))
    }),
    ("ibnetdiscover -p", one_line::is_port, || {
        Box::new(one_line::Each(one_line::is_port, one_line::port))
    }),
    ("iblinkinfo", iblinkinfo::opens, new::<iblinkinfo::Links>),
    (
        "ibdiagnet2.net_dump",
        ibdiagnet::opens_net_dump,
        new::<ibdiagnet::NetDump>,
    ),
    ("ibstat or ibstatus", local::opens, new::<local::Status>),
    (
        "ibroute, dump_fts, opensm-lfts.dump or .fdbs",
        routes::opens_tables,
        new::<routes::Tables>,
    ),
    (
        "opensm-sl2vl.dump",
        routes::opens_lanes,
        new::<routes::Lanes>,
    ),
    (
        "path service levels",
        routes::is_level,
        new::<routes::Levels>,
    ),
    (
        "a counter table, get_port_stat, a cabling plan or flows (CSV)",
        table::opens,
        new::<table::Table>,
    ),
    (PM, ibdiagnet::opens_pm, new::<ibdiagnet::Counters>),
    ("perfquery", perfquery::opens, new::<perfquery::Records>),
    (
        "ibqueryerrors",
        perfquery::opens_errors,
        new::<perfquery::Errors>,
    ),
    (
        "ibdiagnet2.sm or .pkey",
        ibdiagnet::opens_members,
        new::<ibdiagnet::Members>,
    ),
    ("sminfo", one_line::is_manager, || {
        Box::new(one_line::Each(one_line::is_manager, one_line::manager))
    }),
    ("guid2lid", one_line::is_lid, || {
        Box::new(one_line::Each(one_line::is_lid, one_line::lid))
    }),
    ("a node name map", one_line::is_name, || {
        Box::new(one_line::Each(one_line::is_name, one_line::name))
    }),
];

pub fn known_formats() -> String {
    FORMATS.map(|format| format.0).join("; ")
}

/// Comments, rules, prompts, banners and messages on standard error.
fn is_debris(line: &str) -> bool {
    let starts = [
        "#",
        "=~",
        "---",
        "```",
        "ibwarn",
        "ibpanic",
        "iberror",
        "DR path",
        "src/",
        "Last login",
        "Script ",
        "$",
        "logout",
        "exit",
        "[sudo]",
        "sep=",
    ];
    let prompt = line
        .split_once(['$', '#', '>', '%'])
        .is_some_and(|(before, _)| before.contains('@') || before.starts_with("bash-"));
    prompt
        || line.trim_end().ends_with(['#', '$', '>'])
        || starts.iter().any(|start| line.starts_with(start))
        || line.contains("iberror:")
        || !line.contains(char::is_alphanumeric)
}

/// What comments and error messages tell.
fn note_debris(line: &str, content: &mut Content) {
    content.topology.simulated |= line.starts_with(SIMULATED);
    if let Some(guid) = values::word_after(line, "# Initiated from node") {
        content.origin = fabtop_model::Guid::parse(guid);
    } else if line.contains("bad status")
        && let Some(route) = values::word_after(line, "dlid 0;")
    {
        content.silent_routes.extend(
            route
                .split(',')
                .skip(1)
                .map(|hop| hop.parse().ok())
                .collect::<Option<Vec<u8>>>(),
        );
    } else if let Some(kind) = line.strip_prefix("# Routing: ") {
        content.topology.adaptive = Some(kind != "static");
    } else if let Some(extent) = line.strip_prefix("# TofuD extent: ") {
        content.topology.extent = fabtop_model::tofu::parse_extent(extent);
    } else if let Some(time) = line.strip_prefix("# Timestamp") {
        content.stamp = parse_time(time.trim_start_matches([' ', ':'])).ok();
    } else if let Some(pause) = values::word_after(line, "--pm_pause_time") {
        content.pause = pause
            .trim_matches(['=', '"'])
            .parse()
            .ok()
            .filter(|&pause: &f64| pause > 0.0 && pause < 1e6);
    }
}

/// Marks the ports beyond which the tool got no answer.
fn resolve_silent_routes(content: &mut Content) {
    for route in std::mem::take(&mut content.silent_routes) {
        let topology = &mut content.topology;
        let Some((&last, way)) = route.split_last() else {
            continue;
        };
        let origin = content.origin.and_then(|guid| topology.find_guid(guid));
        let Some(node) = way.iter().fold(origin, |node, &hop| {
            topology.far_node(topology[node?].port(hop)?)
        }) else {
            continue;
        };
        let port = topology.port(node, last);
        topology[port].silent_peer = topology[port].peer.is_none();
    }
}

/// `Ok(None)` if no format is recognised.
pub fn parse(name: &str, input: impl Read) -> Result<Option<Content>, Problem> {
    let mut content = Content {
        name: name.into(),
        rank: usize::MAX,
        ..Content::default()
    };
    let (mut readers, mut current) = (FORMATS.map(|_| None::<Box<dyn Reader>>), 0);
    let result = lines::for_each(input, |number, raw| {
        content.line = number;
        let line = raw.trim_ascii();
        let give = |reader: &mut Box<dyn Reader>, content: &mut Content| {
            reader.line(if reader.keeps_tabs() { raw } else { line }, content)
        };
        let mut outcome = match &mut readers[current] {
            _ if line.is_empty() => return Ok(()),
            Some(reader) => give(reader, &mut content),
            None => Line::Foreign,
        };
        if matches!(outcome, Line::Foreign)
            && let Some(at) = FORMATS.iter().position(|format| format.1(line))
        {
            content
                .formats
                .extend(readers[at].is_none().then_some(FORMATS[at].0));
            (content.rank, current) = (content.rank.min(at), at);
            outcome = give(readers[at].get_or_insert_with(FORMATS[at].2), &mut content);
        }
        let complaint = match outcome {
            Line::Taken if content.readings.len() > limits::SERIES => {
                return Err(format!(
                    "it holds more than {} values; split it by time",
                    limits::SERIES
                ));
            }
            Line::Taken => {
                return content
                    .topology
                    .check_size()
                    .map_err(|error| error.to_string());
            }
            Line::Ambiguous(why) => return Err(format!("line {number}: {why}")),
            Line::Foreign if content.formats.is_empty() && number > MOST_LEADING_LINES => {
                return Err(format!(
                    "its first {MOST_LEADING_LINES} lines are in no known format"
                ));
            }
            Line::Foreign if content.formats.is_empty() || is_debris(line) => {
                note_debris(line, &mut content);
                return Ok(());
            }
            Line::Bad(why) => why,
            Line::Foreign | Line::Damaged => format!(
                "\"{}\" is damaged or not understood",
                printable(&line.chars().take(40).collect::<String>())
            ),
        };
        content.complain(format!("{complaint}, and was passed over"));
        readers[current]
            .iter_mut()
            .for_each(|reader| reader.stray(&mut content));
        Ok(())
    });
    match result {
        Err(Stop::Refused(why)) => return Err(Problem::new(name, why)),
        Err(Stop::Cut(error)) if content.formats.is_empty() => {
            return Err(Problem::new(name, error));
        }
        Err(Stop::Cut(error)) => {
            content.complain(format!("cut short ({error}); what came before was read"))
        }
        Ok(()) => {}
    }
    readers
        .iter_mut()
        .flatten()
        .for_each(|reader| reader.finish(&mut content));
    resolve_silent_routes(&mut content);
    if content.unlisted > 0 {
        content.problems.push(Problem::new(
            name,
            format!("has {}", count(content.unlisted, "more problem")),
        ));
    }
    Ok((!content.formats.is_empty()).then_some(content))
}
