//! The log on standard error. Each entry is one line, whatever a node or a file has put in it.

use fabtop_model::text::printable;
use std::fmt;
use std::io::{self, Write};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Starts the log.
pub fn start(is_verbose: bool) {
    let level = if is_verbose {
        Level::DEBUG
    } else {
        Level::INFO
    };

    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(io::stderr)
        // Its report of a closed standard error would go to that same stream, and panic.
        .log_internal_errors(false)
        .event_format(Line {
            is_for_journal: goes_to_journal(),
        })
        .init();
}

/// Tells why the program ends.
pub fn fatal(error: &anyhow::Error) {
    let message = format!("{error:#}");

    if goes_to_journal() {
        tracing::error!("{message}");
    } else {
        // There is nowhere left to report a closed standard error.
        let _ = writeln!(io::stderr(), "fabtop-sm: {}", printable(&message));
    }
}

/// A service's children inherit the variable, so it counts only if it names this very stream.
fn goes_to_journal() -> bool {
    let Ok(stream) = rustix::fs::fstat(io::stderr()) else {
        return false;
    };

    let identity = format!("{}:{}", stream.st_dev, stream.st_ino);
    std::env::var("JOURNAL_STREAM").is_ok_and(|journal| journal == identity)
}

struct Line {
    /// The journal adds the time itself, and takes the priority from the start of the line.
    is_for_journal: bool,
}

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let level = *event.metadata().level();

        if self.is_for_journal {
            write!(writer, "<{}>", syslog_priority(level))?;
        } else {
            SystemTime.format_time(&mut writer)?;
            write!(writer, " {level:>5} ")?;
        }

        let mut message = String::new();
        context.format_fields(Writer::new(&mut message), event)?;
        writeln!(writer, "{}", printable(&message))
    }
}

fn syslog_priority(level: Level) -> libc::c_int {
    match level {
        Level::ERROR => libc::LOG_ERR,
        Level::WARN => libc::LOG_WARNING,
        Level::INFO => libc::LOG_INFO,
        _ => libc::LOG_DEBUG,
    }
}
