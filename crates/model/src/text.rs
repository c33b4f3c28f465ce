//! Wording that findings and views share.

use std::borrow::Cow;

/// Text from a device or a file, with whatever could steer a terminal replaced.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.contains(steers) { text.replace(steers, "\u{fffd}").into() } else { text.into() }
}

/// The first `most` items, and how many more there are.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `1 switch`, `2 switches`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with("ss") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

pub fn percent(fraction: impl Into<f64>) -> String {
    format!("{:.0}%", fraction.into() * 100.0)
}

/// Three figures and a decimal prefix, as in `52.0 Gb/s`.
pub fn scaled(value: f64, unit: &str) -> String {
    let power = if value.abs() < 999.5 { 0 } else { (((value.abs() / 999.5).log10() / 3.0) as usize + 1).min(6) };
    let value = value / 1000f64.powi(power as i32);
    let decimals = match value.abs() {
        size if size >= 99.95 || (power == 0 && value.fract() == 0.0) => 0,
        size if size >= 9.995 => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {}{unit}", ["", "k", "M", "G", "T", "P", "E"][power]).trim_end().to_owned()
}

pub fn bit_rate(bytes_per_second: f64) -> String {
    scaled(bytes_per_second * 8.0, "b/s")
}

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
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c)) && !text.starts_with('-');
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Whether `text` fits `pattern`, in which `*` stands for anything. Letter case is ignored.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.to_lowercase(), text.to_lowercase());
    let Some((fixed, last)) = pattern.rsplit_once('*') else { return pattern == text };
    let mut parts = fixed.split('*');
    let rest = text.strip_prefix(parts.next().unwrap_or(""));
    parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_and_patterns_read_as_expected() {
        assert_eq!([bit_rate(6.5e9), scaled(999.9, "B"), scaled(7.0, "")], ["52.0 Gb/s", "1.00 kB", "7"]);
        assert!(
            matches("mlx*_1*", "MLX5_10")
                && matches("*", "")
                && !matches("a*a", "a")
                && !matches("mlx5_1", "mlx5_10")
        );
        assert_eq!(printable("a\x1b[2J\nb"), "a\u{fffd}[2J\u{fffd}b");
        assert_eq!(shell_word("a;b'c"), r"'a;b'\''c'");
    }
}
