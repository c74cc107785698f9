//! The system prefix. Nothing in it changes by itself, because providers cache it.

use std::cmp::Reverse;

use insula_sdk::{Result, Segment, StateWrite, WorldPrompt, conversations, memory, mount, state};
use serde::{Deserialize, Serialize};

use crate::constitution::{self, CONSTITUTION};
use crate::failures::logged;
use crate::prompts::{self, Template};
use crate::settings::Settings;
use crate::text;

const INDEX: &str = "memory-index";

pub async fn segments(worlds: &[WorldPrompt], settings: &Settings) -> Result<Vec<Segment>> {
    let segment = |template: &Template, text: Option<String>| {
        text.map(|text| Segment { title: template.title(), text, prompt: Some(template.key()) })
    };
    let name = mount::bot();
    let mut segments = Vec::new();
    segments.extend(segment(&prompts::CORE, prompts::CORE.render(&[("name", name.as_str())]).await?));
    segments.extend(segment(&prompts::CONSTITUTION, constitution::rendered(settings).await?));
    let company = if conversations::is_main() { &prompts::WITH_OPERATOR } else { &prompts::WITH_GUEST };
    segments.extend(segment(company, company.render(&[]).await?));
    for world in worlds {
        if !world.text.trim().is_empty() {
            let text = prompts::WORLD_SECTION.render(&[("id", world.id.as_str()), ("text", world.text.trim())]).await?;
            let section = segment(&prompts::WORLD_SECTION, text);
            segments.extend(section.map(|section| Segment { title: world.id.clone(), ..section }));
        }
    }
    // Last, so that a cache of the rest outlives a handoff, and serves every guest.
    segments.extend(segment(&prompts::MEMORY_INDEX, logged("indexing Memory", index(settings).await)));
    Ok(segments)
}

/// Memory's files as the session found them. It is stored, so that a restart or a mount leaves it as it was.
#[derive(Serialize, Deserialize)]
struct Index {
    limit: usize,
    count: usize,
    newest: Vec<String>,
}

/// Has the next prefix list Memory anew.
pub async fn forget_index() -> Result<()> {
    state::write(vec![StateWrite { key: INDEX.into(), value: None }]).await
}

async fn index(settings: &Settings) -> Result<Option<String>> {
    let index = match insula_sdk::load::<Index>(INDEX).await {
        Ok(Some(index)) if index.limit == settings.index_files => index,
        _ => renew_index(settings).await?,
    };
    if index.newest.is_empty() {
        return Ok(None);
    }
    let (count, files) = (index.count.to_string(), index.newest.join(", "));
    prompts::MEMORY_INDEX.render(&[("count", count.as_str()), ("files", files.as_str())]).await
}

async fn renew_index(settings: &Settings) -> Result<Index> {
    let mut files = memory::files().await?;
    files.retain(|file| file.path != CONSTITUTION);
    files.sort_by_key(|file| Reverse(file.modified));
    let mut room = settings.page_chars() / 2;
    let paths = files.iter().take(settings.index_files).map(|file| text::quote(&file.path));
    let fitting = paths.map_while(|path| {
        room = room.checked_sub(path.chars().count())?;
        Some(path)
    });
    let mut newest: Vec<String> = fitting.collect();
    newest.sort();
    let index = Index { limit: settings.index_files, count: files.len(), newest };
    insula_sdk::save(INDEX, &index).await?;
    Ok(index)
}
