//! Tools as typed functions.

use std::panic::Location;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::host::insula::plugin::types;
use crate::{Error, Result, ToolCall, ToolResult, ToolTag};

/// The arguments of a tool that takes none.
#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

type Handler = Box<dyn FnOnce(ToolCall) -> LocalBoxFuture<'static, Result<ToolResult>>>;

pub struct Tool {
    declaration: types::Tool,
    schema: fn() -> String,
    handler: Handler,
    declared: &'static Location<'static>,
}

impl Tool {
    /// The schema is derived from the arguments' type, whose doc comments the model reads. The handler may return a
    /// `String` or a [`ToolResult`]. An error, or arguments that do not fit the type, make a failed result.
    #[track_caller]
    pub fn new<A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl FnOnce(A, ToolCall) -> F + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Into<ToolResult>,
        F: Future<Output = Result<R>> + 'static,
    {
        let declaration = types::Tool {
            name: name.into(),
            description: description.into(),
            parameters: String::new(),
            tags: Vec::new(),
            barrier: false,
            ends_turn: false,
            interruptible: false,
            deadline_ms: None,
        };
        let handler = |call: ToolCall| {
            let arguments = serde_json::from_str(&call.arguments);
            let running = arguments.map(|arguments| handler(arguments, call));
            let running = running.map_err(|why| Error::Invalid(format!("the arguments do not fit the tool: {why}")));
            async { running?.await.map(Into::into) }.boxed_local()
        };
        Self { declaration, schema: schema_of::<A>, handler: Box::new(handler), declared: Location::caller() }
    }

    pub fn tag(mut self, tag: ToolTag) -> Self {
        self.declaration.tags.push(tag);
        self
    }

    /// The model must read this tool's result before it acts again.
    pub fn barrier(mut self) -> Self {
        self.declaration.barrier = true;
        self
    }

    pub fn ends_turn(mut self) -> Self {
        self.declaration.ends_turn = true;
        self
    }

    /// An `interrupt` event, or the operator's stop, cancels the call. Wrap its work in [`cancellable`](crate::cancellable).
    pub fn interruptible(mut self) -> Self {
        self.declaration.interruptible = true;
        self
    }

    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.declaration.deadline_ms = Some(deadline.as_millis().try_into().unwrap_or(u32::MAX));
        self
    }

    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// For a tool whose arguments are known only at run time. Take them as a `serde_json::Value`.
    pub fn schema(mut self, schema: &Value) -> Self {
        self.declaration.parameters = schema.to_string();
        self
    }

    /// The JSON Schema that the model is given.
    pub fn parameters(&self) -> String {
        if self.declaration.parameters.is_empty() { (self.schema)() } else { self.declaration.parameters.clone() }
    }

    #[cfg(target_family = "wasm")]
    pub(crate) fn declare(self) -> types::Tool {
        types::Tool { parameters: self.parameters(), ..self.declaration }
    }

    pub(crate) async fn run(self, call: ToolCall) -> Result<ToolResult> {
        let Self { handler, declared, .. } = self;
        crate::panics::blaming(declared, async { handler(call).await }).await
    }
}

/// Plain enough for every provider: no references, no formats, and no `null` beside an optional argument's type.
fn schema_of<A: JsonSchema>() -> String {
    let simplify = |schema: &mut Schema| {
        schema.remove("format");
        if let Some(Value::Array(types)) = schema.get("type")
            && let [only, null] = &types[..]
            && null == "null"
        {
            schema.insert("type".into(), only.clone());
        }
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if schema.get("default").is_some_and(Value::is_null) {
            schema.remove("default");
        }
    };
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<A>();
    schema.remove("title");
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| Value::Object(Default::default()));
    schema.to_value().to_string()
}
