//! Generated topologies, each named by a form such as `fat-tree:8,6,6`.

mod builder;
mod ethernet;

pub(crate) use ethernet::ethernet;

use crate::tofu;
use builder::Builder;
use fabtop_model::Topology;

/// Every form, as help and errors list them.
pub const FORMS: &str = "fat-tree:LEAVES,HOSTS,SPINES, fat-tree3:PODS,RADIX[,HOSTS], \
    rails:HOSTS,RAILS, ring:N, torus:XxY[xZ][,HOSTS], dragonfly+:GROUPS,RADIX or tofu:XxYxZ";

/// The largest number in a form. A switch with two such sets of ports can still number them.
const MAX_SIZE: usize = 120;

/// The most adapters in one host.
const MAX_RAILS: usize = 16;

/// The simulator keeps a route for each pair of switch and host, which limits their number.
const MAX_HOSTS: usize = 20_000;

/// A cell of TofuD has 12 hosts, but each has a switch of its own, and so counts as five.
const HOSTS_PER_TOFU_CELL: usize = 60;

/// Why a form gives no topology.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FormError {
    /// The form's name or its numbers are wrong.
    #[error("\"{0}\" is no topology; the forms are {FORMS}, with sizes from 1 to {MAX_SIZE}")]
    Unknown(String),
    /// The topology would be too large.
    #[error("\"{0}\" has more than the {MAX_HOSTS} hosts that can be simulated")]
    TooLarge(String),
}

/// Generates a topology without LIDs or routes. A name alone gives a small one of its kind.
pub fn topology(text: &str) -> Result<Topology, FormError> {
    let form = Form::parse(text).ok_or_else(|| FormError::Unknown(text.into()))?;
    if form.hosts() > MAX_HOSTS {
        return Err(FormError::TooLarge(text.into()));
    }

    let mut topology = form.generate();
    topology.simulated = true;
    Ok(topology)
}

/// A kind of topology with its sizes. A field `hosts` is for each leaf, except in `Rails`.
#[derive(Clone, Copy)]
enum Form {
    FatTree {
        leaves: usize,
        hosts: usize,
        spines: usize,
    },
    ThreeLevels {
        pods: usize,
        radix: usize,
        hosts: usize,
    },
    Rails {
        hosts: usize,
        rails: usize,
    },
    Dragonfly {
        groups: usize,
        radix: usize,
    },
    Torus {
        size: [usize; 3],
        hosts: usize,
    },
    Tofu {
        size: [usize; 3],
    },
}

impl Form {
    fn parse(text: &str) -> Option<Form> {
        let (name, sizes) = match text.split_once(':') {
            Some(parts) => parts,
            None => (text, default_sizes(text)?),
        };

        match name {
            "ring" | "torus" | "tofu" => Form::parse_grid(name, sizes),
            _ => Form::parse_tree(name, sizes),
        }
    }

    fn parse_tree(name: &str, sizes: &str) -> Option<Form> {
        let form = match (name, numbers(sizes, ',')?.as_slice()) {
            ("fat-tree", &[leaves, hosts, spines]) => Form::FatTree {
                leaves,
                hosts,
                spines,
            },
            ("fat-tree3", &[pods, radix @ 2..=MAX_SIZE]) => {
                let hosts = radix / 2;
                Form::ThreeLevels { pods, radix, hosts }
            }
            ("fat-tree3", &[pods, radix @ 2..=MAX_SIZE, hosts]) => {
                Form::ThreeLevels { pods, radix, hosts }
            }
            ("rails", &[hosts, rails @ ..=MAX_RAILS]) => Form::Rails { hosts, rails },
            ("dragonfly+", &[groups @ 2..=MAX_SIZE, radix @ 2..=MAX_SIZE]) => {
                Form::Dragonfly { groups, radix }
            }
            _ => return None,
        };

        Some(form)
    }

    fn parse_grid(name: &str, sizes: &str) -> Option<Form> {
        let (axes, hosts) = sizes.split_once(',').unwrap_or((sizes, "1"));
        let hosts = number(hosts)?;

        let size = match *numbers(axes, 'x')?.as_slice() {
            [x] => [x, 1, 1],
            [x, y] => [x, y, 1],
            [x, y, z] => [x, y, z],
            _ => return None,
        };

        if name != "tofu" {
            return Some(Form::Torus { size, hosts });
        }

        let fits = size.iter().all(|&size| size <= tofu::MAX_AXIS_SIZE);
        fits.then_some(Form::Tofu { size })
    }

    /// How many hosts it counts as.
    fn hosts(self) -> usize {
        match self {
            Form::FatTree { leaves, hosts, .. } => leaves * hosts,
            Form::ThreeLevels { pods, radix, hosts } => pods * radix / 2 * hosts,
            Form::Rails { hosts, rails } => hosts * rails,
            Form::Dragonfly { groups, radix } => groups * radix * radix / 4,
            Form::Torus { size, hosts } => size.iter().product::<usize>() * hosts,
            Form::Tofu { size } => size.iter().product::<usize>() * HOSTS_PER_TOFU_CELL,
        }
    }

    fn generate(self) -> Topology {
        let builder = Builder::default();

        match self {
            Form::FatTree {
                leaves,
                hosts,
                spines,
            } => builder.fat_tree(leaves, hosts, spines),
            Form::ThreeLevels { pods, radix, hosts } => builder.three_levels(pods, radix, hosts),
            Form::Rails { hosts, rails } => builder.rails(hosts, rails),
            Form::Dragonfly { groups, radix } => builder.dragonfly(groups, radix),
            Form::Torus { size, hosts } => builder.torus(size, hosts),
            Form::Tofu { size } => tofu::topology(size),
        }
    }
}

fn default_sizes(name: &str) -> Option<&'static str> {
    match name {
        "fat-tree" => Some("8,6,6"),
        "fat-tree3" | "dragonfly+" => Some("4,6"),
        "rails" => Some("16,4"),
        "ring" => Some("6"),
        "torus" => Some("4x3x3"),
        "tofu" => Some("3x2x1"),
        _ => None,
    }
}

fn numbers(text: &str, separator: char) -> Option<Vec<usize>> {
    text.split(separator).map(number).collect()
}

fn number(text: &str) -> Option<usize> {
    let number = text.parse().ok()?;
    (1..=MAX_SIZE).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_size(form: &str, switches: usize, hosts: usize, links: usize) {
        let topology = topology(form).unwrap();

        assert_eq!(topology.switches().count(), switches);
        assert_eq!(topology.host_ports().count(), hosts);
        assert_eq!(topology.links().count(), links);
    }

    #[test]
    fn a_name_alone_gives_a_small_topology() {
        assert_size("fat-tree", 8 + 6, 48, 48 + 48);
    }

    #[test]
    fn three_levels_have_full_bisection_unless_the_hosts_are_given() {
        assert_size("fat-tree3:4,4", 8 + 8 + 4, 16, 16 + 16 + 16);
        assert_size("fat-tree3:4,4,5", 8 + 8 + 4, 40, 40 + 16 + 16);
    }

    #[test]
    fn an_axis_of_two_has_one_cable_and_not_two() {
        assert_size("torus:3x2", 6, 6, 6 + 6 + 3);
    }

    #[test]
    fn each_spine_of_a_dragonfly_reaches_every_other_group() {
        assert_size("dragonfly+:3,4", 6 + 6, 12, 12 + 12 + 6);
    }

    #[test]
    fn each_rail_has_leaves_of_its_own() {
        assert_size("rails:9,2", 4 + 8, 18, 18 + 32);
    }

    #[test]
    fn a_malformed_form_is_refused() {
        let forms = [
            "mesh",
            "fat-tree:8,6",
            "ring:0",
            "ring:121",
            "torus:2x2x2x2",
            "rails:4,17",
            "tofu:33",
            "dragonfly+:1,4",
        ];

        for form in forms {
            assert_eq!(topology(form), Err(FormError::Unknown(form.into())));
        }
    }

    #[test]
    fn a_form_with_too_many_hosts_is_refused_before_it_is_built() {
        let form = "torus:100x100x100";

        assert_eq!(topology(form), Err(FormError::TooLarge(form.into())));
    }
}
