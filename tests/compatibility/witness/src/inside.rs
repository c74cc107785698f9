//! The imports that stay inside the host.

use crate::bindings::Result;
use crate::bindings::insula::plugin::types::*;
use crate::bindings::insula::plugin::{attachments, calls, clock, events, history, log, model, mount, state, timers};
use crate::records::{event, pair, put, text};
use crate::seen::saw;

/// The first moment of 2200.
pub const FAR_OFF: Instant = 7_258_118_400_000;

pub async fn tour(call: CallId) -> Result {
    saw("log.write", log::write(log::Level::Warn, "The witness is on tour."));
    saw("calls.has-ended", calls::has_ended(call));
    saw("calls.ended", calls::ended(u64::MAX).await);
    time().await?;
    own_mount().await?;
    stored().await?;
    past(pushed(call).await?).await?;
    usage().await
}

async fn time() -> Result {
    let before = clock::now();
    saw("clock.sleep", clock::sleep(5).await);
    saw("clock.now", clock::now() > before);
    saw("clock.time-zone", clock::time_zone());
    let zoned = clock::to_local(1_720_000_000_000)?;
    saw("clock.to-local", zoned);
    saw("clock.from-local", clock::from_local(zoned.local)?);
    Ok(())
}

async fn own_mount() -> Result {
    saw("mount.id", mount::id());
    saw("mount.bot", mount::bot());
    saw("mount.tool-prefix", mount::tool_prefix());
    saw("mount.settings", mount::settings().contains(r#""guest""#));
    saw("mount.description-changed", mount::description_changed());
    saw("mount.page-changed", mount::page_changed());
    saw("mount.render-prompt", mount::render_prompt("world".into(), vec![pair("mood", "keen")]).await?);
    Ok(())
}

async fn stored() -> Result {
    saw("state.write", state::write(put("a/one", "1")).await?);
    saw("state.get", (state::get("a/one".into()).await?, state::get("a/none".into()).await?));
    saw("state.keys", state::keys("a/".into()).await?);

    let timer = |id: &str, at| Timer { id: id.into(), at, payload: r#""ring""#.into() };
    timers::set(timer("first", FAR_OFF)).await?;
    timers::set(timer("second", FAR_OFF + 1)).await?;
    saw("timers.all", timers::all().await?);
    saw("timers.cancel", timers::cancel("first".into()).await?);
    saw("timers.clear", timers::clear().await?);
    saw("timers.set", timers::set(timer("soon", clock::now())).await?);
    Ok(())
}

/// An event with every member set.
pub fn full_event() -> NewEvent {
    let content = AttachmentContent::Fresh(Blob { mime: "image/png".into(), bytes: "not much of a picture".into() });
    NewEvent {
        tags: vec![EventTag::Snapshot],
        sender: Some("sender-1".into()),
        meta: Some(r#"{"room":7}"#.into()),
        attachments: vec![NewAttachment { content, name: Some("map.png".into()), fallback: "a map".into() }],
        dedupe_key: Some("full".into()),
        durable: true,
        ..event("witness.full", "A lighthouse, 灯塔, stands here.")
    }
}

pub fn candidate() -> events::Candidate {
    events::Candidate {
        projector: "merge".into(),
        sources: vec![event("witness.source", "A candidate's source.")],
        value: "7".into(),
        gate_text: String::new(),
        origin: Origin::External,
        trigger: Some(Trigger::Piggyback),
    }
}

/// Gives the cursor of the full event.
async fn pushed(call: CallId) -> Result<Cursor> {
    let some = ["witness.drained", "witness.withdrawn", "witness.promoted"].map(|kind| event(kind, "Pending."));
    let receipts = events::push([full_event()].into_iter().chain(some).collect(), put("b", "2")).await?;
    let again = events::push(vec![full_event()], Vec::new()).await?;
    saw("events.push", (receipts.len(), again[0].duplicate, again[0].cursor == receipts[0].cursor));

    let filter = events::DrainFilter { kinds: vec!["witness.drained".into()], senders: Vec::new(), meta: None };
    saw("events.drain", kinds(&events::drain(filter, Some(call)).await?));
    saw("events.withdraw", events::withdraw(receipts[2].cursor).await?);
    saw("events.promote", events::promote(receipts[3].cursor, Trigger::Flush).await?);
    saw("events.push-candidate", events::push_candidate(candidate(), Vec::new()).await?.len());
    let deferred =
        events::Deferred { key: "late".into(), payload: "[1]".into(), origin: Origin::External, trigger: None };
    saw("events.push-deferred", events::push_deferred(deferred).await?);
    Ok(receipts[0].cursor)
}

fn kinds(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.kind.as_str()).collect()
}

async fn past(full: Cursor) -> Result {
    let found = history::get(full).await?.ok_or_else(|| Error::NotFound("the full event".into()))?;
    saw(
        "history.get",
        (found.text.lines().next(), &found.source, found.origin, &found.tags, &found.sender, &found.meta),
    );
    let Attachment { handle, mime, name, fallback } = &found.attachments[0];
    saw("attachments.read", (mime, name, fallback, text(&attachments::read(handle.clone()).await?.bytes)));

    let filter = |keep| history::Filter {
        from_cursor: Some(full),
        to_cursor: Some(full + 3),
        from_time: Some(0),
        to_time: Some(FAR_OFF),
        sender: None,
        source: Some(mount::id()),
        origin: Some(Origin::External),
        kind: None,
        keep,
    };
    saw("history.latest", history::latest().await? >= full + 3);
    saw("history.range", kinds(&history::range(filter(history::End::Newest), 2).await?));
    saw("history.around", kinds(&history::around(full + 1, 1, 1).await?));
    let hits = history::grep("PENDING".into(), filter(history::End::Oldest), 1, 1).await?;
    saw("history.grep", hits.iter().map(|hit| (hit.cursor - full, kinds(&hit.events))).collect::<Vec<_>>());
    Ok(())
}

pub async fn usage() -> Result {
    saw("model.facts", model::facts().map(|facts| (facts.name, facts.window)));
    saw("model.estimate-tokens", model::estimate_tokens("A few words.") > 0);
    saw("model.recent-failures", model::recent_failures(60_000));
    let [input, cached_input, uncached_input, cache_write, output, reasoning] = [30, 20, 10, 5, 4, 1].map(Some);
    let report = model::UsageReport {
        model: "its-own".into(),
        label: Some("Listening".into()),
        usage: Usage { input, cached_input, uncached_input, cache_write, output, reasoning },
        cost: Some(model::Cost { currency: "USD".into(), amount: "0.0125".into() }),
    };
    saw("model.report-usage", model::report_usage(report).await?);
    Ok(())
}
