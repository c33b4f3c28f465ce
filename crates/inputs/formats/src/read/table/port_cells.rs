//! Which cells of a row of counters belong to which port.

use super::cells::CounterCell;
use super::columns::{self, PortColumn};
use super::header::Header;
use super::physical;
use crate::part::Part;
use fabtop_model::catalogue;
use std::borrow::Cow;

/// A name that each row has in a cell, or that the header gives for all rows.
#[derive(PartialEq)]
pub enum Label {
    Cell(usize),
    Fixed(String),
}

impl Label {
    /// The name in this row.
    pub fn text<'a>(&'a self, row: &'a [Cow<str>]) -> &'a str {
        match self {
            Label::Cell(index) => &row[*index],
            Label::Fixed(text) => text,
        }
    }
}

/// The cells that name a node.
#[derive(PartialEq)]
pub enum NodeCells {
    Own(usize),
    Lid(usize),
    Adapter {
        host: usize,
        adapter: Label,
    },
    /// The table is of one node.
    Absent,
}

impl NodeCells {
    fn find(header: &Header) -> NodeCells {
        if let Some(index) = header.find(columns::NODE) {
            return NodeCells::Own(index);
        }

        if let Some(host) = header.find(columns::HOST)
            && let Some(adapter) = header.find(columns::ADAPTER).map(Label::Cell)
        {
            return NodeCells::Adapter { host, adapter };
        }

        if let Some(index) = header.find(&["lid"]) {
            return NodeCells::Lid(index);
        }

        columns::system(header).map_or(NodeCells::Absent, NodeCells::Own)
    }

    /// The node's name, as a column of nodes would have it.
    pub fn name<'a>(&self, row: &'a [Cow<str>]) -> Option<Cow<'a, str>> {
        match self {
            NodeCells::Own(index) => Some(Cow::Borrowed(&row[*index])),
            NodeCells::Lid(index) => Some(format!("lid:{}", row[*index]).into()),
            NodeCells::Adapter { host, adapter } => {
                Some(format!("{}/{}", row[*host], adapter.text(row)).into())
            }
            NodeCells::Absent => None,
        }
    }
}

/// The cells of one port. Most tables have one port in a row.
pub struct PortCells {
    /// What names the node.
    pub node: NodeCells,
    /// What names the port.
    pub port: Label,
    /// The port's counters.
    pub counters: Vec<CounterCell>,
}

impl PortCells {
    /// The port of the column with this name, as yet without counters.
    pub fn of_column(header: &Header, name: &str) -> Option<PortCells> {
        let (node, port) = match (PortColumn::parse(name), header.find(columns::HOST)) {
            (Some(column), Some(host)) => {
                let adapter = Label::Fixed(column.adapter.into());
                (
                    NodeCells::Adapter { host, adapter },
                    Label::Fixed(column.port.into()),
                )
            }
            _ => (
                NodeCells::find(header),
                Label::Cell(header.find(columns::PORT)?),
            ),
        };

        Some(PortCells {
            node,
            port,
            counters: Vec::new(),
        })
    }

    /// Adds the column with this index, and defines its counter in `part`.
    pub fn add_counter(&mut self, header: &Header, index: usize, is_tofu: bool, part: &mut Part) {
        let name = header.names[index].as_str();
        let own_name = PortColumn::parse(name).map_or(name, |column| column.counter);
        let tofu = columns::tofu_counter(own_name).filter(|_| is_tofu || name.contains('['));
        let known = tofu.or_else(|| Some(columns::known_counter(own_name)?.of_unknown_width()));

        // Most of amBER's hundreds of columns are settings, which are no counts.
        let is_known = known.is_some();
        if !is_known && physical::is_amber(header) {
            return;
        }

        let mut counter = known.unwrap_or_else(|| catalogue::counter(own_name).of_unknown_width());

        // LDMS's ibnet gives both forms of a counter one name, and has the wide one second.
        if is_known && self.counters.iter().any(|cell| cell.name == name) {
            counter = counter.wide().of_unknown_width();
        }

        let mut cell = CounterCell::new(index, name, counter, is_known, part);
        cell.conversion = physical::conversion(header, own_name);
        self.counters.push(cell);
    }
}
