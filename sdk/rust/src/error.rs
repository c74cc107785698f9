//! What the host's errors say, and how other errors become them.

use crate::Error;

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The sentence that the error carries.
    pub fn message(&self) -> &str {
        let (Self::Denied(message)
        | Self::Invalid(message)
        | Self::NotFound(message)
        | Self::Limit(message)
        | Self::Unavailable(message)
        | Self::TimedOut(message)
        | Self::Cancelled(message)
        | Self::Failed(message)) = self;
        message
    }
}

impl From<serde_json::Error> for Error {
    fn from(why: serde_json::Error) -> Self {
        Self::Invalid(why.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(why: std::io::Error) -> Self {
        match why.kind() {
            std::io::ErrorKind::NotFound => Self::NotFound(why.to_string()),
            std::io::ErrorKind::PermissionDenied => Self::Denied(why.to_string()),
            _ => Self::Failed(why.to_string()),
        }
    }
}
