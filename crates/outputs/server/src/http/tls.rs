//! The server's certificate and key.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ServerConfig};

/// Why the server cannot speak TLS.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// The file of certificates is missing or is not PEM.
    #[error("cannot read PEM certificates from {0}")]
    Certificates(PathBuf, #[source] pem::Error),
    /// The key's file is missing or is not PEM.
    #[error("cannot read a PEM key from {0}")]
    Key(PathBuf, #[source] pem::Error),
    /// The key is not the certificate's, or is of a kind that cannot be used.
    #[error("--tls-cert and --tls-key do not make a pair")]
    Mismatch(#[from] rustls::Error),
}

/// A certificate chain with its key.
#[derive(Clone)]
pub struct Tls {
    pub(super) acceptor: TlsAcceptor,
}

impl Tls {
    /// Reads both from PEM files.
    pub fn load(chain_file: &Path, key_file: &Path) -> Result<Tls, TlsError> {
        let chain = CertificateDer::pem_file_iter(chain_file)
            .and_then(Iterator::collect)
            .map_err(|error| TlsError::Certificates(chain_file.into(), error))?;
        let key = PrivateKeyDer::from_pem_file(key_file)
            .map_err(|error| TlsError::Key(key_file.into(), error))?;

        let provider = Arc::new(aws_lc_rs::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;

        let acceptor = Arc::new(config).into();
        Ok(Tls { acceptor })
    }
}
