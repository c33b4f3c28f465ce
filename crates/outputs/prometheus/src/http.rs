//! A server to talk to. Its secrets are never printed.

use base64::Engine;
use std::time::Duration;
use ureq::tls::{PemItem, RootCerts, TlsConfig};

#[derive(Clone, Default)]
pub struct Credentials {
    pub token: Option<String>,
    /// `user:password`.
    pub basic: Option<String>,
    /// PEM certificates to trust in place of the system's.
    pub authorities: Option<Vec<u8>>,
}

pub struct Endpoint {
    pub(crate) agent: ureq::Agent,
    pub(crate) url: String,
    authorization: Option<String>,
}

impl Endpoint {
    pub fn new(url: &str, credentials: &Credentials) -> Result<Endpoint, String> {
        let parsed = url
            .parse::<ureq::http::Uri>()
            .ok()
            .filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        if parsed
            .ok_or("a URL must be like http://prometheus:9090")?
            .authority()
            .is_some_and(|authority| authority.as_str().contains('@'))
        {
            return Err(
                "a password in a URL is visible to every user; put user:password in FABTOP_PROMETHEUS_BASIC".into(),
            );
        }
        let certificates = |pem| {
            ureq::tls::parse_pem(pem).filter_map(|item| {
                if let Ok(PemItem::Certificate(certificate)) = item {
                    Some(certificate)
                } else {
                    None
                }
            })
        };
        let roots = credentials
            .authorities
            .as_deref()
            .map_or(RootCerts::PlatformVerifier, |pem| certificates(pem).into());
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(Duration::from_secs(120)))
            .timeout_connect(Some(Duration::from_secs(10)))
            .http_status_as_error(false)
            .max_redirects(0);
        let agent = config
            .user_agent(concat!("fabtop/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .build()
            .into();
        let basic = credentials.basic.as_ref().map(|pair| {
            format!(
                "Basic {}",
                base64::engine::general_purpose::STANDARD.encode(pair)
            )
        });
        Ok(Endpoint {
            agent,
            url: url.trim_end_matches('/').into(),
            authorization: credentials
                .token
                .as_ref()
                .map(|token| format!("Bearer {token}"))
                .or(basic),
        })
    }

    pub(crate) fn authorize<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        self.authorization.iter().fold(request, |request, value| {
            request.header("Authorization", value)
        })
    }
}
