//! Runs the host until it is told to stop.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use insula_runtime::{Home, Listed, Logs, Mode, Runtime};
use insula_sandbox::Bundled;
use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::print;

static BUNDLED: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));
/// What requests under way are given at shutdown.
const DRAIN: Duration = Duration::from_secs(2);
const SLEEPERS_NAMED: usize = 20;

pub fn is_bundled(id: &str) -> bool {
    BUNDLED.iter().any(|plugin| plugin.id == id)
}

pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.to_socket_addrs()
        .ok()
        .and_then(|found| found.min())
        .ok_or("write an address and a port, such as 127.0.0.1:7788")
}

async fn bind(address: SocketAddr, setting: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|why| match why.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use; stop what has it, or choose another with {setting}")
        }
        _ => anyhow!("{address} cannot be listened on: {why}; choose another with {setting}"),
    })
}

/// The usual soft limit of 1024 would let one plugin's connections starve the rest.
fn allow_more_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _as_it_was = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
    }
}

pub struct Host {
    pub runtime: Arc<Runtime>,
    /// Where this machine reaches it.
    pub address: SocketAddr,
    hooks_address: Option<SocketAddr>,
    closing: CancellationToken,
    server: JoinHandle<std::io::Result<()>>,
    _claim: File,
}

impl Host {
    /// The port comes before the bots, so that a start that must fail has woken nothing.
    pub async fn start(home: Home, listen: Option<SocketAddr>, mode: Mode, logs: Arc<Logs>) -> Result<Self> {
        let claim = home.claim()?;
        let (settings, token) = (home.settings()?, home.token()?);
        let listener = bind(listen.unwrap_or(settings.listen), "--listen").await?;
        let for_hooks = match settings.hooks_listen.filter(|_| mode == Mode::Serve) {
            Some(address) => Some(bind(address, "`hooks_listen`").await?),
            None => None,
        };
        let hooks_address = for_hooks.as_ref().map(TcpListener::local_addr).transpose()?;
        let listeners = [listener.local_addr()?].into_iter().chain(hooks_address).collect();
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        if mode == Mode::Serve {
            home.set_address(Some(address))?;
        }
        let runtime = Runtime::start(home, BUNDLED, mode, listeners, logs).await?;
        if let Some(warning) = runtime.home().network_disk_warning().filter(|_| mode == Mode::Serve) {
            tracing::warn!("{warning}; move it to a local disk");
        }
        let closing = CancellationToken::new();
        let server = tokio::spawn(insula_console::serve(listener, for_hooks, runtime.clone(), token, closing.clone()));
        Ok(Self { runtime, address, hooks_address, closing, server, _claim: claim })
    }

    pub async fn stop(self) {
        self.closing.cancel();
        let began = Instant::now();
        let stage = |number: u8, done: &str| {
            tracing::info!("stopping {number}/3: {done}, after {} ms", began.elapsed().as_millis())
        };
        match tokio::time::timeout(DRAIN, self.server).await {
            Ok(_) => stage(1, "the listeners are closed and every request is answered"),
            Err(_) => stage(1, "the listeners are closed, with requests still unanswered"),
        }
        for (bot, report) in self.runtime.stop_bots().await {
            let mount = report.id;
            report.failure.iter().for_each(|why| tracing::error!(bot, mount, "it did not stop cleanly: {why}"));
            for check in report.checks {
                tracing::warn!(
                    bot,
                    mount,
                    "{}: {:?}. {} {}",
                    check.label,
                    check.status,
                    check.detail,
                    check.manual_action
                );
            }
        }
        stage(2, "the bots have ended their turns, their plugins have stopped, and all is stored");
        self.runtime.stop_providers().await;
        stage(3, "the providers have stopped");
        let _only_a_hint = self.runtime.home().set_address(None);
    }
}

fn start_log(logs: &Arc<Logs>) -> Result<()> {
    let levels = std::env::var("INSULA_LOG").unwrap_or_else(|_| "warn,insula=info".into());
    let levels: Targets = levels.parse().context("INSULA_LOG must look like `debug` or `warn,insula_core=debug`")?;
    let lines = tracing_subscriber::fmt::layer().with_writer(|| print::Log).with_ansi(false);
    Ok(tracing_subscriber::registry()
        .with(lines.with_target(false).log_internal_errors(false).with_filter(levels))
        .with(logs.layer())
        .try_init()?)
}

/// Listens from now on, so that a signal during start-up is not fatal in mid-write.
fn stop_signals() -> Result<impl AsyncFnMut()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} })
    }
    #[cfg(not(unix))]
    Ok(async || drop(tokio::signal::ctrl_c().await))
}

/// Under systemd or in a container, standard output is a log, which others read and which is kept for months.
fn console_address(address: SocketAddr, home: &Home) -> Result<String> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("INSULA_HIDE_TOKEN") || (is_set("JOURNAL_STREAM") && !std::io::stdout().is_terminal()) {
        return Ok(format!("http://{address}/ (sign in with the file `token` in the home)"));
    }
    Ok(format!("http://{address}/#token={}", home.token()?.expose_secret()))
}

/// A line for each, but one for all that sleep if those are many.
fn about_bots(runtime: &Runtime) -> String {
    let bots = runtime.bots();
    let is_asleep = |bot: &insula_core::Result<Listed>| matches!(bot, Ok(Listed::Asleep(_)));
    let asleep = bots.values().filter(|bot| is_asleep(bot)).count();
    let mut lines = String::new();
    for (name, bot) in bots.into_iter().filter(|(_, bot)| asleep <= SLEEPERS_NAMED || !is_asleep(bot)) {
        let state = if is_asleep(&bot) { ", asleep" } else { "" };
        let about = bot
            .map(|bot| bot.provider())
            .map(|used| format!("provider {}, model {}{state}", used.name, used.model.unwrap_or("unknown".into())));
        let verdict = if runtime.is_starting(&name) { "" } else { "could not start: " };
        let about = about.unwrap_or_else(|why| format!("{verdict}{}", insula_masking::mask(&why.message)));
        lines += &format!("\n  Bot      {name}: {about}");
    }
    if asleep > SLEEPERS_NAMED {
        lines += &format!("\n  Asleep   {asleep} bots");
    }
    lines
}

pub async fn run(home: Home, listen: Option<SocketAddr>) -> Result<()> {
    let logs = Logs::new(&home)?;
    start_log(&logs)?;
    allow_more_open_files();
    insula_providers::install_tls();
    let mut signal = stop_signals()?;
    let host = Host::start(home.clone(), listen, Mode::Serve, logs).await?;
    let mut banner = format!(
        "Insula is running.\n  Console  {}\n  Plugins  {}\n  Home     {}",
        console_address(host.address, &home)?,
        home.plugins().display(),
        home.path().display()
    );
    banner.extend(host.hooks_address.map(|address| format!("\n  Hooks    http://{address}/hooks")));
    banner += &about_bots(&host.runtime);
    let _nobody_reads = print::line(banner);

    signal().await;
    tracing::info!("stopping; a second signal ends the process at once");
    tokio::select! {
        () = host.stop() => Ok(()),
        () = signal() => Err(anyhow!("ended before everything had stopped")),
    }
}
