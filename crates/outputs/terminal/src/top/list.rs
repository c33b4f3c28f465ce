//! The parts that all panes are drawn from: a scrolling list, and sparklines.

use fabtop_model::Severity;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::widgets::{Row, Table};

/// How many readings a sparkline shows.
pub(super) const SPARKLINE_WIDTH: u16 = 14;

/// The bars from none to the full height.
const BARS: [char; 9] = ['_', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) struct Column {
    heading: &'static str,
    width: Constraint,
}

impl Column {
    pub fn fixed(heading: &'static str, width: u16) -> Column {
        Column {
            heading,
            width: Constraint::Length(width),
        }
    }

    /// A column that takes a share of what the fixed ones leave.
    pub fn filling(heading: &'static str) -> Column {
        Column {
            heading,
            width: Constraint::Fill(1),
        }
    }
}

/// Rows under headings, of which one is selected.
pub(super) struct List<'a> {
    pub columns: &'a [Column],
    pub row_count: usize,
    pub selected: &'a mut usize,
}

impl List<'_> {
    /// Keeps the selection within the list, and draws its page. Other rows are never formatted.
    pub fn draw(self, frame: &mut Frame, area: Rect, row: impl Fn(usize) -> Row<'static>) {
        let selected = (*self.selected).min(self.row_count.saturating_sub(1));
        *self.selected = selected;

        let below_headings = area.height.saturating_sub(1);
        let page_rows = usize::from(below_headings).max(1);
        let first = selected - selected % page_rows;
        let end = self.row_count.min(first + page_rows);

        let mut rows = Vec::new();
        for index in first..end {
            if index == selected {
                rows.push(row(index).reversed());
            } else {
                rows.push(row(index));
            }
        }

        let widths = self.columns.iter().map(|column| column.width);
        let headings = Row::new(self.columns.iter().map(|column| column.heading));
        frame.render_widget(Table::new(rows, widths).header(headings.bold()), area);
    }
}

/// Draws the last of some shares of the full height. An unknown share leaves a gap.
pub(super) fn sparkline(shares: impl DoubleEndedIterator<Item = Option<f64>>) -> String {
    let latest = shares.rev().take(SPARKLINE_WIDTH.into());
    let latest_first: Vec<char> = latest.map(bar).collect();

    latest_first.into_iter().rev().collect()
}

fn bar(share: Option<f64>) -> char {
    let Some(share) = share else {
        return ' ';
    };

    let tallest = BARS.len() - 1;
    let height = (share * tallest as f64).ceil() as usize;
    BARS[height.min(tallest)]
}

pub(super) fn colour(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Info => Color::Cyan,
        Severity::Warning => Color::Yellow,
        Severity::Critical => Color::Red,
    };

    Style::new().fg(colour)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_tells_unknown_from_zero_and_zero_from_little() {
        let shares = [None, Some(0.0), Some(0.01), Some(0.5), Some(2.5)];

        assert_eq!(sparkline(shares.into_iter()), " _▁▄█");
    }

    #[test]
    fn a_long_sparkline_keeps_its_latest_readings() {
        let shares = (0..100).map(|reading| Some(f64::from(reading / 99)));

        assert_eq!(sparkline(shares), "_____________█");
    }
}
