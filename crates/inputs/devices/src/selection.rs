//! Which of this node's devices, processes and counters are to be read.

use crate::files;
use fabtop_model::text::matches;
use fabtop_model::{catalogue, tofu};
use std::path::PathBuf;

const HOST_NAME_FILE: &str = "/proc/sys/kernel/hostname";

/// What to read. It applies before anything is opened, and by default it takes everything.
#[derive(Clone, Default)]
pub struct Selection {
    /// A folder that stands for `/`.
    pub root: Option<PathBuf>,
    /// The name under which this node is shown.
    pub host: String,
    /// Patterns for the devices and BlueField blocks to read. If there are any, no process is read.
    pub devices: Vec<String>,
    /// Patterns for the devices and blocks to leave out.
    pub excluded: Vec<String>,
    /// The number of the only port to read on each device.
    pub port: Option<u8>,
    /// Patterns for the counters to read.
    pub counters: Vec<String>,
    /// The processes to read. If there are any, no device is read.
    pub pids: Vec<u32>,
    /// This node's TofuD coordinates, in place of those that the driver gives.
    pub tofu_position: Option<tofu::Coordinates>,
    /// The segments that ended processes kept under this word are read too, and then removed.
    pub keeper: Option<String>,
    /// The scheduler's id of the keeper's job. A keeper reads no processes of other jobs.
    pub job: Option<String>,
}

impl Selection {
    /// Where an absolute path lies under the root.
    pub fn path(&self, absolute: &str) -> PathBuf {
        match &self.root {
            Some(root) => root.join(absolute.trim_start_matches('/')),
            None => absolute.into(),
        }
    }

    pub(crate) fn wants_device(&self, name: &str) -> bool {
        let fits_any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, name));

        if !self.pids.is_empty() || fits_any(&self.excluded) {
            return false;
        }

        self.devices.is_empty() || fits_any(&self.devices)
    }

    pub(crate) fn wants_port(&self, number: u8) -> bool {
        self.port.is_none_or(|port| port == number)
    }

    pub(crate) fn wants_counter(&self, name: &str) -> bool {
        catalogue::is_selected(&self.counters, name)
    }

    pub(crate) fn wants_processes(&self) -> bool {
        self.devices.is_empty() || !self.pids.is_empty()
    }

    pub(crate) fn wants_pid(&self, pid: u32) -> bool {
        self.pids.is_empty() || self.pids.contains(&pid)
    }
}

/// This node's name without its domain. A root folder may have a name of its own.
pub fn host_name(selection: &Selection) -> String {
    let full_name = files::text(selection.path(HOST_NAME_FILE))
        .or_else(|| files::text(HOST_NAME_FILE))
        .unwrap_or_else(|| "localhost".into());

    match full_name.split_once('.') {
        Some((name, _domain)) => name.into(),
        None => full_name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Tree;

    #[test]
    fn an_exclusion_wins_over_a_pattern() {
        let selection = Selection {
            devices: vec!["mlx5_*".into()],
            excluded: vec!["mlx5_1".into()],
            ..Selection::default()
        };

        assert!(selection.wants_device("mlx5_0"));
        assert!(!selection.wants_device("mlx5_1"));
        assert!(!selection.wants_device("efa_0"));
        assert!(!selection.wants_processes());
    }

    #[test]
    fn naming_a_process_leaves_out_all_else() {
        let selection = Selection {
            pids: vec![7],
            ..Selection::default()
        };

        assert!(selection.wants_pid(7));
        assert!(!selection.wants_pid(8));
        assert!(!selection.wants_device("mlx5_0"));
    }

    #[test]
    fn a_root_has_its_own_host_name_without_the_domain() {
        let tree = Tree::new();
        tree.write("proc/sys/kernel/hostname", "gpu01.example.org\n");

        assert_eq!(host_name(&tree.selection()), "gpu01");
    }
}
