//! The instances of a Persona that serve guests, which must follow what the operator does to the owner's.

use std::sync::{Arc, Weak};

use futures::future::{join, join_all};
use insula_core::{ConversationId, Result};
use serde_json::Value;
use tokio::sync::Mutex;
use tracing::{Instrument, Span};

use crate::code::Code;
use crate::log_budget::LogBudget;
use crate::mount::{Change, Mount};
use crate::terms::{Environment, ServedGuest};

#[derive(Default)]
pub(crate) struct GuestMounts {
    /// Locked while grants are taken away, so that no instance is made under the old ones.
    living: Mutex<Vec<Weak<Mount>>>,
    log: Arc<LogBudget>,
}

/// A guest's failure is not the owner's. Its supervisor goes on trying.
async fn for_each<F>(guests: &[Weak<Mount>], work: impl Fn(Arc<Mount>) -> F)
where
    F: Future<Output = Result<()>>,
{
    let one = |guest: Arc<Mount>| {
        let (span, work) = (guest.span_of_guest(), work(guest));
        let told = async {
            if let Err(why) = work.await {
                tracing::debug!("a guest's Persona was not told of the change: {why}");
            }
        };
        told.instrument(span)
    };
    let all: Vec<_> = guests.iter().filter_map(Weak::upgrade).map(one).collect();
    join_all(all).await;
}

impl GuestMounts {
    pub async fn add(&self, owners: &Mount, conversation: &ConversationId) -> Arc<Mount> {
        let mut living = self.living.lock().await;
        owners.traffic.released().await;
        let (code, environment) = owners.code_and_environment();
        let guest =
            ServedGuest { conversation: conversation.clone(), log: self.log.clone(), span: Span::none().into() };
        let mount = Arc::new(Mount::new(code, environment, Some(guest)));
        living.retain(|other| other.strong_count() > 0);
        living.push(Arc::downgrade(&mount));
        mount
    }

    /// Those that still run older code keep the settings that were checked for it.
    pub async fn reconfigure(&self, owners: &Mount, settings: &Value) {
        let (mut guests, code) = (self.living.lock().await.clone(), owners.code());
        guests.retain(|guest| guest.upgrade().is_some_and(|guest| guest.code().digest == code.digest));
        for_each(&guests, |guest| async move { guest.reconfigure(settings).await }).await;
    }

    /// Changes the owner's instance. Guests get new terms at once. New code alone waits for them to wake again.
    pub async fn change(
        &self,
        owners: &Mount,
        code: Arc<Code>,
        environment: Environment,
        change: Change,
    ) -> Result<()> {
        owners.check_change(&code, &environment, change)?;
        let is_revoking = environment.revoked != owners.code_and_environment().1.revoked;
        let changing = owners.change(code.clone(), environment.clone(), change);
        let follow = |guest: Arc<Mount>| {
            let (code, environment) = (code.clone(), environment.clone());
            async move { guest.follow(code, environment).await }
        };
        if change == Change::Terms {
            let living = self.living.lock().await;
            return join(changing, for_each(&living, follow)).await.0;
        }
        changing.await?;
        if is_revoking {
            for_each(&self.living.lock().await, follow).await;
        }
        Ok(())
    }
}
