//! The notices that people read in a chat.

pub fn later(chat: &str) -> String {
    format!("{chat}: I cannot answer just now. I have your message, and will come back to it.")
}

pub fn never(chat: &str) -> String {
    format!("{chat}: Sorry, I could not answer that.")
}
