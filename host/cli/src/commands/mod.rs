//! The commands that use the API.

mod approval;
mod bot;
mod cap;
mod consent;
mod conversation;
mod events;
mod figures;
pub mod logs;
mod memory;
pub mod prompt;
mod provider;
mod question;
mod secret;
mod usage;
mod world;

use anyhow::Result;
use clap::Subcommand;

pub use self::secret::read as read_secret;
pub use self::world::MountTerms;
use crate::chat;
use crate::client::Client;

#[derive(Subcommand)]
pub enum Command {
    /// Talk with a bot
    Chat,
    /// Say one thing to a bot
    Send {
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<String>,
        /// Wait for the turn, print the reply, and fail unless the turn was completed
        #[arg(long)]
        wait: bool,
    },
    /// Show what a bot is doing
    Status,
    /// Add, list, remove and steer bots
    #[command(subcommand)]
    Bot(bot::Command),
    /// List, export, erase and steer a bot's conversations
    #[command(subcommand)]
    Conversation(conversation::Command),
    /// Add, test and choose model providers
    #[command(subcommand)]
    Provider(provider::Command),
    /// Keep keys and tokens
    #[command(subcommand)]
    Secret(secret::Command),
    /// Mount Worlds and call their tools
    #[command(subcommand)]
    World(world::Command),
    /// Answer calls that wait for your approval
    #[command(subcommand)]
    Approval(approval::Command),
    /// Answer a bot's questions
    #[command(subcommand)]
    Question(question::Command),
    /// See Memory's history and restore from it
    Memory(memory::Memory),
    /// See the prompts that you can override
    #[command(subcommand)]
    Prompt(prompt::Command),
    /// List or search a bot's events
    Events(events::Events),
    /// Report tokens and cost
    Usage(usage::Usage),
    /// Show, change and lift a bot's spending caps
    #[command(subcommand)]
    Cap(cap::Command),
    /// Read the host's log
    Logs(logs::Logs),
}

impl Command {
    pub fn needs_running_host(&self) -> bool {
        match self {
            Self::Chat | Self::Send { .. } | Self::Status | Self::World(_) | Self::Approval(_) | Self::Question(_) => {
                true
            }
            Self::Bot(command) => command.needs_running_host(),
            Self::Conversation(command) => command.needs_running_host(),
            Self::Logs(logs) => logs.needs_running_host(),
            _ => false,
        }
    }

    pub fn ignores_bot(&self) -> bool {
        match self {
            Self::Secret(_) => true,
            Self::Bot(command) => {
                matches!(command, bot::Command::Add { .. } | bot::Command::Remove { .. } | bot::Command::List)
            }
            Self::Provider(command) => {
                !matches!(command, provider::Command::Test { .. } | provider::Command::Use { .. })
            }
            _ => false,
        }
    }

    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Chat => chat::talk(client).await,
            Self::Send { words, wait } => chat::send(client, words.join(" "), wait).await,
            Self::Question(command) => command.run(client).await,
            Self::Status => bot::status(client).await,
            Self::Bot(command) => command.run(client).await,
            Self::Conversation(command) => command.run(client).await,
            Self::Provider(command) => command.run(client).await,
            Self::Secret(command) => command.run(client).await,
            Self::World(command) => command.run(client).await,
            Self::Approval(command) => command.run(client).await,
            Self::Logs(logs) => logs.run(client).await,
            Self::Memory(memory) => memory.run(client).await,
            Self::Prompt(command) => command.run(client).await,
            Self::Events(events) => events.run(client).await,
            Self::Cap(command) => command.run(client).await,
            Self::Usage(usage) => usage.run(client).await,
        }
    }
}
