//! The operator's credentials: the token, and the session cookie that is made from it.

use axum::http::{HeaderMap, HeaderName, header};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::headers::header_text;

const SESSION_SECONDS: u32 = 30 * 24 * 3600;

pub struct Door {
    token: SecretString,
    /// Made from the token, so that it outlives a restart and ends when the token is replaced.
    session: SecretString,
    /// Cookies are shared between ports, so two hosts on one machine need two names.
    cookie: String,
}

fn same(secret: &SecretString, presented: &str) -> bool {
    Sha256::digest(secret.expose_secret()).ct_eq(&Sha256::digest(presented.trim())).into()
}

/// The host itself speaks plain HTTP. A browser's `Origin` tells of TLS even if the proxy adds no header.
fn is_behind_tls(headers: &HeaderMap) -> bool {
    let mut names = [header::ORIGIN, HeaderName::from_static("x-forwarded-proto")].into_iter();
    names.any(|name| header_text(headers, name).is_some_and(|value| value.starts_with("https")))
}

impl Door {
    pub fn new(token: SecretString, port: u16) -> Self {
        let session =
            hex::encode(Sha256::new().chain_update("insula session\0").chain_update(token.expose_secret()).finalize());
        insula_masking::remember(token.expose_secret());
        insula_masking::remember(&session);
        Self { token, session: session.into(), cookie: format!("insula_{port}") }
    }

    /// The `Set-Cookie` value that starts a session, if the token is right. Wrong ones never close the door, since a
    /// stranger could then keep the operator out. It is the token's length that defeats guessing.
    pub fn sign_in(&self, token: &str, headers: &HeaderMap) -> Option<String> {
        same(&self.token, &insula_masking::unwrap_pasted(token))
            .then(|| self.set_cookie(self.session.expose_secret(), SESSION_SECONDS, headers))
    }

    pub fn sign_out(&self, headers: &HeaderMap) -> String {
        self.set_cookie("", 0, headers)
    }

    fn set_cookie(&self, value: &str, seconds: u32, headers: &HeaderMap) -> String {
        let secure = if is_behind_tls(headers) { "; Secure" } else { "" };
        format!("{}={value}; Path=/api; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}", self.cookie)
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        if let Some((scheme, token)) =
            header_text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '))
            && scheme.eq_ignore_ascii_case("bearer")
        {
            return same(&self.token, token);
        }
        let cookies = headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
        let mut cookies = cookies.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        cookies.any(|(name, value)| name == self.cookie && same(&self.session, value))
    }
}
