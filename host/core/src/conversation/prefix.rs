//! Keeps what stands before the history current: the sessions' declarations, the prefix, the tools and the head.

use std::sync::Arc;
use std::time::Duration;

use super::action::Action;
use super::job::{BuiltPrefix, Job, Sessions};
use super::progress::Shape;
use super::session::{Edition, Session};
use crate::context::pairing::repair_pairing;
use crate::context::prefix::{Prefix, fingerprint};
use crate::ports::Model;
use crate::subsystems::commons::Commons;
use crate::types::{AlarmKind, Cause, Maker, Record, Result, Role, SessionSpec, ToolSchema};

const RETRY: Duration = Duration::from_secs(10);

/// Has the prefix rebuilt if anything that it is made from has changed.
pub(super) fn refresh(session: &Session, commons: &Commons) -> Option<Action> {
    let edition = Some(session.latest_edition(commons)).filter(|latest| session.prefix_edition != Some(*latest))?;
    let has_just_failed = session.prefix_retry.is_some_and(|(at, tried)| tried == edition && commons.now.instant < at);
    (!has_just_failed).then_some(Action::Run(Job::Prefix { edition }))
}

/// After a failure the old prefix stays.
pub(super) fn take_prefix(session: &mut Session, commons: &mut Commons, edition: Edition, built: Result<BuiltPrefix>) {
    let BuiltPrefix { sessions, prefix, clashes } = match built {
        Ok(built) => built,
        Err(why) => {
            session.prefix_retry = Some((commons.now.instant + RETRY, edition));
            return commons.raise(AlarmKind::Persona, format!("the Persona gave no prefix: {why}"));
        }
    };
    if session.id.is_main() {
        commons.set_alarm(AlarmKind::ToolClash, (!clashes.is_empty()).then(|| clashes.join("; ")));
        commons.roster.mark_applied(edition.roster);
    }
    let prefix = as_before_sleep(session, &prefix).unwrap_or(prefix);
    let Session { progress, context, .. } = session;
    let is_as_counted = |shape: &Shape| shape.system == prefix.system_hash && shape.tools == prefix.tools_hash;
    progress.count = progress.count.filter(|_| progress.shape.as_ref().is_some_and(is_as_counted));
    (context.count, context.prefix, context.sessions) = (progress.count, prefix, sessions.all);
    (session.main, session.prefix_retry, session.prefix_edition) = (Some(sessions.main), None, Some(edition));
    review_tools(session, commons);
    commons.health.clear(AlarmKind::Persona);
}

fn as_before_sleep(session: &mut Session, built: &Prefix) -> Option<Arc<Prefix>> {
    let kept = session.kept_prefix.take().filter(|kept| kept.in_place_of == built.system_hash)?;
    let kept = Prefix::new(kept.segments, built.table.clone());
    // After a crash it may be that of an earlier sleep.
    (session.progress.shape.as_ref()?.system == kept.system_hash).then(|| Arc::new(kept))
}

/// Caps and hints apply from this turn on. A change of tools goes through the prefix.
pub(super) fn take_sessions(session: &mut Session, read: Result<Sessions>) {
    let offers_the_same = |main: &SessionSpec| {
        session
            .main
            .as_ref()
            .is_some_and(|known| main.tools == known.tools && main.text_is_reply == known.text_is_reply)
    };
    match read {
        Ok(Sessions { all, main }) if offers_the_same(&main) => {
            (session.context.sessions, session.main) = (all, Some(main))
        }
        Ok(_) => session.renew_prefix(),
        Err(why) => tracing::warn!("the Persona's sessions stay as they were: {why}"),
    }
}

pub(super) fn take_head(session: &mut Session, mut head: Vec<Record>) {
    head.retain(|record| !record.has_role(Role::System));
    let head: Vec<_> =
        repair_pairing(head).into_iter().map(|record| Arc::new(Record { head: true, ..record })).collect();
    if session.progress.shape.as_ref().is_some_and(|shape| shape.head != fingerprint(&head)) {
        (session.progress.count, session.context.count) = (None, None);
    }
    session.context.head = head;
}

pub(super) fn review_tools(session: &Session, commons: &mut Commons) {
    match commons.models.current() {
        Ok(model) => drop(tools_to_send(session, commons, &*model)),
        Err(_) => commons.health.clear(AlarmKind::ToolsLeftOut),
    }
}

/// The prefix's tools that the model takes, and their fingerprint. An alarm names the others.
pub(super) fn tools_to_send(
    session: &Session,
    commons: &mut Commons,
    model: &dyn Model,
) -> (Arc<[ToolSchema]>, String) {
    let prefix = &session.context.prefix;
    let (kept, left_out) = commons.models.refusals.choose_tools(model, &prefix.table, 0);
    // A guest has no tool that `main` lacks.
    if session.id.is_main() {
        commons.set_alarm(AlarmKind::ToolsLeftOut, (!left_out.is_empty()).then(|| left_out.join("; ")));
    }
    if left_out.is_empty() {
        return (prefix.tools.clone(), prefix.tools_hash.clone());
    }
    let tools: Arc<[ToolSchema]> = kept.into_iter().map(|offered| offered.schema.clone()).collect();
    (tools.clone(), fingerprint(&tools))
}

/// Records it if the next request does not begin as the last one did.
pub(super) fn note_shape(session: &mut Session, commons: &mut Commons, maker: Maker, tools: String) -> Action {
    let (system, head) = (session.context.prefix.system_hash.clone(), fingerprint(&session.context.head));
    let shape = Shape { system, tools, head, maker, keep_thinking: commons.settings.keep_past_thinking };
    let cause = match session.progress.shape.replace(shape.clone()) {
        Some(last) if last.maker != shape.maker => Cause::Provider,
        Some(last) if last.tools != shape.tools => Cause::Tools,
        Some(last) if last.system != shape.system => Cause::Prefix,
        Some(last) if last.head != shape.head => Cause::Head,
        Some(last) if last != shape => Cause::Reasoning,
        _ => return Action::Next,
    };
    if cause == Cause::Provider {
        commons.health.clear(AlarmKind::Truncation);
    }
    session.rewrite(commons, cause, |_| false).into()
}
