//! Keeps a session up and the catalog current, and sends calls through it.

use std::cell::{Cell, Ref, RefCell};
use std::convert::Infallible;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::{Error, Result, Signal, cancellable, clock, load, mount, save, sleep, timeout, unless};
use serde_json::{Value, json};

use crate::catalog::{Catalog, RemoteTool};
use crate::inbox::{Fault, excerpt};
use crate::session::{Greeting, STEADY_MS, Session, backoff};
use crate::settings::Settings;

const CATALOG: &str = "catalog";
const ANSWERING: Duration = Duration::from_secs(60);
/// For the greeting of a server that has to be fetched first.
const DOWNLOADING: Duration = Duration::from_secs(300);
/// Bounds the work that a server can cause by announcing changes.
const BETWEEN_LISTS: Duration = Duration::from_millis(250);
/// How often a stateless server may ask to be called again with the state that it gives.
const ROUND_TRIPS: usize = 10;
/// How often in a row a list may fail for a reason that passes, before a new session is tried.
const PATIENCE: u32 = 6;

#[derive(Clone, Default)]
pub enum State {
    #[default]
    Connecting,
    NotSetUp,
    Online(Rc<Session>, Rc<Greeting>),
    Down(Error),
}

#[derive(Default)]
pub struct Link {
    state: RefCell<State>,
    catalog: RefCell<Catalog>,
    /// Why the last list failed, in a session that goes on.
    trouble: RefCell<Option<Error>>,
    /// Also while it is still greeting, so that it can always be closed.
    open: RefCell<Option<Rc<Session>>>,
    calls_under_way: Cell<usize>,
    is_outdated: Cell<bool>,
    is_stopping: Cell<bool>,
    signal: Signal,
}

async fn in_time<T>(allowed: Duration, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let silent = |_| Error::TimedOut(format!("the server did not answer within {} s", allowed.as_secs()));
    timeout(allowed, work).await.map_err(silent)?
}

impl Link {
    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn catalog(&self) -> Ref<'_, Catalog> {
        self.catalog.borrow()
    }

    pub fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone()
    }

    fn note(&self, trouble: Option<Error>) {
        if self.trouble.replace(trouble).is_some() || self.trouble.borrow().is_some() {
            mount::page_changed();
        }
    }

    fn enter(&self, state: State) {
        self.trouble.take();
        self.state.replace(state);
        self.signal.notify();
        mount::page_changed();
    }

    /// The last tools stay on offer through a restart or an outage, so that the model's prefix does not change.
    pub async fn recall(&self, settings: &Settings) {
        let stored = load::<Catalog>(CATALOG).await.ok().flatten();
        self.catalog.replace(stored.filter(|catalog| catalog.settings == settings.fingerprint()).unwrap_or_default());
    }

    async fn offer(&self, catalog: Catalog) {
        if *self.catalog() == catalog {
            return;
        }
        if let Err(why) = save(CATALOG, &catalog).await {
            log::warn!("the list of tools could not be stored: {}", why.message());
        }
        self.catalog.replace(catalog);
        mount::description_changed();
        mount::page_changed();
    }

    pub fn reconnect(&self) {
        self.is_outdated.set(true);
        self.enter(State::Connecting);
    }

    pub async fn stop(&self) {
        self.is_stopping.set(true);
        self.signal.notify();
        self.close().await;
    }

    async fn close(&self) {
        let session = self.open.borrow().clone();
        if let Some(session) = session {
            session.close().await;
            self.open.take();
        }
    }

    async fn interrupted(&self) {
        self.signal.until(|| (self.is_outdated.get() || self.is_stopping.get()).then_some(())).await;
    }

    pub async fn keep_up(&self) -> Result<()> {
        let mut backoff = backoff();
        while !self.is_stopping.get() {
            self.is_outdated.set(false);
            let (settings, began) = (Settings::now()?, clock::now());
            // Boxed, since each future that holds this large one would have room for it twice.
            let failure = unless(Box::pin(self.serve(&settings)), self.interrupted()).await.map(|Err(why)| why);
            if self.is_stopping.get() {
                break;
            }
            let Some(fault) = failure.filter(|_| !self.is_outdated.get()) else {
                self.close().await;
                backoff.reset();
                continue;
            };
            if clock::now() - began > STEADY_MS && matches!(self.state(), State::Online(..)) {
                backoff.reset();
            }
            let (wait, why) = (backoff.next_wait().max(fault.asked_wait()), Error::from(fault));
            log::warn!("{}", why.message());
            // Only the operator can mend these, and another try might ask them for approval again.
            let is_lasting = matches!(why, Error::Denied(_) | Error::Invalid(_));
            self.enter(State::Down(why));
            self.close().await;
            unless(sleep(if is_lasting { Duration::from_secs(3600) } else { wait }), self.interrupted()).await;
        }
        Ok(())
    }

    async fn serve(&self, settings: &Settings) -> Result<Infallible, Fault> {
        if self.catalog().settings != settings.fingerprint() {
            self.offer(Catalog::default()).await;
        }
        if settings.url.is_empty() && settings.command.trim().is_empty() {
            self.enter(State::NotSetUp);
            return pending().await;
        }
        let session = Rc::new(Session::open(settings).await?);
        self.open.replace(Some(session.clone()));
        let allowed = if settings.is_downloaded() { DOWNLOADING } else { ANSWERING };
        let greeting = Rc::new(in_time(allowed, session.greet()).await?);
        self.refresh(&session, &greeting, settings).await?;
        self.enter(State::Online(session.clone(), greeting.clone()));
        let following = self.follow_changes(&session, &greeting, settings);
        match unless(following, unless(session.inbox.lost(), session.listen(&greeting))).await {
            Some(fault) => Err(fault),
            None => Err(session.inbox.lost().await.into()),
        }
    }

    async fn refresh(&self, session: &Session, greeting: &Greeting, settings: &Settings) -> Result<(), Fault> {
        self.offer(in_time(ANSWERING, Catalog::fetch(session, greeting, settings)).await?).await;
        Ok(())
    }

    /// Gives why the session is of no more use.
    async fn follow_changes(&self, session: &Session, greeting: &Greeting, settings: &Settings) -> Fault {
        let (mut backoff, mut failures) = (backoff(), 0);
        loop {
            if failures == 0 {
                unless(session.inbox.doubted(), sleep(Duration::from_secs_f64(settings.refresh_seconds))).await;
            }
            match self.refresh(session, greeting, settings).await {
                // Some servers do one thing at a time.
                Err(Fault::Other(Error::TimedOut(_))) if self.calls_under_way.get() > 0 => session.inbox.doubt(),
                Err(Fault::Passing(why, asked_wait)) if failures < PATIENCE => {
                    failures += 1;
                    log::warn!("{}", why.message());
                    self.note(Some(why));
                    sleep(backoff.next_wait().max(asked_wait.unwrap_or_default())).await;
                }
                Err(fault) => return fault,
                Ok(()) => {
                    failures = 0;
                    backoff.reset();
                    self.note(None);
                    sleep(BETWEEN_LISTS).await;
                }
            }
        }
    }

    /// Waits while a connection is being made.
    async fn session(&self) -> Result<Rc<Session>> {
        let settled = || match self.state() {
            State::Connecting => None,
            State::Online(session, _) => Some(Ok(session)),
            State::NotSetUp => Some(Err(Error::Unavailable("no MCP server is set up".into()))),
            State::Down(why) => Some(Err(Error::Unavailable(format!("the MCP server is down: {}", why.message())))),
        };
        self.signal.until(settled).await
    }

    pub async fn call(&self, tool: &RemoteTool, arguments: Value, call: u64) -> Result<Value> {
        self.calls_under_way.update(|count| count + 1);
        let result = self.send(tool, arguments, call).await;
        self.calls_under_way.update(|count| count - 1);
        result
    }

    /// A call is sent again only if the server has said that it did not run.
    async fn send(&self, tool: &RemoteTool, arguments: Value, call: u64) -> Result<Value> {
        let asked = json!({ "name": tool.name_on_server, "arguments": arguments });
        let (mut parameters, mut may_renew) = (asked.clone(), true);
        for _ in 0..ROUND_TRIPS {
            let session = cancellable(call, self.session()).await??;
            match session.request_within(Some(call), "tools/call", parameters.clone(), &tool.mirrors).await {
                Ok(result) if result["resultType"].is_null() || result["resultType"] == "complete" => {
                    return Ok(result);
                }
                Ok(result) if result["resultType"] != "input_required" => {
                    let kind = excerpt(result["resultType"].as_str().unwrap_or_default());
                    return Err(Error::Failed(format!("the server's result is of the unknown type {kind}")));
                }
                Ok(result) if result["inputRequests"].as_object().is_some_and(|asked| !asked.is_empty()) => {
                    return Err(Error::Failed("the server asks for input that this World cannot give".into()));
                }
                Ok(result) => {
                    parameters = asked.clone();
                    if !result["requestState"].is_null() {
                        parameters["requestState"] = result["requestState"].clone();
                    }
                }
                Err(Fault::Expired) if std::mem::take(&mut may_renew) => self.renew(&session),
                Err(fault) => {
                    session.inbox.doubt();
                    return Err(fault.into());
                }
            }
        }
        Err(Error::Limit(format!("the server had no result after {ROUND_TRIPS} requests")))
    }

    /// Unless another call has done so already.
    fn renew(&self, expired: &Rc<Session>) {
        if self.open.borrow().as_ref().is_none_or(|open| Rc::ptr_eq(open, expired)) {
            self.reconnect();
        }
    }
}
