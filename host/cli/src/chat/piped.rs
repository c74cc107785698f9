//! Plain text for scripts: replies on standard output, and all else on standard error.

use anyhow::{Result, bail};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

use super::asking;
use super::conversation::{Conversation, News, number, took};
use super::stream::Stream;
use crate::client::Client;
use crate::print::{self, indented, text};

fn tell_aside(news: &News) {
    let approvals = news.approvals.iter().map(|asked| {
        format!("{}\nAnswer with `insula approval allow {}`, or `deny`.", asking::approval(asked), text(&asked["id"]))
    });
    let questions = news.questions.iter().map(|asked| {
        format!(
            "{}\nAnswer with `insula question answer {} TEXT`, or `skip`.",
            asking::question(asked),
            text(&asked["id"])
        )
    });
    let trouble = news.trouble.iter().map(|trouble| format!("({trouble})"));
    approvals.chain(questions).chain(trouble).for_each(|line| eprintln!("{}", print::plain(&line)));
}

/// Sends each line of standard input and prints the bot's answers. At the end of input, waits for the last.
pub async fn talk(client: &Client) -> Result<()> {
    let bot = client.bot().await?;
    let (mut stream, mut conversation) =
        (Stream::open(client, &bot).await?, Conversation::begin(client, bot.clone()).await?);
    let (mut lines, mut awaited) = (Some(BufReader::new(stdin()).lines()), None);
    loop {
        tokio::select! {
            line = async { lines.as_mut()?.next_line().await.transpose() }, if lines.is_some() => match line.transpose()? {
                Some(line) if line.trim().is_empty() => {}
                Some(line) => awaited = Some(conversation.say(&line).await?),
                None => lines = None,
            },
            messages = stream.next() => if !messages?.iter().any(|message| message["type"] == "changed") {
                continue;
            },
        }
        let news = conversation.catch_up().await?;
        for reply in &news.replies {
            print::item(client.json, reply, || format!("{bot}: {}", indented(&text(&reply["text"]))))?;
        }
        tell_aside(&news);
        awaited.take_if(|cursor| news.turns.iter().any(|turn| took(turn, *cursor)));
        let Some(cursor) = awaited.filter(|_| lines.is_none()) else {
            if lines.is_none() { return Ok(()) } else { continue }
        };
        if let Some(why) = conversation.obstacle(cursor).await? {
            bail!(why);
        }
    }
}

pub async fn send_and_wait(client: &Client, line: &str) -> Result<()> {
    let bot = client.bot().await?;
    let (mut stream, mut conversation) = (Stream::open(client, &bot).await?, Conversation::begin(client, bot).await?);
    let (cursor, mut replies) = (conversation.say(line).await?, Vec::new());
    let turn = loop {
        let mut news = conversation.catch_up().await?;
        let trouble = news.trouble.take();
        tell_aside(&news);
        replies.append(&mut news.replies);
        // What an earlier turn said answers something else.
        for earlier in news.turns.iter().take_while(|turn| !took(turn, cursor)) {
            replies.retain(|reply| number(&reply["cursor"]) > number(&earlier["through"]));
        }
        if let Some(turn) = news.turns.into_iter().find(|turn| took(turn, cursor)) {
            break turn;
        }
        if let Some(why) = conversation.obstacle(cursor).await? {
            bail!(why);
        }
        trouble.iter().for_each(|trouble| eprintln!("({})", print::plain(trouble)));
        while !stream.next().await?.iter().any(|message| message["type"] == "changed") {}
    };
    replies.retain(|reply| (cursor..=number(&turn["through"])).contains(&number(&reply["cursor"])));
    let texts: Vec<_> = replies.iter().map(|reply| text(&reply["text"])).collect();
    if client.json || !texts.is_empty() {
        client.show(&json!({ "cursor": cursor, "turn": turn, "replies": replies }), || texts.join("\n\n"))?;
    }
    match turn["outcome"].as_str() {
        Some("completed") => Ok(()),
        Some("capped") => bail!("the turn reached its limit of steps"),
        Some("stopped") => bail!("the turn was stopped"),
        _ => bail!("the turn failed: {}", turn["error"].as_str().unwrap_or("see `insula status`")),
    }
}
