//! The plugins' words in other languages.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::extract::Path;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_translations))
}

#[derive(Serialize, ToSchema)]
struct PluginTranslations {
    id: String,
    digest: String,
    bundled: bool,
    /// By the English text. Empty if the plugin has none in this language, or they cannot be read.
    texts: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
struct Translations {
    plugins: Vec<PluginTranslations>,
}

/// What each plugin's labels and messages are in a language, such as `zh`.
#[utoipa::path(get, path = "/translations/{language}", responses((status = 200, body = Translations)))]
async fn list_translations(State(app): State<App>, Path(language): Path<String>) -> Json<Translations> {
    let plugins = app.runtime.library().list().into_iter().filter_map(|(file, _)| {
        Some(PluginTranslations {
            id: file.id()?.into(),
            digest: file.digest.clone(),
            bundled: file.bundled,
            texts: file.translations(&language).unwrap_or_default(),
        })
    });
    Json(Translations { plugins: plugins.collect() })
}
