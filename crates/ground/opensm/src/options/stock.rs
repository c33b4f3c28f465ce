//! OpenSM's defaults for the options that are not honoured.
//!
//! `opensm --create-config` writes out every option. A site has chosen only those that differ.

use super::parse::UNSET;
use crate::number;
use std::path::Path;

/// The flags that are on. All others are off.
const FLAGS: [&str; 12] = [
    "accum_log_file",
    "exit_on_fatal",
    "fsync_high_avail_files",
    "ipoib_mcgroup_creation_validation",
    "keep_pkey_indexes",
    "m_key_lookup",
    "mcgroup_join_validation",
    "perfmgr_log_errors",
    "perfmgr_query_cpi",
    "perfmgr_redir",
    "perfmgr_rm_nodes",
    "use_mfttop",
];

/// The numbers that are not 0.
const NUMBERS: [(&str, u64); 16] = [
    ("cc_max_outstanding_mads", 500),
    ("console_port", 10_000),
    ("fdr10", 1),
    ("force_link_speed", 15),
    ("force_link_speed_ext", 31),
    ("force_link_width", 255),
    ("log_flags", 3),
    ("long_transaction_timeout", 500),
    ("max_msg_fifo_timeout", 10_000),
    ("max_smps_timeout", 600_000),
    ("max_wire_smps2", 4),
    ("nue_max_num_vls", 1),
    ("perfmgr_max_outstanding_queries", 500),
    ("perfmgr_sweep_time_s", 180),
    ("perfmgr_xmit_wait_threshold", 65_535),
    ("transaction_retries", 3),
];

/// The texts that are set.
const TEXTS: [(&str, &str); 4] = [
    ("cc_sw_cong_setting_credit_starvation_return_delay", "0:0"),
    ("console", "off"),
    ("dump_files_dir", "/var/log/"),
    ("log_file", "/var/log/opensm.log"),
];

/// The files that lie beside `opensm.conf`.
const FILES: [(&str, &str); 4] = [
    ("per_module_logging_file", "per-module-logging.conf"),
    ("prefix_routes_file", "prefix-routes.conf"),
    ("qos_policy_file", "qos-policy.conf"),
    ("torus_config", "torus-2QoS.conf"),
];

/// Whether the option has this value by default. A vendor's option is taken to be off.
pub(super) fn has(name: &str, value: &str) -> bool {
    if FLAGS.contains(&name) {
        return value == "TRUE";
    }
    if let Some(usual) = default_in(&NUMBERS, name) {
        return number::parse(value) == Some(usual);
    }
    if value == UNSET || value.eq_ignore_ascii_case("false") {
        return true;
    }

    if let Some(file) = default_in(&FILES, name) {
        let is_in = |folder: &&str| Path::new(folder).join(file) == Path::new(value);
        return crate::SITE_FOLDERS.iter().any(is_in);
    }

    // Some options have a service level before their number.
    let is_zero = |word| number::parse(word) == Some(0);
    default_in(&TEXTS, name) == Some(value) || value.split_whitespace().all(is_zero)
}

fn default_in<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    let entry = table.iter().find(|(option, _)| *option == name);
    entry.map(|&(_, usual)| usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_is_known_in_any_spelling_and_distribution() {
        assert!(has("log_flags", "0x03") && has("log_flags", "3"));
        assert!(has("torus_config", "/etc/rdma/torus-2QoS.conf"));
        assert!(!has("torus_config", "/site/torus-2QoS.conf"));
    }

    #[test]
    fn turning_a_default_off_is_a_choice() {
        assert!(!has("use_mfttop", "FALSE"));
        assert!(!has("force_link_speed", "0"));
    }
}
