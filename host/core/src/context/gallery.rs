//! What is remembered of the pictures that went with a request.

use std::collections::HashMap;

use crate::types::{Attachment, Blob};

pub(crate) fn is_picture(attachment: &Attachment) -> bool {
    attachment.mime.starts_with("image/")
}

#[derive(Clone)]
pub(crate) enum Fitted {
    /// The store has it as it is to be sent.
    AsStored,
    Held(Blob),
    Unfit(String),
}

/// What the pictures of the last request came to. It spares decoding them again, and keeps `mem:` files as they were.
#[derive(Clone, Default)]
pub(crate) struct Gallery {
    pub accepts: Vec<String>,
    pub by_handle: HashMap<String, Fitted>,
}

impl Gallery {
    /// For a fork, which sees Memory's files as they are now.
    pub fn of_the_log(&self) -> Self {
        let mut copy = self.clone();
        copy.by_handle.retain(|handle, _| !handle.starts_with("mem:"));
        copy
    }
}
