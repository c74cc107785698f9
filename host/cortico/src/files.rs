//! Memory, prompts, attachments and timers.

use std::fs;
use std::path::Path;

use chrono_tz::Tz;
use insula_core::{Blob, ConversationId, Error, MountSpec, Result, Timer, Write, limits};
use insula_runtime::transfer::{explain, read_text};
use insula_runtime::write_file;
use serde_json::json;

use crate::job::Job;
use crate::reading::{self, find, instant, name_of, sorted};

/// What the bundled Persona's state belongs to.
const COMPANION: &str = "persona/companion";
const BARE_REPOSITORY: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n";

/// Returns how many files it copied. Links are not followed, so nothing from outside comes along.
fn copy(job: &mut Job<'_>, from: &Path, to: &Path) -> Result<usize> {
    let kind = fs::symlink_metadata(from).map_err(|why| explain(from, why))?.file_type();
    let shown = from.strip_prefix(&job.source).unwrap_or(from).display().to_string();
    if kind.is_dir() {
        fs::create_dir_all(to).map_err(|why| explain(to, why))?;
        let inside = sorted(from)?.into_iter().filter(|path| !path.ends_with(".git"));
        return inside.map(|path| copy(job, &path, &to.join(path.file_name().unwrap_or_default()))).sum();
    }
    if !kind.is_file() {
        job.report.remark("links and special files were left out", shown);
    } else if from.extension().is_some_and(|ending| ending == "tmp") {
        job.report.remark("leftover temporary files were left out", shown);
    } else {
        // Not `fs::copy`, which would bring a read-only mode along.
        let copied = fs::File::open(from).and_then(|mut old| std::io::copy(&mut old, &mut fs::File::create(to)?));
        return copied.map(|_| 1).map_err(|why| explain(from, why));
    }
    Ok(0)
}

/// Of its repository only the history comes along: no hooks, and no settings.
pub async fn memory(job: &mut Job<'_>, memory: &Path) -> Result<()> {
    let memory = match memory.canonicalize() {
        Err(why) if why.kind() == std::io::ErrorKind::NotFound => return Ok(()),
        real => real.map_err(|why| explain(memory, why))?,
    };
    let (target, history) = (job.bot.memory(), job.bot.scratch().join("memory.git"));
    let files = copy(job, &memory, &target)?;
    job.report.count("files of Memory", files);
    let constitution = find(&target, "CONSTITUTION.md");
    let _there_may_be_none = fs::rename(constitution, target.join("CONSTITUTION.md"));

    let repository = memory.join(".git");
    if repository.join("HEAD").is_file() && repository.join("objects").is_dir() {
        write_file(&history.join("config"), BARE_REPOSITORY)?;
        fs::create_dir_all(history.join("refs")).map_err(|why| explain(&history, why))?;
        for part in ["HEAD", "objects", "refs", "packed-refs", "shallow"] {
            repository
                .join(part)
                .exists()
                .then(|| copy(job, &repository.join(part), &history.join(part)))
                .transpose()?;
        }
        for what in job.bot.adopt_history(history).await? {
            job.report.remark("parts of Memory's history were left out", what);
        }
    } else if repository.exists() {
        job.report.remark("Memory's history is kept elsewhere, and was left out", "memory/.git");
    }
    Ok(())
}

pub fn prompts(job: &mut Job<'_>) -> Result<()> {
    for world in sorted(&find(&job.source, "worlds"))?.into_iter().filter(|world| world.is_dir()) {
        let (id, prompt) = (name_of(&world).to_lowercase(), find(&world, "ENV_PROMPT.md"));
        match read_text(&prompt)? {
            Some(text) if MountSpec::check_id(&id).is_ok() && text.len() <= limits::PROMPT_BYTES => {
                job.bot.write_prompt(&id, "world", &text)?;
                job.report.count("prompts", 1);
            }
            Some(_) => {
                job.report.remark("prompts that are too long or whose World has no usable id were left out", &id)
            }
            None => {}
        }
        job.report.remark("Worlds are not carried over; mount ours under the same ids", id);
    }
    job.report.remark(
        "chat Worlds that you mount keep Cortico's one mind; for a private conversation with each person, change this setting",
        r#"conversations = "shared""#,
    );
    Ok(())
}

pub async fn attachments(job: &mut Job<'_>) -> Result<()> {
    let all = sorted(&find(&job.data, "media"))?;
    for (done, path) in (1..).zip(&all) {
        let facts = fs::symlink_metadata(path).map_err(|why| explain(path, why))?;
        let name = name_of(path);
        if name.ends_with(".tmp") {
            job.report.remark("leftover temporary files were left out", format!("media/{name}"));
        } else if !facts.is_file() || facts.len() > limits::ATTACHMENT_BYTES as u64 {
            job.report.remark("attachments that are over 32 MiB or not files were left out", name);
        } else {
            let mime = mime_guess::from_path(path).first_or_octet_stream().essence_str().into();
            let blob = Blob { mime, bytes: fs::read(path).map_err(|why| explain(path, why))?.into() };
            let (conversation, handle) = (ConversationId::MAIN, format!("log:{name}"));
            job.bot
                .store()
                .commit([Write::Blob { conversation, handle, owner: COMPANION.into(), blob }].into())
                .await?;
            job.report.count("attachments", 1);
        }
        (job.progress)("attachments", done, all.len() as u64);
    }
    Ok(())
}

/// They become the companion's alarms.
pub async fn timers(job: &mut Job<'_>, zone: Tz) -> Result<()> {
    let (timers, mut writes) = (reading::json(&find(&job.data, "timers.json"), &mut job.report)?, Vec::new());
    if !timers.is_null() && !timers.is_array() {
        return Err(Error::invalid("timers.json is not a JSON list; mend or remove it"));
    }
    for timer in timers.as_array().into_iter().flatten() {
        let at = timer["atIso"].as_str().and_then(|at| instant(at, zone));
        let Some((id, at)) = timer["id"].as_str().zip(at) else {
            job.report.remark("timers with no valid id or time were left out", &timer["id"]);
            continue;
        };
        let old = &timer["payload"];
        let note = old["note"].as_str().map_or_else(|| old.to_string(), String::from);
        let payload = json!({ "note": note, "daily": null, "cortico": old }).to_string();
        let timer = Timer { id: format!("alarm:{id}"), at, payload };
        writes.push(Write::SetTimer { conversation: ConversationId::MAIN, owner: COMPANION.into(), timer });
    }
    job.report.count("timers", writes.len());
    job.bot.store().commit(writes.into()).await.map(drop)
}
