//! The bot that a request is about, and the conversation that it names with `?conversation=`.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use insula_core::{ConversationId, Error, ErrorKind, Visit};
use insula_runtime::{Bot, BotInUse, MemoryEditor};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{Object, Required, Type};

use crate::app::App;
use crate::extract::{Path, Query};
use crate::problem::{Answer, Problem};

/// It keeps the bot awake, and wakes no conversation.
pub struct Scope {
    pub bot: BotInUse,
    /// It exists.
    pub named: Option<ConversationId>,
}

#[derive(Deserialize)]
struct InPath {
    bot: String,
}

#[derive(Deserialize)]
struct InQuery {
    conversation: Option<String>,
}

/// One that is too long is a bad request too. 413 is for a body.
pub fn parse_id(text: &str) -> Answer<ConversationId> {
    Ok(ConversationId::parse(text).map_err(|why| Error::invalid(why.message))?)
}

pub async fn check_exists(bot: &Bot, id: &ConversationId) -> Answer<()> {
    if id.is_main() {
        return Ok(());
    }
    match bot.conversations().get(id).await {
        Err(why) if why.kind == ErrorKind::NotFound => {
            let why = format!("there is no conversation {id}; `insula conversation list` shows those that there are");
            Err(Error::not_found(why).into())
        }
        found => Ok(found.map(drop)?),
    }
}

impl Scope {
    /// A malformed id is refused before the bot is woken for it.
    pub async fn find(app: &App, bot: &str, conversation: Option<&str>) -> Answer<Self> {
        let named = conversation.map(parse_id).transpose()?;
        let bot = app.runtime.bot(bot).await?;
        if let Some(id) = &named {
            check_exists(&bot, id).await?;
        }
        Ok(Self { bot, named })
    }

    /// The one that is named, or else `main`.
    pub fn id(&self) -> ConversationId {
        self.named.clone().unwrap_or_default()
    }

    /// Wakes the conversation.
    pub async fn visit(&self) -> Answer<Visit> {
        Ok(self.bot.core().visit(&self.id()).await?)
    }

    pub async fn memory(&self) -> Answer<MemoryEditor> {
        Ok(self.bot.memory(&self.id()).await?)
    }
}

impl FromRequestParts<App> for Scope {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Answer<Self> {
        let Path(InPath { bot }) = Path::from_request_parts(parts, app).await?;
        let Query(InQuery { conversation }) = Query::from_request_parts(parts, app).await?;
        Self::find(app, &bot, conversation.as_deref()).await
    }
}

/// Declares what `Scope` reads, for a route that is about one conversation.
pub struct MainByDefault;

/// The same for a route that can cover them all.
pub struct AllByDefault;

fn parameters(about_conversation: &str) -> Vec<Parameter> {
    let text = |name: &str| ParameterBuilder::new().name(name).schema(Some(Object::with_type(Type::String)));
    let conversation = text("conversation").parameter_in(ParameterIn::Query).required(Required::False);
    vec![
        text("bot").parameter_in(ParameterIn::Path).required(Required::True).build(),
        conversation.description(Some(about_conversation)).build(),
    ]
}

impl IntoParams for MainByDefault {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        parameters("A conversation's id. `main` by default.")
    }
}

impl IntoParams for AllByDefault {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        parameters("Only of the conversation with this id. By default, of all.")
    }
}
