use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

use super::incidents::Incidents;
use super::ration::Ration;
use super::tenancy::Tenancy;
use crate::ports::Clock;
use crate::types::{ConversationId, Error, IncidentKind, MountSpec, PERSONA};

/// What stays the same of a mount for as long as it lasts. It holds no reference to the plugin, which holds this.
pub(crate) struct Terms {
    pub id: Arc<str>,
    /// Which conversation this instance of the Persona serves. `main` for a World.
    pub conversation: ConversationId,
    /// Tells it from earlier and later mounts under its id.
    pub serial: u64,
    /// Of its state and timers in the store.
    pub owner: String,
    /// As it was mounted. Its seat has the grants and policies that it has now.
    pub spec: MountSpec,
    pub ended: CancellationToken,
    pub incidents: Incidents,
    pub ration: Arc<Ration>,
    tenancy: OnceLock<Tenancy>,
}

impl Terms {
    pub fn new(
        spec: MountSpec,
        conversation: ConversationId,
        serial: u64,
        ended: CancellationToken,
        clock: Arc<dyn Clock>,
    ) -> Self {
        let (id, owner): (Arc<str>, _) = (spec.id.as_str().into(), format!("{}/{}", spec.id, spec.plugin));
        Self {
            incidents: Incidents::new(id.clone(), clock),
            id,
            conversation,
            serial,
            owner,
            spec,
            ended,
            ration: Arc::default(),
            tenancy: OnceLock::new(),
        }
    }

    pub fn is_persona(&self) -> bool {
        *self.id == *PERSONA
    }

    /// Once, before the plugin starts.
    pub fn set_tenancy(&self, tenancy: Tenancy) {
        self.tenancy.get_or_init(|| tenancy);
    }

    pub fn tenancy(&self) -> &Tenancy {
        self.tenancy.get_or_init(Tenancy::default)
    }

    /// A dedupe key as it is stored. Each instance of the Persona has its own.
    pub fn own_key(&self, dedupe_key: &str) -> String {
        let key = self.tenancy().own_key(dedupe_key);
        if self.conversation.is_main() { key } else { format!("{}\u{1E}{key}", self.conversation) }
    }

    /// How the ids of the conversations that it routes begin. A later plugin under its id inherits none of them.
    pub fn router(&self) -> String {
        if self.tenancy().is_first() { self.id.to_string() } else { format!("{}.{}", self.id, self.spec.plugin) }
    }

    /// Records a denial, and returns it as the error for the plugin.
    pub fn deny(&self, message: impl Into<String>) -> Error {
        let denial = Error::denied(message);
        self.incidents.warn(IncidentKind::Denial, &denial.message);
        denial
    }

    pub fn has_ended(&self) -> Error {
        Error::unavailable(format!("the mount `{}` has ended", self.id))
    }
}
