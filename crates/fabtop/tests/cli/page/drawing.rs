//! Reads a chart or the timeline as a person would: by measuring against the labels of its axes.

use crate::browser::{Browser, Point};
use crate::support::text;
use serde::Deserialize;
use serde_json::{Value, json};

/// A zone that is half an hour off the hours of UTC, and has no summer time.
pub const ZONE: &str = "Asia/Kolkata";
const ZONE_OFFSET: &str = "+05:30";

const MEASURE: &str = "
    const plot = document.querySelector(arguments[0]);
    plot.scrollIntoView({block: 'center'});
    const all = (selector) => [...plot.querySelectorAll(selector)];
    const ticks = (selector, coordinate) => all(selector).map((tick) => ({
        at: Number(tick.querySelector('line').getAttribute(coordinate)),
        labels: [...tick.querySelectorAll('text')].map((label) => label.textContent),
    }));
    const extents = (selector) => all(selector).map((shape) => ({
        x: shape.x.baseVal.value,
        width: shape.width.baseVal.value,
    }));

    return {
        corner: plot.getBoundingClientRect().toJSON(),
        time_ticks: ticks('.time-tick', 'x1'),
        value_ticks: ticks('.value-tick', 'y1'),
        outline: plot.querySelector('.line-0 .stroke')?.getAttribute('d') ?? '',
        gaps: extents('.gap'),
        episodes: extents('.episode.critical rect'),
    };";

/// The seconds since 1970 of a time in RFC 3339.
#[track_caller]
pub fn seconds(time: &Value) -> f64 {
    match fabtop_model::time::deserialize(time.clone()) {
        Ok(nanos) => nanos as f64 / 1e9,
        Err(error) => panic!("{time}: {error}"),
    }
}

/// A time as RFC 3339.
pub fn rfc3339(seconds: f64) -> String {
    fabtop_model::time::rfc3339((seconds * 1e3).round() as i64 * 1_000_000)
}

/// The seconds since 1970 of a date and a time on the reader's clock.
pub fn on_the_clock(date: &str, clock: &str) -> f64 {
    let padding = if clock.len() == "14:05".len() {
        ":00"
    } else {
        ""
    };
    seconds(&json!(format!("{date}T{clock}{padding}{ZONE_OFFSET}")))
}

/// The selector of a chart's drawing.
pub fn chart(title: &str) -> String {
    format!(".chart[data-title=\"{title}\"] .plot")
}

#[derive(Debug, Deserialize)]
pub struct Tick {
    at: f64,
    pub labels: Vec<String>,
}

/// A stretch of the axis of time, in pixels.
#[derive(Debug, Deserialize)]
pub struct Extent {
    pub x: f64,
    pub width: f64,
}

/// What one drawing shows at one instant.
#[derive(Debug, Deserialize)]
pub struct Drawing {
    corner: Point,
    pub time_ticks: Vec<Tick>,
    value_ticks: Vec<Tick>,
    outline: String,
    pub gaps: Vec<Extent>,
    pub episodes: Vec<Extent>,
    /// The date of ticks that bear none, which the timeline gives in words.
    #[serde(skip)]
    date: String,
}

impl Drawing {
    /// Waits for a drawing with a scale, and measures it.
    pub fn of(browser: &Browser, selector: &str) -> Drawing {
        browser.wait_for(&format!("{selector} .time-tick + .time-tick"));
        browser.wait_for_text(".time-shown", "-");

        let measures = browser.script_with(MEASURE, json!([selector]));
        let mut drawing: Drawing = serde_json::from_value(measures).unwrap();

        let shown = browser.texts(".time-shown").concat();
        let date = shown.split(' ').find(|word| word.contains('-'));
        drawing.date = date.unwrap().to_owned();
        drawing
    }

    /// The time that each tick's labels name.
    pub fn tick_times(&self) -> Vec<f64> {
        let mut date = &self.date;
        let mut times = Vec::new();

        for Tick { labels, .. } in &self.time_ticks {
            if labels[0].contains('-') {
                times.push(on_the_clock(&labels[0], "00:00"));
            } else {
                date = labels.get(1).unwrap_or(date);
                times.push(on_the_clock(date, &labels[0]));
            }
        }
        times
    }

    /// Where a time lies, going by the first tick and the last.
    pub fn x(&self, time: f64) -> f64 {
        let times = self.tick_times();
        let last = times.len() - 1;
        let share = (time - times[0]) / (times[last] - times[0]);

        let first_x = self.time_ticks[0].at;
        first_x + share * (self.time_ticks[last].at - first_x)
    }

    /// A place in the window that is at this time, and below the timeline's marks.
    pub fn point(&self, time: f64) -> Point {
        Point {
            x: self.corner.x + self.x(time),
            y: self.corner.y + 50.0,
        }
    }

    /// The value of the first line at a time, or `None` where it is not drawn.
    pub fn value(&self, time: f64) -> Option<f64> {
        let y = self.level_at(self.x(time))?;
        let bottom = self.value_ticks.first()?;
        let top = self.value_ticks.last()?;

        let low = tick_value(&bottom.labels[0]);
        let share = (bottom.at - y) / (bottom.at - top.at);
        Some(low + share * (tick_value(&top.labels[0]) - low))
    }

    /// The outline is made of runs such as `M42,8V8H50V112H58`.
    fn level_at(&self, x: f64) -> Option<f64> {
        for run in self.outline.split('M').skip(1) {
            let mut steps = run.split('V');
            let mut left: f64 = steps.next()?.split(',').next()?.parse().unwrap();

            for step in steps {
                let (y, right) = step.split_once('H').unwrap();
                let right: f64 = right.parse().unwrap();
                if (left..=right).contains(&x) {
                    return y.parse().ok();
                }
                left = right;
            }
        }
        None
    }

    /// Asserts that the first line has this value at this time, to within a pixel.
    #[track_caller]
    pub fn assert_value(&self, time: f64, expected: Option<f64>) {
        let drawn = self.value(time);
        let (Some(drawn), Some(expected)) = (drawn, expected) else {
            return assert_eq!(drawn, expected, "at {}: {self:?}", rfc3339(time));
        };

        let pixel = tick_value(&self.value_ticks.last().unwrap().labels[0]) / 100.0;
        let is_close = (drawn - expected).abs() <= pixel;
        assert!(is_close, "{drawn} for {expected} at {}", rfc3339(time));
    }

    /// Whether one of these stretches runs between two times, to within some pixels.
    pub fn has(&self, extents: &[Extent], start: f64, end: f64) -> bool {
        const PIXELS: f64 = 3.0;

        extents.iter().any(|Extent { x, width }| {
            (x - self.x(start)).abs() < PIXELS && (x + width - self.x(end)).abs() < PIXELS
        })
    }
}

/// The value of a label such as `50%` or `1.5G`.
fn tick_value(label: &str) -> f64 {
    for (suffix, factor) in [("%", 0.01), ("k", 1e3), ("M", 1e6), ("G", 1e9)] {
        if let Some(digits) = label.strip_suffix(suffix) {
            return digits.parse::<f64>().unwrap() * factor;
        }
    }
    label.parse().unwrap()
}

/// The time that a parameter of the page's address holds.
pub fn picked(browser: &Browser, name: &str) -> Option<f64> {
    let script = "return new URLSearchParams(location.hash.split('?')[1]).get(arguments[0])";
    let time = browser.script_with(script, json!([name]));

    (!text(&time).is_empty()).then(|| seconds(&time))
}
