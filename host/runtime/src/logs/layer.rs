//! Turns `tracing`'s events, with the spans around them, into lines of the log.

use std::fmt::Debug;
use std::sync::Arc;

use insula_core::ConversationId;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::line::LogLine;
use crate::settings::{LogArea, LogLevel};

pub(super) trait Sink: Send + Sync {
    fn wants(&self, area: LogArea, level: LogLevel) -> bool;
    fn write(&self, line: LogLine);
}

/// None for a library's.
fn area(about: &Metadata) -> Option<LogArea> {
    Some(match about.target().split("::").next()? {
        "insula" | "insula_runtime" => LogArea::Host,
        "insula_core" => LogArea::Core,
        "insula_store" => LogArea::Store,
        "insula_providers" => LogArea::Providers,
        "insula_sandbox" => LogArea::Sandbox,
        "insula_plugins" => LogArea::Plugins,
        "insula_console" => LogArea::Console,
        _ => return None,
    })
}

fn level(about: &Metadata) -> LogLevel {
    match *about.level() {
        Level::TRACE => LogLevel::Trace,
        Level::DEBUG => LogLevel::Debug,
        Level::INFO => LogLevel::Info,
        Level::WARN => LogLevel::Warn,
        Level::ERROR => LogLevel::Error,
    }
}

impl Visit for LogLine {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "round" => self.round = Some(value),
            _ => self.record_debug(field, &value),
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => self.message.insert_str(0, value),
            "bot" | "name" => self.bot = Some(value.into()),
            "conversation" => {
                self.conversation = Some(value.to_owned()).filter(|id| id != ConversationId::MAIN.as_str())
            }
            "mount" => self.mount = Some(value.into()),
            "call" => self.call = Some(value.into()),
            other => self.message += &format!(" ({other}: {value})"),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

struct Recorder(Arc<dyn Sink>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let mut line =
            span.parent().and_then(|parent| parent.extensions().get::<LogLine>().cloned()).unwrap_or_default();
        attributes.record(&mut line);
        span.extensions_mut().insert(line);
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let (area, level) = (area(event.metadata()).unwrap_or_default(), level(event.metadata()));
        if self.0.wants(area, level) {
            let around = context.event_span(event).and_then(|span| span.extensions().get::<LogLine>().cloned());
            let mut line = LogLine { area, level, ..around.unwrap_or_default() };
            event.record(&mut line);
            self.0.write(line);
        }
    }
}

pub(super) fn writing_to<S: Subscriber + for<'a> LookupSpan<'a>>(sink: Arc<dyn Sink>) -> impl Layer<S> + use<S> {
    Recorder(sink).with_filter(filter_fn(|about| area(about).is_some() || level(about) >= LogLevel::Warn))
}
