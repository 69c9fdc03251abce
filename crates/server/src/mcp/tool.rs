//! Turns a function into an MCP tool, whose schemas come from its types.

use std::error::Error;
use std::sync::Arc;

use rmcp::model::{self, CallToolResult, ContentBlock, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toprope_core::governed;

use super::Context;

/// Why a tool has no result. Any error becomes one through `?`.
pub(super) type Failure = Box<dyn Error>;

type Handler = dyn Fn(&Context, Value) -> Result<Value, Failure> + Send + Sync;

#[derive(Clone)]
pub(super) struct Tool {
    pub definition: model::Tool,
    handler: Arc<Handler>,
}

impl Tool {
    /// A tool that only reads. `I` and `O` are structs, whose doc comments the client sees.
    pub fn new<I, O>(
        name: &'static str,
        description: &'static str,
        run: fn(&Context, I) -> Result<O, Failure>,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + 'static,
        O: Serialize + JsonSchema + 'static,
    {
        let settings = SchemaSettings::draft2020_12;
        let definition = model::Tool::new(name, description, schema::<I>(settings()))
            .with_raw_output_schema(schema::<O>(settings().for_serialize()).into())
            .with_annotations(ToolAnnotations::new().read_only(true).open_world(false));
        let handler = move |context: &Context, input| {
            let invalid = |error| governed::Error::Invalid(format!("bad arguments: {error}"));
            Ok(serde_json::to_value(run(
                context,
                serde_json::from_value(input).map_err(invalid)?,
            )?)?)
        };
        Self { definition, handler: Arc::new(handler) }
    }

    /// Marks it as one that adds something, here or on another machine.
    pub fn writing(self, reaches_out: bool) -> Self {
        let hints =
            ToolAnnotations::new().read_only(false).destructive(false).open_world(reaches_out);
        Self { definition: self.definition.with_annotations(hints), ..self }
    }

    /// A failure is a result too, so that the model can read it.
    pub fn call(&self, context: &Context, input: Value) -> CallToolResult {
        let failure = match (self.handler)(context, input) {
            Ok(output) => return CallToolResult::structured(output),
            Err(failure) => failure,
        };
        let described = match failure.downcast_ref::<governed::Error>() {
            Some(error) => error.to_json(),
            None => json!({"error": "failed", "message": toprope_core::explain(&*failure)}),
        };
        CallToolResult::error(vec![ContentBlock::text(described.to_string())])
    }
}

/// In the plainest form, since clients stumble over references and formats such as `uint64`.
fn schema<T: JsonSchema>(mut settings: SchemaSettings) -> model::JsonObject {
    settings.inline_subschemas = true;
    let generator = settings.with_transform(RestrictFormats::default()).into_generator();
    let mut schema = std::mem::take(generator.into_root_schema_for::<T>().ensure_object());
    schema.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
    schema.entry("properties").or_insert(json!({}));
    schema
}
