//! What the operator has given a mount, and what its instance is held to.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{ConversationId, Error, Host, Result};
use parking_lot::Mutex;
use secrecy::SecretString;
use serde_json::{Value, json};
use tracing::Span;

use crate::grants::{Named, Placement};
use crate::log_budget::LogBudget;
use crate::manifest::Manifest;
use crate::metering::Limits;
use crate::process::Level;

/// One mount's secrets, by the names that its manifest declares.
pub trait Secrets: Send + Sync {
    fn get(&self, name: &str) -> Option<SecretString>;
    /// Blocks until it is on disk.
    fn set(&self, name: &str, value: SecretString) -> Result<()>;
}

/// Where the instance that serves a guest has its `/private`.
pub type GuestFolder = Arc<dyn Fn(&ConversationId) -> PathBuf + Send + Sync>;

#[derive(Clone, Default)]
pub struct Environment {
    /// With the schema's defaults filled in.
    pub settings: Value,
    pub secrets: Option<Arc<dyn Secrets>>,
    pub limits: Limits,
    /// Grants that the operator has taken back. The mount has all else that its manifest asks for.
    pub revoked: Vec<String>,
    /// No folder or program may reach it.
    pub home: PathBuf,
    pub private_folder: PathBuf,
    /// Without it, a guest's Persona has no private folder.
    pub guest_folder: Option<GuestFolder>,
    /// Where the host listens, which no plugin may connect to.
    pub listeners: Vec<SocketAddr>,
}

/// Whom an instance of a Persona serves, if not the owner.
pub(crate) struct ServedGuest {
    pub conversation: ConversationId,
    pub log: Arc<LogBudget>,
    /// The one in which Core started it.
    pub span: Mutex<Span>,
}

pub(crate) struct Terms {
    /// Less what was revoked, so that what it asks for is what it has.
    pub manifest: Arc<Manifest>,
    pub environment: Environment,
    /// These change while it runs. Those in `environment` are the ones that it started with.
    pub settings: Mutex<Value>,
    /// None for an instance that is only asked to describe itself.
    pub host: Option<Host>,
    /// For the instances that serve guests, of which there can be any number.
    pub guests_log: Option<Arc<LogBudget>>,
}

impl Terms {
    pub fn new(manifest: &Manifest, environment: Environment, host: Host) -> Arc<Self> {
        let (manifest, settings) =
            (Arc::new(manifest.without(&environment.revoked)), Mutex::new(environment.settings.clone()));
        Arc::new(Self { manifest, environment, settings, host: Some(host), guests_log: None })
    }

    /// For a guest's instance of a Persona that was given this environment. It gets none of the owner's files.
    pub fn of_guest(manifest: &Manifest, mut environment: Environment, host: Host, guest: &ServedGuest) -> Arc<Self> {
        let mut manifest = manifest.without(&environment.revoked).for_guest();
        let folder = environment.guest_folder.as_ref().map(|folder_of| folder_of(&guest.conversation));
        manifest.private_folder &= folder.is_some();
        environment.private_folder = folder.unwrap_or_default();
        environment.limits.program_reads.clear();
        environment.limits.program_writes.clear();
        let (settings, guests_log) = (Mutex::new(environment.settings.clone()), Some(guest.log.clone()));
        Arc::new(Self { manifest: Arc::new(manifest), environment, settings, host: Some(host), guests_log })
    }

    /// No grants, no folder and no host.
    pub fn of_nothing(manifest: &Manifest) -> Arc<Self> {
        let all: Vec<String> = manifest.requested().into_iter().map(|grant| grant.id).collect();
        let (settings, mut manifest) = (Mutex::new(manifest.with_defaults(json!({}))), manifest.without(&all));
        manifest.private_folder = false;
        Arc::new(Self {
            manifest: Arc::new(manifest),
            environment: Environment::default(),
            settings,
            host: None,
            guests_log: None,
        })
    }

    pub fn host(&self) -> Result<&Host> {
        self.host.as_ref().ok_or_else(|| Error::denied("the plugin is not mounted"))
    }

    /// Records a denial for the operator, and returns it as the error for the plugin.
    pub fn deny(&self, message: impl Into<String>) -> Error {
        match &self.host {
            Some(host) => host.deny(message.into()),
            None => Error::denied(message),
        }
    }

    pub fn resolve(&self, names: &[String]) -> Vec<Named> {
        self.manifest.schema().resolve(names, &self.settings.lock())
    }

    pub fn secret(&self, name: &str) -> Option<SecretString> {
        self.environment.secrets.as_ref().filter(|_| self.manifest.secrets.contains_key(name))?.get(name)
    }

    /// A secret's placements that are `wanted`, each with its text. It is a denial if there is none.
    pub fn placed(
        &self,
        secret: &str,
        wanted: impl Fn(&Placement) -> bool,
        toward: &str,
    ) -> Result<Vec<(Placement, SecretString)>> {
        let placements: Vec<_> = self
            .manifest
            .secrets
            .get(secret)
            .into_iter()
            .flat_map(|spec| &spec.place)
            .filter(|placement| wanted(placement))
            .collect();
        if placements.is_empty() {
            return Err(self.deny(format!("the secret `{secret}` is not approved for this use toward {toward}")));
        }
        let value =
            self.secret(secret).ok_or_else(|| Error::not_found(format!("the secret `{secret}` has no value")))?;
        let settings = self.settings.lock();
        placements
            .into_iter()
            .map(|placement| Ok((placement.under(&settings)?, placement.render(&value, &settings)?)))
            .collect()
    }

    pub fn process_reach(&self) -> (Level, bool) {
        self.manifest.grants.process.reach(&self.settings.lock())
    }
}
