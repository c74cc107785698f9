//! What the operator's level allows, in words for the model.

use insula_sdk::process::{self, Level};

pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::ReadOnly => "read-only",
        Level::WorkspaceWrite => "workspace-write",
        Level::Full => "full",
    }
}

pub fn access() -> String {
    let Ok(granted) = process::granted() else { return "Commands cannot be run.".into() };
    if !granted.enforced {
        return "This system cannot confine commands, so they are unconfined, and the operator must approve each."
            .into();
    }
    let files = match granted.level {
        Level::ReadOnly => "commands can change nothing, and the operator must approve each edit",
        Level::WorkspaceWrite => "commands and edits can change only the workspace",
        Level::Full => "commands can read and change anything but the host's own data",
    };
    let sight = if granted.level == Level::Full {
        ""
    } else {
        " They see the workspace, the system's programs and what the operator has added, and none of the operator's \
         other files. A change to git's hooks, or to other files that the operator's tools run, waits for approval."
    };
    format!(
        "Its level is {}: {files}.{sight} $HOME and $TMPDIR are their own, and last from one to the next. Commands {} \
         the network. If one needs more, ask for that with its `level` or `network`, and give a `reason`: the operator then \
         decides for that one command.",
        level_name(granted.level),
        if granted.network { "can use" } else { "can reach each other on localhost, but cannot use" },
    )
}
