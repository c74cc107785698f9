use std::time::Duration;

use tokio::sync::oneshot;

use crate::state::link::Link;
use crate::types::{Approval, ApprovalKind, Error, Millis, Result, markers};

const PATIENCE: Duration = Duration::from_secs(120);

/// Has the operator approve one call or program.
pub(crate) async fn ask_operator(
    link: &Link,
    mount: &str,
    kind: ApprovalKind,
    name: &str,
    arguments: String,
) -> Result<()> {
    let (id, expires) = (link.short_id(), link.now().wall + PATIENCE.as_millis() as Millis);
    let conversation = link.id().clone();
    let approval =
        Approval { id: id.clone(), mount: mount.into(), conversation, kind, name: name.into(), arguments, expires };
    let withdrawn = id.clone();
    let _withdrawal = link.remote.on_drop(move |bot| bot.desk.withdraw_approval(&withdrawn));
    let (answer, answered) = oneshot::channel();
    link.remote.ask(|bot| bot.desk.add_approval(approval, answer, bot.commons.now)).await??;
    tracing::warn!(mount, "`{name}` waits for your approval {id}");
    match answered.await {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::denied(markers::OPERATOR_REFUSED)),
        Err(_) => Err(Error::denied(markers::OPERATOR_SILENT)),
    }
}
