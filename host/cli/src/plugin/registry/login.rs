//! Who signs in to a registry: whom the command names, or else whom `docker login` has stored for it.

use anyhow::Result;
use docker_credential::{CredentialRetrievalError, DockerCredential};

pub const PASSWORD: &str = "INSULA_REGISTRY_PASSWORD";

pub enum Login {
    Given(DockerCredential),
    Stored(DockerCredential),
    /// Docker's logins are not looked at, since one would cross a network without TLS.
    Withheld,
    /// With what kept Docker's logins from being read, if anything did.
    Nobody(Option<&'static str>),
}

impl Login {
    pub fn given(username: &str) -> Result<Self> {
        let password = std::env::var(PASSWORD).or_else(|_| crate::commands::read_secret("the registry's password"))?;
        Ok(Self::Given(DockerCredential::UsernamePassword(username.into(), password)))
    }

    /// May run one of Docker's credential helpers, whose output is never shown.
    pub fn stored(registry: &str) -> Self {
        let is_hub = ["docker.io", "index.docker.io", "registry-1.docker.io"].contains(&registry);
        match docker_credential::get_credential(if is_hub { "https://index.docker.io/v1/" } else { registry }) {
            Ok(credential) => Self::Stored(credential),
            Err(CredentialRetrievalError::HelperCommunicationError) => {
                Self::Nobody(Some("the credential helper that Docker's settings name cannot be run"))
            }
            Err(
                CredentialRetrievalError::MalformedHelperResponse
                | CredentialRetrievalError::CredentialDecodingError
                | CredentialRetrievalError::CredentialMismatchError,
            ) => Self::Nobody(Some("the login that Docker has stored is damaged")),
            Err(_) => Self::Nobody(None),
        }
    }

    pub fn credential(&self) -> Option<&DockerCredential> {
        match self {
            Self::Given(credential) | Self::Stored(credential) => Some(credential),
            Self::Withheld | Self::Nobody(_) => None,
        }
    }

    /// What to tell somebody whom the registry does not know.
    pub fn advice(&self, name: &str) -> String {
        match self {
            Self::Given(_) => format!("the registry refused that --username and password for {name}"),
            Self::Stored(_) => format!(
                "the registry refused the login that Docker has stored for {name}; run `docker login` again, or give --username"
            ),
            Self::Withheld => format!(
                "the registry wants you to sign in for {name}, and a login that Docker has stored is never sent without TLS; give --username, and the password in {PASSWORD}"
            ),
            Self::Nobody(trouble) => format!(
                "the registry wants you to sign in for {name}{}; run `docker login`, or give --username, and the password in {PASSWORD}",
                trouble.map(|trouble| format!(", and {trouble}")).unwrap_or_default()
            ),
        }
    }
}
