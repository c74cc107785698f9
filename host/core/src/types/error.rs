/// Failures, by what the caller can do about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Denied,
    Invalid,
    NotFound,
    /// A name is taken, or something changed since the caller looked.
    Conflict,
    Limit,
    /// It may work later.
    Unavailable,
    TimedOut,
    Cancelled,
    /// The plugin trapped, so whatever it was doing may or may not have happened.
    Crashed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! constructors {
    ($($name:ident => $kind:ident),*) => {$(
        pub fn $name(message: impl Into<String>) -> Self {
            Self { kind: ErrorKind::$kind, message: message.into() }
        }
    )*};
}

impl Error {
    constructors!(
        denied => Denied, invalid => Invalid, not_found => NotFound, conflict => Conflict, limit => Limit,
        unavailable => Unavailable, timed_out => TimedOut, cancelled => Cancelled, crashed => Crashed, failed => Failed
    );

    /// Puts what was being done in front of the message.
    pub fn context(self, doing: impl std::fmt::Display) -> Self {
        Self { kind: self.kind, message: format!("{doing}: {}", self.message) }
    }
}

/// Shutdown overtook the work.
#[derive(Debug)]
pub(crate) struct Halted;

impl From<Halted> for Error {
    fn from(_: Halted) -> Self {
        Self::unavailable("the bot is shutting down")
    }
}
