//! The commands of a bot's supervisor.

use insula_core::Result;
use tokio::sync::{mpsc, oneshot};

use crate::mount::Done;

pub(super) enum Command {
    /// Make the bot agree with the catalog.
    Reload(Done),
    Remove(oneshot::Sender<Result<String>>),
}

pub(super) struct Inbox {
    commands: mpsc::UnboundedReceiver<Command>,
    next: Option<Command>,
}

impl Inbox {
    pub fn new() -> (mpsc::UnboundedSender<Command>, Self) {
        let (sender, commands) = mpsc::unbounded_channel();
        (sender, Self { commands, next: None })
    }

    /// Reloads that follow each other come as one, since each would read the same. Dropping this loses none.
    pub async fn next(&mut self) -> Option<Command> {
        let mut command = match self.next.take() {
            Some(command) => command,
            None => self.commands.recv().await?,
        };
        while let Command::Reload(done) = &mut command
            && self.next.is_none()
        {
            match self.commands.try_recv() {
                Ok(Command::Reload(more)) => done.extend(more),
                Ok(other) => self.next = Some(other),
                Err(_) => break,
            }
        }
        Some(command)
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;

    #[tokio::test]
    async fn reloads_come_as_one_but_none_overtakes_a_removal() {
        let (sender, mut inbox) = Inbox::new();
        let reload = || Command::Reload(vec![CancellationToken::new().drop_guard()]);
        for command in [reload(), reload(), reload(), Command::Remove(oneshot::channel().0), reload()] {
            assert!(sender.send(command).is_ok());
        }
        drop(sender);
        let mut taken = Vec::new();
        while let Some(command) = inbox.next().await {
            taken.push(match command {
                Command::Reload(done) => format!("reload for {}", done.len()),
                Command::Remove(_) => "remove".into(),
            });
        }
        assert_eq!(taken, ["reload for 3", "remove", "reload for 1"]);
    }
}
