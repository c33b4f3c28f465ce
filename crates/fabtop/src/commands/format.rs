//! The flags of a command that prints text, JSON or CSV.

/// `--format`, and `--json` for short.
#[derive(clap::Args)]
pub struct FormatArgs {
    /// What to print
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,
    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

/// What is printed.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For people to read
    Text,
    /// The same as --json
    Json,
    /// A sheet, with a row for each cable or each thing to mend
    Csv,
}

impl FormatArgs {
    /// The format that either flag chose.
    pub fn chosen(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}
