//! Hands a socket to the World's `connect`, so that a new token ends it as it would a forward one.

use std::cell::RefCell;

use insula_sdk::Signal;
use insula_sdk::websocket::Socket;

#[derive(Default)]
pub struct Door {
    arrived: RefCell<Option<Socket>>,
    knock: Signal,
}

impl Door {
    pub fn let_in(&self, socket: Socket) {
        self.arrived.replace(Some(socket));
        self.knock.notify();
    }

    pub async fn next(&self) -> Socket {
        self.knock.until(|| self.arrived.take()).await
    }
}
