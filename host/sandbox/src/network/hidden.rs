//! Keeps the secrets that went out in a request from coming back to the plugin.

use std::error::Error as _;

use insula_core::Error;
use secrecy::{ExposeSecret, SecretString};

/// What must not come back in an error or a header.
#[derive(Default)]
pub(super) struct Hidden(pub Vec<SecretString>);

impl Hidden {
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret.expose_secret(), "[secret]"))
    }

    pub fn explain(&self, why: reqwest::Error) -> Error {
        let why = why.without_url();
        let cause = std::iter::successors(why.source(), |cause| (*cause).source())
            .last()
            .map_or_else(|| why.to_string(), ToString::to_string);
        Error::unavailable(self.redact(&cause))
    }
}
