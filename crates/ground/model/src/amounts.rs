//! Arithmetic on measured amounts, in which what is unknown never becomes 0.

/// Adds an amount if it is known. A sum of unknown amounts stays unknown.
pub fn add_known(sum: &mut Option<f64>, amount: Option<f64>) {
    if let Some(amount) = amount {
        *sum = Some(sum.unwrap_or(0.0) + amount);
    }
}

/// The middle value, or the greater of the two.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    if values.is_empty() {
        return None;
    }

    let middle = values.len() / 2;
    let (_, median, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    Some(*median)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_is_unknown_until_an_amount_is_known() {
        let mut sum = None;

        add_known(&mut sum, None);
        assert_eq!(sum, None);

        for amount in [Some(2.0), None, Some(3.0)] {
            add_known(&mut sum, amount);
        }
        assert_eq!(sum, Some(5.0));
    }

    #[test]
    fn the_median_is_one_of_the_values() {
        assert_eq!(median([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([4.0, 1.0]), Some(4.0));
        assert_eq!(median([]), None);
    }
}
