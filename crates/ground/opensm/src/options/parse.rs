//! Reading the lines of `opensm.conf`.

use super::{Key, Options, stock};
use crate::mistake::{Mistake, Parsed, content_lines};
use crate::number::{self, within};
use std::path::PathBuf;

/// What OpenSM writes for a text that is not set.
pub(super) const UNSET: &str = "(null)";

/// The options whose misspelling changes a subnet most. Vendors add so many options that other
/// unknown names cannot be taken for mistakes.
const OFTEN_TYPED: [&str; 9] = [
    "allow_both_pkeys",
    "m_key_lease_period",
    "m_key_protection_level",
    "partition_config_file",
    "root_guid_file",
    "routing_engine",
    "sm_priority",
    "subnet_prefix",
    "sweep_interval",
];
const MAX_TYPING_ERRORS: usize = 2;

const MAX_U32: u64 = u32::MAX as u64;

/// Why a line sets nothing.
pub(super) enum Unused {
    UnknownName,
    /// The value is not this.
    Expected(String),
}

impl From<String> for Unused {
    fn from(expected: String) -> Unused {
        Unused::Expected(expected)
    }
}

impl Options {
    /// Reads the text of `opensm.conf`. Of two lines for one option, the later holds.
    pub fn parse(text: &str) -> Parsed<Options> {
        let mut options = Options::default();
        let mut mistakes = Vec::new();
        let mut never_enforces = false;

        for (line, content) in content_lines(text) {
            let (name, value) = content
                .split_once(char::is_whitespace)
                .unwrap_or((content, ""));
            let value = value.trim().trim_matches(['"', '\'']);

            let outcome = match name {
                "no_partition_enforcement" => flag(value).map(|is_on| never_enforces = is_on),
                _ => options.set(name, value),
            };

            match outcome {
                Ok(()) => mistakes.extend(options.note_line(name, line)),
                Err(Unused::UnknownName) => mistakes.extend(options.note_other(name, value, line)),
                Err(Unused::Expected(expected)) => {
                    mistakes.push(Mistake::fatal(line, format!("{name} must be {expected}")));
                }
            }
        }

        if never_enforces {
            options.enforces_inbound = false;
            options.enforces_outbound = false;
        }

        Parsed {
            value: options,
            mistakes,
        }
    }

    fn note_line(&mut self, name: &str, line: usize) -> Option<Mistake> {
        let earlier = self.lines.insert(name.to_owned(), line)?;

        let message = format!("{name} is also on line {earlier}, which this overrides; remove one");
        Some(Mistake::harmless(line, message))
    }

    fn note_other(&mut self, name: &str, value: &str, line: usize) -> Option<Mistake> {
        let is_name_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if !name.chars().all(is_name_part) || value.starts_with('=') {
            // The line is not quoted, since it may hold a key.
            let message = "write an option's name, a space and its value".to_owned();
            return Some(Mistake::fatal(line, message));
        }

        if value.is_empty() {
            // This may be a key that has lost the space before it, or its line.
            let has_number =
                name.contains("0x") || name.ends_with(|end: char| end.is_ascii_digit());
            let message = "write an option's name, a space and its value".to_owned();
            return has_number.then(|| Mistake::fatal(line, message));
        }

        if !stock::has(name, value) {
            self.unhonoured.push(name.to_owned());
        }

        if value != "TRUE" && value.eq_ignore_ascii_case("true") {
            let message = format!("OpenSM takes {name} {value} for FALSE; write TRUE, in capitals");
            return Some(Mistake::doubtful(line, message));
        }

        let lower_case = name.to_ascii_lowercase();
        let is_near = |known: &&str| {
            known.len().abs_diff(name.len()) <= MAX_TYPING_ERRORS
                && strsim::osa_distance(known, &lower_case) <= MAX_TYPING_ERRORS
        };
        let meant = OFTEN_TYPED.into_iter().find(is_near)?;

        let message = format!("there is no option {name}, so the line is ignored; write {meant}");
        Some(Mistake::doubtful(line, message))
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Unused> {
        match name {
            "guid" => self.guid = Some(wide_number(value)?).filter(|&guid| guid != 0),
            "m_key" => self.m_key = Key(wide_number(value)?),
            "m_key_lease_period" => self.m_key_lease_period = within(value, 0..=0xffff)?,
            "m_key_protection_level" => self.m_key_protection_level = within(value, 0..=3)?,
            "sm_key" => self.sm_key = Key(wide_number(value)?),
            "sa_key" => self.sa_key = Key(wide_number(value)?),
            "subnet_prefix" => self.subnet_prefix = wide_number(value)?,
            "lmc" => self.lmc = within(value, 0..=7)?,
            "sm_sl" => self.sm_sl = within(value, 0..=15)?,
            "packet_life_time" => self.packet_life_time = within(value, 0..=31)?,
            "vl_stall_count" => self.vl_stall_count = within(value, 0..=7)?,
            "leaf_vl_stall_count" => self.leaf_vl_stall_count = within(value, 0..=7)?,
            "head_of_queue_lifetime" => self.head_of_queue_lifetime = within(value, 0..=31)?,
            "leaf_head_of_queue_lifetime" => {
                self.leaf_head_of_queue_lifetime = within(value, 0..=31)?;
            }
            "max_op_vls" => self.max_op_vls = within(value, 1..=5)?,
            "subnet_timeout" => self.subnet_timeout = within(value, 0..=31)?,
            "local_phy_errors_threshold" => {
                self.local_phy_errors_threshold = within(value, 0..=15)?;
            }
            "overrun_errors_threshold" => self.overrun_errors_threshold = within(value, 0..=15)?,
            "partition_config_file" => self.partition_config_file = path(value),
            "part_enforce" => self.set_enforcement(value)?,
            "allow_both_pkeys" => self.allow_both_pkeys = flag(value)?,
            "sweep_interval" => self.sweep_interval = within(value, 0..=MAX_U32)?,
            "force_heavy_sweep" => self.force_heavy_sweep = flag(value)?,
            "sweep_on_trap" => self.sweep_on_trap = flag(value)?,
            "honor_guid2lid_file" => self.honor_guid2lid_file = flag(value)?,
            "routing_engine" => self.routing_engine = names(value),
            "root_guid_file" => self.root_guid_file = path(value),
            "sm_priority" => self.sm_priority = within(value, 0..=15)?,
            "sminfo_polling_timeout" => self.sminfo_polling_timeout = Some(positive(value)?),
            "polling_retry_number" => self.polling_retry_number = Some(within(value, 0..=MAX_U32)?),
            "max_wire_smps" => self.max_wire_smps = Some(within(value, 0..=MAX_U32)?),
            "transaction_timeout" => self.transaction_timeout = Some(positive(value)?),
            "no_clients_rereg" => self.no_clients_rereg = flag(value)?,
            "disable_multicast" => self.disable_multicast = flag(value)?,
            "qos" => self.qos = flag(value)?,
            _ => self.set_qos(name, value)?,
        }

        Ok(())
    }

    fn set_enforcement(&mut self, value: &str) -> Result<(), Unused> {
        if !["both", "in", "out", "off"].contains(&value) {
            return Err(Unused::Expected("both, in, out or off".to_owned()));
        }

        self.enforces_inbound = matches!(value, "both" | "in");
        self.enforces_outbound = matches!(value, "both" | "out");
        Ok(())
    }
}

fn wide_number(value: &str) -> Result<u64, String> {
    number::parse(value).ok_or_else(|| "a number of 64 bits, with 0x if it is hexadecimal".into())
}

fn positive(value: &str) -> Result<u32, String> {
    within(value, 1..=MAX_U32)
}

/// OpenSM takes any word but `TRUE` for false, so other spellings are refused as ambiguous.
fn flag(value: &str) -> Result<bool, Unused> {
    match value {
        "TRUE" => Ok(true),
        _ if value.eq_ignore_ascii_case("false") => Ok(false),
        _ => Err(Unused::Expected("TRUE or FALSE, in capitals".to_owned())),
    }
}

fn path(value: &str) -> Option<PathBuf> {
    (!value.is_empty() && value != UNSET).then(|| value.into())
}

fn names(value: &str) -> Vec<String> {
    let words = value.split([',', ' ', '\t']);
    let named = words.filter(|&word| !word.is_empty() && word != UNSET);

    named.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(text: &str) -> Vec<String> {
        let mistakes = Options::parse(text).mistakes;
        mistakes.into_iter().map(|found| found.message).collect()
    }

    #[test]
    fn values_are_read_past_comments_quotes_and_carriage_returns() {
        let text = "# site\r\nlmc\t2 # four\r\nrouting_engine \"ftree, updn\"\r\nqos TRUE\r\n";

        let parsed = Options::parse(text);

        assert_eq!(parsed.mistakes, []);
        assert_eq!(parsed.value.lmc, 2);
        assert_eq!(parsed.value.routing_engine, ["ftree", "updn"]);
        assert_eq!(parsed.value.lines["qos"], 4);
    }

    #[test]
    fn options_that_are_off_are_not_called_unhonoured() {
        let text = "perfmgr TRUE\nport_shifting FALSE\nlfts_file (null)\nscatter_ports 0\n";

        assert_eq!(Options::parse(text).value.unhonoured, ["perfmgr"]);
    }

    #[test]
    fn a_bad_value_says_what_is_expected() {
        assert_eq!(messages("lmc 8"), ["lmc must be a number from 0 to 7"]);
        assert_eq!(
            messages("qos true"),
            ["qos must be TRUE or FALSE, in capitals"]
        );
    }

    #[test]
    fn a_misspelt_option_is_told_from_a_vendors() {
        assert!(messages("routing_engin ftree")[0].ends_with("write routing_engine"));
        assert_eq!(messages("vs_key_enable 2\nar_sl_mask 0xffff"), [""; 0]);
    }

    #[test]
    fn any_option_is_on_only_in_capitals() {
        assert!(messages("use_ucast_cache true")[0].contains("for FALSE"));
        assert_eq!(messages("use_ucast_cache TRUE\nperfmgr false"), [""; 0]);
    }

    #[test]
    fn no_message_holds_a_key() {
        let text =
            "m_key 0x5ec2e7z\nm_key=0x5ec2e7\nm_key0x5ec2e7\nsm_key 0x5ec2e7\nsm_key 0x5ec2e7";

        let parsed = Options::parse(text);

        assert_eq!(parsed.mistakes.len(), 4);
        assert_eq!(parsed.value.sm_key, Key(0x5ec2e7));
        let printed = format!("{parsed:?}");
        assert!(!printed.contains("5ec2e7") && !printed.contains(&0x5ec2e7.to_string()));
    }

    #[test]
    fn the_old_switch_for_enforcement_wins_wherever_it_stands() {
        let options = Options::parse("no_partition_enforcement TRUE\npart_enforce both").value;

        assert!(!options.enforces_inbound && !options.enforces_outbound);
    }
}
