//! Describing the shapes of several subnets as one.

use fabtop_model::{Family, Shape};

/// How many different shapes a summary spells out.
const MAX_DESCRIBED_SHAPES: usize = 4;

/// Adds up the subnets' switches, and keeps the worst oversubscription of each level.
///
/// A subnet of one switch has no shape. The result has none if no subnet has.
pub(super) fn combine(subnets: &[Option<Shape>]) -> Option<Shape> {
    let mut shapes = subnets.iter().flatten();
    let mut whole = shapes.next()?.clone();

    for shape in shapes {
        if shape.kind != whole.kind {
            whole.kind = Family::Other;
        }

        combine_by_level(&mut whole.levels, &shape.levels, usize::saturating_add);
        combine_by_level(
            &mut whole.oversubscription,
            &shape.oversubscription,
            f64::max,
        );
        whole.asymmetry.extend_from_slice(&shape.asymmetry);
    }

    whole.summary = summary(subnets);
    Some(whole)
}

fn combine_by_level<T: Copy>(whole: &mut Vec<T>, subnet: &[T], combine: fn(T, T) -> T) {
    for (level, &value) in subnet.iter().enumerate() {
        match whole.get_mut(level) {
            Some(known) => *known = combine(*known, value),
            None => whole.push(value),
        }
    }
}

fn summary(subnets: &[Option<Shape>]) -> String {
    let mut summaries = Vec::new();
    for shape in subnets {
        let summary = match shape {
            Some(shape) => shape.summary.as_str(),
            None => "single switch",
        };

        if !summaries.contains(&summary) {
            summaries.push(summary);
        }
    }

    if let [only] = summaries.as_slice() {
        return format!("{} like subnets: {only}", subnets.len());
    }

    if summaries.len() > MAX_DESCRIBED_SHAPES {
        summaries.truncate(MAX_DESCRIBED_SHAPES);
        summaries.push("others");
    }

    format!("{} subnets: {}", subnets.len(), summaries.join("; "))
}
