//! The stdio transport.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::process::{self, Child, Command, Exit, Level, Output};
use insula_sdk::{Error, Pair, Result, Signal, folders, spawn, timeout, unless};
use serde_json::Value;

use crate::inbox::{Inbox, MESSAGE_BYTES, excerpt, too_long};
use crate::settings::Settings;

const GRACE: Duration = Duration::from_secs(2);
/// How much of the end of its standard error explains an exit.
const LAST_WORDS_BYTES: usize = 300;
const LOGGED_LINE_BYTES: usize = 16 << 10;

pub struct Program {
    child: Child,
    inbox: Rc<Inbox>,
    /// Whether an argument is a path outside its folder, which it may not see.
    names_other_paths: bool,
    /// One task does all the writing, so that a cancelled call cannot leave half a line.
    unsent: RefCell<Vec<u8>>,
    signal: Signal,
}

fn log(bytes: &[u8]) {
    if !bytes.trim_ascii().is_empty() {
        log::info!("{}", String::from_utf8_lossy(bytes).trim_end());
    }
}

/// Leaves the unfinished line, which may end in half a secret.
fn log_whole_lines(bytes: &mut Vec<u8>) {
    let line_end = bytes.iter().rposition(|byte| *byte == b'\n');
    let word_end = || bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(bytes.len() - 1);
    if let Some(end) = line_end.or_else(|| (bytes.len() > LOGGED_LINE_BYTES).then(word_end)) {
        log(bytes.drain(..=end).as_slice());
    }
}

impl Program {
    pub async fn start(settings: &Settings, inbox: Rc<Inbox>) -> Result<Rc<Self>> {
        let directory = folders::all().into_iter().find(|folder| folder.name == "work").map(|folder| folder.path);
        if directory.is_none() && !settings.folder.trim().is_empty() {
            return Err(Error::Denied("the directory in `folder` is not granted".into()));
        }
        let command = Command {
            program: settings.command.trim().into(),
            arguments: settings.arguments.clone(),
            level: Some(Level::WorkspaceWrite),
            directory,
            environment: settings.environment.iter().map(|(name, value)| Pair::new(name, value)).collect(),
            input: None,
            network: settings.network.unwrap_or(settings.is_downloaded()),
            background: true,
            time_limit_ms: None,
            reason: Some("It is the MCP server of this World.".into()),
        };
        let child = process::spawn(command, settings.secrets()?.iter().collect(), None).await?;
        let folder = Some(settings.folder.trim()).filter(|folder| !folder.is_empty());
        let is_elsewhere = |word: &String| word.starts_with('/') && !folder.is_some_and(|own| word.starts_with(own));
        let names_other_paths = settings.arguments.iter().any(is_elsewhere);
        let program =
            Rc::new(Self { child, inbox, names_other_paths, unsent: RefCell::default(), signal: Signal::default() });
        let own = program.clone();
        spawn(async move {
            if let Some(Err(why)) = unless(own.read(), own.write()).await {
                own.inbox.lose(why);
            }
        });
        Ok(program)
    }

    pub fn send(&self, message: &Value) {
        self.unsent.borrow_mut().extend(format!("{message}\n").bytes());
        self.signal.notify();
    }

    async fn write(&self) {
        loop {
            let bytes = self.signal.until(|| Some(self.unsent.take()).filter(|bytes| !bytes.is_empty())).await;
            let _its_exit_will_say_why = self.child.write(bytes).await;
        }
    }

    /// Ends only with an error.
    async fn read(&self) -> Result<()> {
        let (mut line, mut unlogged, mut last_words, mut is_cut) = (Vec::new(), Vec::new(), Vec::new(), false);
        let exit = loop {
            match self.child.read().await? {
                Output::Stdout(bytes) => self.take_lines(&mut line, &bytes)?,
                Output::Stderr(bytes) => {
                    unlogged.extend(&bytes);
                    log_whole_lines(&mut unlogged);
                    last_words.extend(bytes);
                    is_cut |= last_words.len() > LAST_WORDS_BYTES;
                    last_words.drain(..last_words.len().saturating_sub(LAST_WORDS_BYTES));
                }
                Output::Exit(exit) => break exit,
            }
        };
        log(&unlogged);
        if is_cut {
            // The host masks only whole secrets.
            last_words.drain(..last_words.iter().position(u8::is_ascii_whitespace).unwrap_or(last_words.len()));
        }
        let mut how = match exit {
            Exit::Code(code) => format!("the server ended with the status {code}"),
            Exit::Signal(signal) => format!("the server was ended by the signal {signal}"),
            Exit::TimedOut | Exit::Stopped => "the server was stopped".into(),
        };
        if !last_words.trim_ascii().is_empty() {
            how += &format!(", after writing {}", excerpt(&String::from_utf8_lossy(&last_words)));
        }
        if self.names_other_paths {
            how += "; it sees a path in its arguments only if `folder` or the mount's `program_reads` gives it";
        }
        Err(Error::Unavailable(how))
    }

    fn take_lines(&self, line: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            if line.len() > MESSAGE_BYTES {
                return Err(too_long());
            }
            if piece.ends_with(b"\n") {
                self.inbox.receive(&std::mem::take(line))?.iter().for_each(|reply| self.send(reply));
            }
        }
        Ok(())
    }

    /// The end of its input asks it to leave, and then the host does.
    pub async fn close(&self) {
        self.child.close_input();
        let _stopped_either_way = timeout(GRACE, self.inbox.lost()).await;
        self.child.stop().await;
        let _killed_either_way = timeout(GRACE, self.inbox.lost()).await;
    }
}
