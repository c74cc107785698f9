//! The bot as the work of one conversation has it. What that work reads, stores or calls is that conversation's.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::bot_state::BotState;
use super::guests::{Hold, Stage};
use super::hub::Hub;
use super::resident::Resident;
use crate::inbox::calls::Ticket;
use crate::mounts::company::Company;
use crate::mounts::mount::Mount;
use crate::mounts::stay::Stay;
use crate::ports::Persona;
use crate::types::{AlarmKind, ConversationId, Cursor, Errand, Error, Event, Halted, PERSONA, Result, Undo};

const STORE_RETRY: Duration = Duration::from_secs(1);
const TIME_TO_WAKE: Duration = Duration::from_secs(30);

pub(crate) struct Link {
    pub hub: Arc<Hub>,
    pub stay: Arc<Stay>,
}

impl Deref for Link {
    type Target = Hub;

    fn deref(&self) -> &Hub {
        &self.hub
    }
}

impl Link {
    /// For a conversation that is in memory.
    pub fn to(hub: Arc<Hub>, id: &ConversationId) -> Result<Arc<Self>> {
        let stay = hub.read(|bot| bot.resident(id).map(|resident| resident.stay.clone()))?;
        Ok(Arc::new(Self { hub, stay }))
    }

    pub fn with(&self, stay: Arc<Stay>) -> Arc<Self> {
        Arc::new(Self { hub: self.hub.clone(), stay })
    }

    pub fn id(&self) -> &ConversationId {
        &self.stay.id
    }

    /// Wakes a conversation, and keeps it from sleeping for idleness until the `Undo` is dropped.
    pub async fn visit(&self, id: &ConversationId) -> Result<(Arc<Self>, Undo)> {
        if id.is_main() {
            return Ok((Self::to(self.hub.clone(), id)?, Undo::new(|| ())));
        }
        self.name_of(id).await?;
        let visit = self.remote.hold(Hold::Visit, id);
        self.remote.ask_quietly(|_| ()).await?;
        let awake = self.until(|bot| match bot.guests.present.get(id) {
            _ if bot.commons.is_closing => Some(Err(Halted.into())),
            _ if bot.guests.is_held(Hold::Bar, id) => Some(Err(Error::conflict("that conversation is being erased"))),
            Some(guest) if guest.stage == Stage::Awake && guest.resident.conversation.is_open() => {
                Some(Ok(guest.resident.stay.clone()))
            }
            None => Some(Err(Error::unavailable("that conversation could not be woken; the log says why"))),
            Some(_) => None,
        });
        let late = |_| Error::timed_out("that conversation did not wake in time");
        Ok((self.with(timeout(TIME_TO_WAKE, awake).await.map_err(late)??), visit))
    }

    /// Fails if there is no such guest.
    pub async fn name_of(&self, guest: &ConversationId) -> Result<String> {
        let unknown = || Error::not_found(format!("there is no conversation {guest}"));
        self.ports.store.name_of(guest.clone()).await?.ok_or_else(unknown)
    }

    /// Looks at this conversation, as `read` does at the bot.
    pub fn read_own<T>(&self, look: impl FnOnce(&Resident, &BotState) -> T) -> Result<T> {
        self.read(|bot| Ok(look(bot.resident(self.id())?, bot)))
    }

    pub fn read_company<T>(&self, look: impl FnOnce(Company) -> T) -> T {
        self.read(|bot| look(bot.commons.company(self.id())))
    }

    /// The mount that is ready under this id.
    pub fn mount(&self, id: &str) -> Result<Arc<Mount>> {
        self.read_company(|company| company.get(id).map(|seat| seat.mount.clone()))
    }

    /// Awaits one of the Persona's hooks. If it fails, that is logged.
    pub async fn ask_persona<T, F>(&self, hook: &str, call: impl FnOnce(Arc<dyn Persona>) -> F) -> Option<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mount = self.mount(PERSONA).ok()?;
        mount.shrug(hook, mount.hook(call(mount.persona().ok()?)).await)
    }

    /// Opens a call to the mount for this conversation.
    pub fn open_call(&self, to: &Mount, errand: Errand) -> Ticket<'_> {
        self.calls.open(Errand { mount: to.terms.serial, conversation: self.id().clone(), ..errand })
    }

    /// For work that cannot be refused: tries until the store answers, or the conversation ends.
    pub async fn insist_on<T, F: Future<Output = Result<T>>>(&self, read: impl Fn() -> F) -> Result<T, Halted> {
        loop {
            match read().await {
                Ok(answer) => return Ok(answer),
                Err(why) => self.remote.tell(|bot| bot.commons.raise(AlarmKind::Store, why.message)),
            }
            self.stay.closing.run_until_cancelled(sleep(STORE_RETRY)).await.ok_or(Halted)?;
        }
    }

    pub async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>, Halted> {
        if cursors.is_empty() {
            Ok(Vec::new())
        } else {
            self.insist_on(|| self.ports.store.events(cursors.clone())).await
        }
    }

    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.stay.spawn(task)
    }
}
