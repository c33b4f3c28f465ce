//! What the devices hold, as infiniband-diags read it and as ibdmchk judges it.

use fabtop_lab::Lab;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

/// One end of a cable.
#[derive(Clone, Debug, PartialEq)]
pub struct End {
    pub is_switch: bool,
    pub lid: u16,
    pub port: u8,
    /// A host's is that of its port.
    pub guid: u64,
    pub name: String,
}

/// A switch's GUID and a LID.
pub type Entry = (u64, u16);

/// The cables and the forwarding tables of one moment.
pub struct Fabric {
    /// Each cable is here from both of its ends, in the order of their GUIDs and ports.
    pub cables: Vec<(End, End)>,
    pub routes: BTreeMap<Entry, u8>,
}

fn hex(word: &str) -> u64 {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap()
}

/// Reads a line of `ibnetdiscover -p`, unless its port has no cable.
fn cable(line: &str) -> Option<(End, End)> {
    let (ends, names) = line.split_once(" ( '")?;
    let (near, far) = ends.split_once(" - ")?;
    let (near_name, far_name) = names.strip_suffix("' )")?.split_once("' - '")?;

    let end = |text: &str, name: &str| {
        let words: Vec<&str> = text.split_whitespace().collect();
        End {
            is_switch: words[0] == "SW",
            lid: words[1].parse().unwrap(),
            port: words[2].parse().unwrap(),
            guid: hex(words[3]),
            name: name.to_owned(),
        }
    };
    Some((end(near, near_name), end(far, far_name)))
}

impl Fabric {
    pub fn read(lab: &Lab) -> Fabric {
        let mut cables: Vec<_> = lab
            .run("ibnetdiscover -p")
            .lines()
            .filter_map(cable)
            .collect();
        assert!(!cables.is_empty());
        cables.sort_by_key(|(end, _)| (end.guid, end.port));

        let mut routes = BTreeMap::new();
        let mut switch = 0;
        for line in lab.run("dump_fts -n").lines() {
            if let Some((_, rest)) = line.split_once(" guid ") {
                switch = hex(rest.split(' ').next().unwrap());
            } else if line.starts_with("0x") {
                let words: Vec<&str> = line.split_whitespace().collect();
                routes.insert((switch, hex(words[0]) as u16), words[1].parse().unwrap());
            }
        }

        Fabric { cables, routes }
    }

    /// Reads the fabric, and checks that all links are active and all routes sound.
    #[track_caller]
    pub fn sound(lab: &Lab) -> Fabric {
        let fabric = Fabric::active(lab);
        assert!(!fabric.has_credit_loop(lab, ""));

        // ibdmchk follows only the routes between hosts.
        let switches: BTreeSet<u64> = fabric
            .ends()
            .filter(|end| end.is_switch)
            .map(|end| end.guid)
            .collect();
        for (guid, lid) in fabric.lids() {
            for &switch in &switches {
                let reached = fabric
                    .path((switch, lid))
                    .last()
                    .map_or(switch, |cable| cable.1.guid);
                assert_eq!(reached, guid, "from {switch:#x} to LID {lid}");
            }
        }

        fabric
    }

    /// Reads the fabric, and checks that all links are active.
    #[track_caller]
    pub fn active(lab: &Lab) -> Fabric {
        let fabric = Fabric::read(lab);
        let links = lab.run("iblinkinfo");

        assert_eq!(
            links.matches("Active/").count(),
            fabric.cables.len(),
            "{links}"
        );
        fabric
    }

    pub fn ends(&self) -> impl Iterator<Item = &End> {
        self.cables.iter().map(|cable| &cable.0)
    }

    pub fn hosts(&self) -> impl Iterator<Item = &End> {
        self.ends().filter(|end| !end.is_switch)
    }

    pub fn node(&self, name: &str) -> &End {
        self.ends().find(|end| end.name == name).unwrap()
    }

    /// The base LID of each port GUID.
    pub fn lids(&self) -> BTreeMap<u64, u16> {
        self.ends().map(|end| (end.guid, end.lid)).collect()
    }

    /// The cables by which a switch's packets for a LID travel.
    pub fn path(&self, (mut switch, lid): Entry) -> Vec<&(End, End)> {
        let mut path = Vec::new();

        while let Some(&port) = self.routes.get(&(switch, lid))
            && let Ok(index) = self
                .cables
                .binary_search_by_key(&(switch, port), |(end, _)| (end.guid, end.port))
        {
            let cable = &self.cables[index];
            assert!(!path.contains(&cable), "LID {lid} goes round in a circle");
            path.push(cable);
            switch = cable.1.guid;
        }

        path
    }

    /// The entries that lead elsewhere in `later`, of the switches that are still there.
    pub fn moved(&self, later: &Fabric) -> BTreeSet<Entry> {
        let switches = later.lids();
        let entries = self.routes.keys().chain(later.routes.keys()).copied();

        entries
            .filter(|entry| switches.contains_key(&entry.0))
            .filter(|entry| self.routes.get(entry) != later.routes.get(entry))
            .collect()
    }

    /// Has ibdmchk follow every pair of hosts, which must all arrive.
    #[track_caller]
    pub fn has_credit_loop(&self, lab: &Lab, options: &str) -> bool {
        fs::write(lab.path("read.lst"), self.subnet_list()).unwrap();
        fs::write(lab.path("read.fdbs"), self.tables()).unwrap();
        fs::write(lab.path("read.mcfdbs"), "").unwrap();

        // It crashes when it has said all, so its output must not be buffered.
        let check = "stdbuf -oL env -u LD_PRELOAD ibdmchk -s read.lst -f read.fdbs -m read.mcfdbs";
        let verdict = lab.run(format!("{check} {options}").trim());

        let hosts = self.hosts().count();
        let all_pairs = format!("-I- Scanned:{} CA to CA paths", hosts * (hosts - 1));
        assert!(verdict.contains(&all_pairs), "{verdict}");
        assert!(!verdict.contains("missing paths"), "{verdict}");

        let has_loop = verdict.contains("-E- credit loops in routing");
        assert_ne!(
            has_loop,
            verdict.contains("-I- no credit loops found"),
            "{verdict}"
        );
        has_loop
    }

    /// The cables, as in OpenSM's `opensm-subnet.lst`.
    fn subnet_list(&self) -> String {
        let mut ports = BTreeMap::new();
        for end in self.ends() {
            let highest = ports.entry(end.guid).or_insert(0);
            *highest = end.port.max(*highest);
        }

        let text = |end: &End| {
            let End {
                guid, lid, port, ..
            } = end;
            let kind = if end.is_switch { "SW" } else { "CA" };
            format!(
                "{{ {kind} Ports:{:02X} SystemGUID:{guid:016x} NodeGUID:{guid:016x} \
                 PortGUID:{guid:016x} VenID:000000 DevID:0000 Rev:000000A1 {{n{guid:x}}} \
                 LID:{lid:04X} PN:{port:02X} }}",
                ports[guid]
            )
        };

        let line = |(near, far): &(End, End)| {
            format!("{} {} PHY=4x LOG=ACT SPD=10\n", text(near), text(far))
        };
        self.cables.iter().map(line).collect()
    }

    /// The tables, as in OpenSM's `opensm.fdbs`.
    fn tables(&self) -> String {
        let mut text = String::new();
        let mut last_switch = 0;

        for (&(switch, lid), port) in &self.routes {
            if switch != last_switch {
                text += &format!("dump_ucast_routes: Switch {switch:#018x}\n");
                last_switch = switch;
            }
            text += &format!("{lid:#06X} : {port:03}  : 01   : yes\n");
        }

        text
    }
}
