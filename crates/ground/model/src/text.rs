//! Small pieces of wording that findings and views share.

use std::borrow::Cow;

const DECIMAL_PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];

/// Text from a device or a file, with whatever could steer a terminal replaced.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(steers_terminal) {
        Cow::Owned(text.replace(steers_terminal, "\u{fffd}"))
    } else {
        Cow::Borrowed(text)
    }
}

fn steers_terminal(letter: char) -> bool {
    let breaks_or_reverses = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    letter.is_control() || breaks_or_reverses
}

/// The first `max` items, and how many more there are.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>, max: usize) -> String {
    let mut items = items.into_iter();

    let mut shown = Vec::new();
    for item in items.by_ref().take(max) {
        shown.push(item.to_string());
    }
    let shown = shown.join(", ");

    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A number with its noun, as in `1 switch` and `2 switches`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);

    if number == 1 {
        format!("1 {noun}")
    } else if noun.ends_with("ch") || noun.ends_with("ss") {
        format!("{number} {noun}es")
    } else {
        format!("{number} {noun}s")
    }
}

/// A share as a whole percentage.
pub fn percent(fraction: impl Into<f64>) -> String {
    format!("{:.0}%", fraction.into() * 100.0)
}

/// A value in three figures with a decimal prefix, as in `52.0 Gb/s`.
pub fn scaled(mut value: f64, unit: &str) -> String {
    // The limits lie just under the round numbers, since printing rounds up to those.
    let mut power = 0;
    while value.abs() >= 999.5 && power + 1 < DECIMAL_PREFIXES.len() {
        value /= 1000.0;
        power += 1;
    }

    let is_exact = power == 0 && value.fract() == 0.0;
    let decimals = if is_exact || value.abs() >= 99.95 {
        0
    } else if value.abs() >= 9.995 {
        1
    } else {
        2
    };

    let text = format!("{value:.decimals$} {}{unit}", DECIMAL_PREFIXES[power]);
    text.trim_end().to_owned()
}

/// Traffic in bits a second, as people compare it with a link's rate.
pub fn bit_rate(bytes_per_second: f64) -> String {
    scaled(bytes_per_second * 8.0, "b/s")
}

/// A length of time in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        0.0 => "0 s".into(),
        ..1e-6 => format!("{:.2} ns", seconds * 1e9),
        ..1e-3 => format!("{:.0} us", seconds * 1e6),
        ..0.9995 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// One word of a shell command that advice offers for pasting.
pub fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.:/".contains(letter);

    if text.chars().all(is_plain) && !text.starts_with('-') {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for anything. Letter case is ignored.
pub fn matches(pattern: &str, text: &str) -> bool {
    let pattern = pattern.to_lowercase();
    let text = text.to_lowercase();

    let pieces: Vec<&str> = pattern.split('*').collect();
    let [first, middle @ .., last] = pieces.as_slice() else {
        return pattern == text;
    };

    let Some(mut rest) = text.strip_prefix(first) else {
        return false;
    };
    for piece in middle {
        let Some((_, after)) = rest.split_once(piece) else {
            return false;
        };
        rest = after;
    }

    rest.ends_with(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_have_three_digits() {
        assert_eq!(bit_rate(6.5e9), "52.0 Gb/s");
        assert_eq!(scaled(999.9, "B"), "1.00 kB");
        assert_eq!(scaled(7.0, ""), "7");
    }

    #[test]
    fn a_star_stands_for_anything() {
        assert!(matches("mlx*_1*", "MLX5_10"));
        assert!(matches("*", ""));
        assert!(!matches("a*a", "a"));
        assert!(!matches("mlx5_1", "mlx5_10"));
    }

    #[test]
    fn hostile_text_stays_text() {
        assert_eq!(printable("a\x1b[2J\nb"), "a\u{fffd}[2J\u{fffd}b");
        assert_eq!(shell_word("a;b'c"), r"'a;b'\''c'");
    }

    #[test]
    fn a_long_list_says_how_much_it_leaves_out() {
        assert_eq!(listed(1..=5, 2), "1, 2 and 3 more");
        assert_eq!(listed(1..=2, 2), "1, 2");
    }
}
