//! How to reach Prometheus or VictoriaMetrics, to read from it or to write to it.

use anyhow::{Context, Error, Result};
use fabtop_prometheus::{Credentials, Endpoint};
use std::path::PathBuf;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Prometheus")]
pub struct AccessArgs {
    /// A file with the bearer token [default: $FABTOP_PROMETHEUS_TOKEN]
    #[arg(long, value_name = "FILE")]
    prometheus_token_file: Option<PathBuf>,
    /// A file with user:password [default: $FABTOP_PROMETHEUS_BASIC]
    #[arg(long, value_name = "FILE")]
    prometheus_basic_file: Option<PathBuf>,
    /// PEM certificates to trust [default: the system's]
    #[arg(long, value_name = "FILE")]
    prometheus_ca_file: Option<PathBuf>,
}

/// Never from an argument, which every user can see.
pub fn secret(file: Option<&PathBuf>, variable: &str) -> Result<Option<String>> {
    let Some(path) = file else {
        return Ok(std::env::var(variable)
            .ok()
            .filter(|secret| !secret.is_empty()));
    };
    Some(super::read_text(path)?.trim().to_owned())
        .filter(|secret| !secret.is_empty())
        .map(Some)
        .with_context(|| format!("{} is empty; put the secret in it", path.display()))
}

impl AccessArgs {
    pub fn endpoint(&self, url: &str) -> Result<Endpoint> {
        let credentials = Credentials {
            token: secret(
                self.prometheus_token_file.as_ref(),
                "FABTOP_PROMETHEUS_TOKEN",
            )?,
            basic: secret(
                self.prometheus_basic_file.as_ref(),
                "FABTOP_PROMETHEUS_BASIC",
            )?,
            authorities: self
                .prometheus_ca_file
                .as_deref()
                .map(super::read_text)
                .transpose()?
                .map(String::into_bytes),
        };
        Endpoint::new(url, &credentials).map_err(Error::msg)
    }
}
