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

pub struct Program {
    child: Child,
    inbox: Rc<Inbox>,
    /// One task does all the writing, so that a cancelled call cannot leave half a line.
    unsent: RefCell<Vec<u8>>,
    signal: Signal,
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
            level: Some(if directory.is_some() { Level::WorkspaceWrite } else { Level::ReadOnly }),
            directory,
            environment: settings.environment.iter().map(|(name, value)| Pair::new(name, value)).collect(),
            input: None,
            network: settings.network,
            background: true,
            time_limit_ms: None,
            reason: Some("It is the MCP server of this World.".into()),
        };
        let child = process::spawn(command, settings.secrets()?.iter().collect(), None).await?;
        let program = Rc::new(Self { child, inbox, unsent: RefCell::default(), signal: Signal::default() });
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
        let (mut line, mut last_words) = (Vec::new(), Vec::new());
        let exit = loop {
            match self.child.read().await? {
                Output::Stdout(bytes) => self.take_lines(&mut line, &bytes)?,
                Output::Stderr(bytes) => {
                    log::info!("{}", String::from_utf8_lossy(&bytes).trim_end());
                    last_words.extend(bytes);
                    last_words.drain(..last_words.len().saturating_sub(LAST_WORDS_BYTES));
                }
                Output::Exit(exit) => break exit,
            }
        };
        let mut how = match exit {
            Exit::Code(code) => format!("the server ended with the status {code}"),
            Exit::Signal(signal) => format!("the server was ended by the signal {signal}"),
            Exit::TimedOut | Exit::Stopped => "the server was stopped".into(),
        };
        if !last_words.trim_ascii().is_empty() {
            how += &format!(", after writing {}", excerpt(&String::from_utf8_lossy(&last_words)));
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

    /// The end of its input asks it to leave.
    pub async fn close(&self) {
        self.child.close_input();
        let _stopped_either_way = timeout(GRACE, self.inbox.lost()).await;
        self.child.stop().await;
    }
}
