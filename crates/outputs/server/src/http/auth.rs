//! Letting in only those who know the token.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use std::sync::Arc;
use subtle::ConstantTimeEq;

/// Refuses a request that does not give the token.
pub async fn require_token(
    State(token): State<Arc<str>>,
    request: Request,
    next: Next,
) -> Response {
    let authorization = request.headers().get(header::AUTHORIZATION);
    let authorization = authorization.and_then(|value| value.to_str().ok());

    if authorization.is_some_and(|authorization| gives_token(authorization, &token)) {
        return next.run(request).await;
    }

    let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"fabtop\"")];
    (StatusCode::UNAUTHORIZED, challenge, "401 Unauthorized\n").into_response()
}

/// The time that this takes does not tell how much of the token was right.
fn gives_token(authorization: &str, token: &str) -> bool {
    match offered_token(authorization) {
        Some(offered) => offered.as_bytes().ct_eq(token.as_bytes()).into(),
        None => false,
    }
}

/// A bearer token, or any user's password, since a browser can ask only for that.
fn offered_token(authorization: &str) -> Option<String> {
    let (scheme, credentials) = authorization.split_once(' ')?;

    if scheme.eq_ignore_ascii_case("Bearer") {
        return Some(credentials.to_owned());
    }
    if !scheme.eq_ignore_ascii_case("Basic") {
        return None;
    }

    let pair = String::from_utf8(BASE64.decode(credentials).ok()?).ok()?;
    let (_user, password) = pair.split_once(':')?;
    Some(password.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_taken_as_a_bearer_token_or_as_a_password() {
        let basic = format!("Basic {}", BASE64.encode("anyone:open:sesame"));

        assert!(gives_token("bearer open:sesame", "open:sesame"));
        assert!(gives_token(&basic, "open:sesame"));
    }

    #[test]
    fn nothing_but_the_whole_token_is_taken() {
        for wrong in ["Bearer sesam", "Bearer sesame1", "Basic sesame", "sesame"] {
            assert!(!gives_token(wrong, "sesame"), "{wrong}");
        }
    }
}
