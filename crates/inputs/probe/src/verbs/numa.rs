//! Keeping a thread near its adapter.

#![allow(unsafe_code)]

use libc::cpu_set_t;

/// While this lives, the thread runs only on the processors of one NUMA node.
pub struct Pinned {
    before: cpu_set_t,
}

impl Pinned {
    /// Narrows the thread's affinity. If the launcher gave it none of the node, it stays as it is.
    pub fn to_node(node: Option<u32>) -> Option<Pinned> {
        let list =
            std::fs::read_to_string(format!("/sys/devices/system/node/node{}/cpulist", node?));
        Pinned::to_cpus(&parse_cpu_list(&list.ok()?)?)
    }

    fn to_cpus(cpus: &[usize]) -> Option<Pinned> {
        let before = affinity()?;
        let mut near = before;

        for cpu in 0..libc::CPU_SETSIZE as usize {
            if !cpus.contains(&cpu) {
                // SAFETY: The number is within the set.
                unsafe { libc::CPU_CLR(cpu, &mut near) };
            }
        }

        // The kernel refuses an empty set.
        if !set_affinity(&near) {
            tracing::debug!("no allowed processor is on the adapter's NUMA node");
            return None;
        }
        Some(Pinned { before })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        set_affinity(&self.before);
    }
}

fn affinity() -> Option<cpu_set_t> {
    // SAFETY: A set is plain bits, and the kernel is told its size.
    unsafe {
        let mut set = std::mem::zeroed();
        (libc::sched_getaffinity(0, size_of::<cpu_set_t>(), &mut set) == 0).then_some(set)
    }
}

fn set_affinity(set: &cpu_set_t) -> bool {
    // SAFETY: The kernel is told the set's size.
    unsafe { libc::sched_setaffinity(0, size_of::<cpu_set_t>(), set) == 0 }
}

/// Reads a list such as `0-3,8`.
fn parse_cpu_list(list: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();

    for range in list.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }

    Some(cpus)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed() -> Vec<usize> {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let list = status
            .lines()
            .find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        parse_cpu_list(list.unwrap()).unwrap()
    }

    #[test]
    fn a_thread_is_narrowed_within_what_it_was_given_and_then_set_free() {
        let given = allowed();

        let pinned = Pinned::to_cpus(&given[..1]);
        assert_eq!(allowed(), given[..1]);
        assert!(Pinned::to_cpus(&given[1..]).is_none());
        assert_eq!(allowed(), given[..1]);

        drop(pinned);
        assert_eq!(allowed(), given);
    }

    #[test]
    fn lists_have_ranges_and_a_node_may_have_no_processor() {
        assert_eq!(parse_cpu_list("0-2,8\n"), Some(vec![0, 1, 2, 8]));
        assert_eq!(parse_cpu_list("\n"), None);
    }
}
