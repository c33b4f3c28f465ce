//! How to reach Prometheus or VictoriaMetrics, to read from it or to write to it.

use super::files::read_text;
use anyhow::{Result, bail};
use fabtop_prometheus::{Credentials, Endpoint, Mapping, Preset};
use std::path::{Path, PathBuf};

/// The flags that give the credentials for a server of metrics.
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

impl AccessArgs {
    /// The server at `url`, with these credentials.
    pub fn endpoint(&self, url: &str) -> Result<Endpoint> {
        let token_file = self.prometheus_token_file.as_deref();
        let basic_file = self.prometheus_basic_file.as_deref();
        let authorities = match &self.prometheus_ca_file {
            Some(path) => Some(read_text(path)?.into_bytes()),
            None => None,
        };

        let credentials = Credentials {
            token: secret(token_file, "FABTOP_PROMETHEUS_TOKEN")?,
            basic: secret(basic_file, "FABTOP_PROMETHEUS_BASIC")?,
            authorities,
        };

        Ok(Endpoint::new(url, &credentials)?)
    }
}

/// The mappings of these presets and files.
pub fn mappings(names: &[String]) -> Result<Vec<Mapping>> {
    let mut mappings = Vec::new();

    for name in names {
        let path = Path::new(name);
        let text = match Preset::named(name) {
            Some(preset) => preset.text.to_owned(),
            None if path.exists() => read_text(path)?,
            None => bail!(
                "--mapping {name} is neither a file nor a preset; the presets are {}",
                Preset::names()
            ),
        };

        mappings.push(Mapping::parse(name, &text)?);
    }

    Ok(mappings)
}

/// A secret from a file, or else from the environment. An argument would show it to every user.
pub fn secret(file: Option<&Path>, variable: &str) -> Result<Option<String>> {
    let Some(path) = file else {
        let secret = std::env::var(variable).ok();
        return Ok(secret.filter(|secret| !secret.is_empty()));
    };

    let secret = read_text(path)?.trim().to_owned();
    if secret.is_empty() {
        bail!("{} is empty; put the secret in it", path.display());
    }

    Ok(Some(secret))
}
