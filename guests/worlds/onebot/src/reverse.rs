//! Takes the connections that the server makes. The host has checked their token.

use std::convert::Infallible;

use futures::future::{Either, select};
use insula_chat::{Chat, Down, Text, text};
use insula_sdk::websocket::{Closing, Socket};
use insula_sdk::{Request, Result, mount};

use crate::connection;
use crate::settings::Settings;
use crate::state::OneBot;

const POLICY_VIOLATION: u16 = 1008;

fn objection(world: &OneBot, request: &Request) -> Result<Option<Text>> {
    let header = |name| request.headers.iter().find(|header| header.name == name).map(|header| &header.value);
    let present = world.api().and_then(|api| api.account.borrow().clone());
    Ok(if !insula_sdk::settings::<Settings>()?.url.is_empty() {
        Some(text!("`url` is set, so this World makes the connection itself", "已设置 `url`，本世界会自行连接"))
    } else if header("x-client-role").is_some_and(|role| !role.eq_ignore_ascii_case("universal")) {
        Some(text!("only a Universal client is served", "仅支持 Universal 客户端"))
    } else if header("x-self-id").zip(present).is_some_and(|(account, present)| *account != present) {
        Some(text!(
            "another account is connected, and each needs its own mount",
            "已有另一个账号连入，每个账号需单独挂载"
        ))
    } else {
        None
    })
}

pub async fn admit(world: &OneBot, chat: &Chat, request: &Request, socket: Socket) -> Result<()> {
    if let Some(Text { english, chinese }) = objection(world, request)? {
        chat.trouble(text!("A connection was turned away: {english}.", "已拒绝一个连接：{chinese}。"));
        socket.close(Closing { code: POLICY_VIOLATION, reason: english }).await;
    } else {
        world.door.let_in(socket);
    }
    Ok(())
}

/// A new connection replaces the present one, which the server would not have given up if it worked.
pub async fn keep_serving(world: &'static OneBot, chat: &'static Chat) -> Result<Infallible, Down> {
    let path = format!("/hooks/{}/{}", mount::bot(), mount::id());
    chat.down(Down::Idle(text!("Waiting for the OneBot server to connect to {path}", "等待 OneBot 实现连接到 {path}")));
    let mut socket = world.door.next().await;
    loop {
        let serving = Box::pin(connection::serve(world, chat, socket));
        socket = match select(serving, Box::pin(world.door.next())).await {
            Either::Left((Err(down), next)) => {
                chat.down(down);
                next.await
            }
            Either::Right((newer, _)) => newer,
        };
    }
}
