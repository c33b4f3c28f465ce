//! The list of formats. A new format is a reader, and an entry here.

use super::ethernet::{ethtool, lldpctl, rdma, sonic};
use super::ibdiagnet::{cables, database, members, net_dump, net_dump_ext, pm};
use super::opensm::{log, settings};
use super::plan::{sheet, topo};
use super::reader::{EachLine, Reader};
use super::routes::{lfts, mfts, path_sls, sl2vl};
use super::{
    iblinkinfo, ibnetdiscover, ibqueryerrors, ibstat, ibswinfo, ibv_devinfo, link_lists, metrics,
    mlxlink, node_lists, perfquery, table,
};

/// One kind of output that fabtop reads.
pub struct Format {
    /// Its name in messages.
    pub name: &'static str,
    /// Whether output in this format can begin with this line.
    pub opens: fn(&str) -> bool,
    /// Makes a reader for it.
    pub new_reader: fn() -> Box<dyn Reader>,
}

const NAME_MAP: &str = "a node name map";

/// Every format. A format's index is its rank: where files disagree, the earlier format wins.
pub const FORMATS: &[Format] = &[
    Format {
        name: "ibdiagnet2.db_csv",
        opens: database::opens,
        new_reader: boxed::<database::DatabaseReader>,
    },
    Format {
        name: "ibnetdiscover",
        opens: ibnetdiscover::opens,
        new_reader: boxed::<ibnetdiscover::IbnetdiscoverReader>,
    },
    Format {
        name: "subnet.lst",
        opens: link_lists::is_lst_line,
        new_reader: || EachLine::boxed(link_lists::is_lst_line, link_lists::read_lst_line),
    },
    Format {
        name: "ibswitches or ibhosts",
        opens: node_lists::is_node,
        new_reader: || EachLine::boxed(node_lists::is_node, node_lists::read_node),
    },
    Format {
        name: "ibnetdiscover -p",
        opens: link_lists::is_port_line,
        new_reader: || EachLine::boxed(link_lists::is_port_line, link_lists::read_port_line),
    },
    Format {
        name: "iblinkinfo",
        opens: iblinkinfo::opens,
        new_reader: boxed::<iblinkinfo::IblinkinfoReader>,
    },
    Format {
        name: "ibdiagnet2.net_dump",
        opens: net_dump::opens,
        new_reader: boxed::<net_dump::NetDumpReader>,
    },
    Format {
        name: "ibstat or ibstatus",
        opens: ibstat::opens,
        new_reader: boxed::<ibstat::IbstatReader>,
    },
    Format {
        name: "ibv_devinfo",
        opens: ibv_devinfo::opens,
        new_reader: boxed::<ibv_devinfo::DevinfoReader>,
    },
    Format {
        name: "Prometheus text of node_exporter or UFM",
        opens: metrics::opens,
        new_reader: boxed::<metrics::MetricsReader>,
    },
    Format {
        name: "rdma link or rdma statistic",
        opens: rdma::opens,
        new_reader: boxed::<rdma::RdmaReader>,
    },
    Format {
        name: "lldpctl -f json",
        opens: lldpctl::opens,
        new_reader: boxed::<lldpctl::LldpReader>,
    },
    Format {
        name: "ethtool -S",
        opens: ethtool::opens,
        new_reader: boxed::<ethtool::EthtoolReader>,
    },
    Format {
        name: "SONiC's show pfc counters",
        opens: sonic::opens,
        new_reader: boxed::<sonic::PfcReader>,
    },
    Format {
        name: "ibroute, dump_fts, opensm-lfts.dump or .fdbs",
        opens: lfts::opens,
        new_reader: boxed::<lfts::LftReader>,
    },
    Format {
        name: "ibroute -M, dump_fts -M or .mcfdbs",
        opens: mfts::opens,
        new_reader: boxed::<mfts::MftReader>,
    },
    Format {
        name: "opensm-sl2vl.dump",
        opens: sl2vl::opens,
        new_reader: boxed::<sl2vl::Sl2VlReader>,
    },
    Format {
        name: "path service levels",
        opens: path_sls::opens,
        new_reader: boxed::<path_sls::PathSlReader>,
    },
    Format {
        name: "a cabling plan (CSV or NDT)",
        opens: sheet::opens,
        new_reader: boxed::<sheet::SheetReader>,
    },
    Format {
        name: "ibdm's .topo",
        opens: topo::opens,
        new_reader: boxed::<topo::TopoReader>,
    },
    Format {
        name: "a counter table, get_port_stat or flows (CSV)",
        opens: table::opens,
        new_reader: boxed::<table::TableReader>,
    },
    Format {
        name: "ibdiagnet2.pm",
        opens: pm::opens,
        new_reader: boxed::<pm::PmReader>,
    },
    Format {
        name: "perfquery",
        opens: perfquery::opens,
        new_reader: boxed::<perfquery::PerfqueryReader>,
    },
    Format {
        name: "ibqueryerrors",
        opens: ibqueryerrors::opens,
        new_reader: boxed::<ibqueryerrors::IbqueryerrorsReader>,
    },
    Format {
        name: "ibdiagnet2.net_dump_ext",
        opens: net_dump_ext::opens,
        new_reader: boxed::<net_dump_ext::NetDumpExtReader>,
    },
    Format {
        name: "ibdiagnet2.cables",
        opens: cables::opens,
        new_reader: boxed::<cables::CablesReader>,
    },
    Format {
        name: "mlxlink",
        opens: mlxlink::text::opens,
        new_reader: boxed::<mlxlink::text::TextReader>,
    },
    Format {
        name: "mlxlink --json",
        opens: mlxlink::json::opens,
        new_reader: boxed::<mlxlink::json::JsonReader>,
    },
    Format {
        name: "ibswinfo",
        opens: ibswinfo::opens,
        new_reader: boxed::<ibswinfo::IbswinfoReader>,
    },
    Format {
        name: "ibdiagnet2.sm or .pkey",
        opens: members::opens,
        new_reader: boxed::<members::MembersReader>,
    },
    Format {
        name: "sminfo",
        opens: node_lists::is_sminfo,
        new_reader: || EachLine::boxed(node_lists::is_sminfo, node_lists::read_sminfo),
    },
    Format {
        name: "guid2lid",
        opens: node_lists::is_guid2lid,
        new_reader: || EachLine::boxed(node_lists::is_guid2lid, node_lists::read_guid2lid),
    },
    Format {
        name: "opensm.log",
        opens: log::opens,
        new_reader: boxed::<log::LogReader>,
    },
    Format {
        name: "partitions.conf",
        opens: settings::is_partition,
        new_reader: boxed::<settings::PartitionsReader>,
    },
    Format {
        name: "opensm.conf",
        opens: settings::is_option,
        new_reader: boxed::<settings::OptionsReader>,
    },
    Format {
        name: NAME_MAP,
        opens: node_lists::is_name,
        new_reader: boxed::<node_lists::NameMapReader>,
    },
];

fn boxed<R: Reader + Default + 'static>() -> Box<dyn Reader> {
    Box::<R>::default()
}

/// The rank of the first format that can begin with this line.
pub fn opened_by(line: &str) -> Option<usize> {
    FORMATS.iter().position(|format| (format.opens)(line))
}

/// Whether `label: text` is the first line of a host's output, and not a tool's own line.
pub fn opens_after_prefix(label: &str, text: &str) -> bool {
    // These begin lines of `iblinkinfo`, and go on with a GUID or with any description.
    const OWN_LABELS: [&str; 2] = ["CA", "Switch"];

    // Without its label, the heading of a unicast table is that of a multicast table.
    let is_own = OWN_LABELS.contains(&label) || label.contains("_ucast_");

    !is_own && surely_opened_by(text.trim_ascii()).is_some()
}

/// Like [`opened_by`], for a line that may well belong to the format that is being read.
pub fn surely_opened_by(line: &str) -> Option<usize> {
    let rank = opened_by(line)?;

    // Without quotes, any line that starts with a GUID would pass for a name.
    if FORMATS[rank].name == NAME_MAP && !line.contains('"') {
        return None;
    }

    Some(rank)
}
