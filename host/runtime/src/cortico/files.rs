//! Memory, prompts, attachments and timers.

use std::fs;
use std::path::Path;

use chrono_tz::Tz;
use insula_core::{Blob, Error, MountSpec, Result, Store, Timer, Write, limits};
use insula_store::MemoryHistory;
use serde_json::json;

use super::Import;
use super::reading::{find, instant, name_of, sorted};
use crate::data::REPOSITORY;
use crate::files::{self, explain};
use crate::memory;

/// What the bundled Persona's state belongs to.
const COMPANION: &str = "persona/companion";
const BARE_REPOSITORY: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n";

impl Import<'_> {
    /// Returns how many files it copied. Links are not followed, so nothing from outside comes along.
    fn copy(&mut self, from: &Path, to: &Path) -> Result<usize> {
        let kind = fs::symlink_metadata(from).map_err(|why| explain(from, why))?.file_type();
        let shown = from.strip_prefix(&self.source).unwrap_or(from).display().to_string();
        if kind.is_dir() {
            fs::create_dir_all(to).map_err(|why| explain(to, why))?;
            let inside = sorted(from)?.into_iter().filter(|path| !path.ends_with(".git"));
            return inside.map(|path| self.copy(&path, &to.join(path.file_name().unwrap_or_default()))).sum();
        }
        if !kind.is_file() {
            self.report.remark("links and special files were left out", shown);
        } else if from.extension().is_some_and(|ending| ending == "tmp") {
            self.report.remark("leftover temporary files were left out", shown);
        } else {
            // Not `fs::copy`, which would bring a read-only mode along.
            let copied = fs::File::open(from).and_then(|mut old| std::io::copy(&mut old, &mut fs::File::create(to)?));
            return copied.map(|_| 1).map_err(|why| explain(from, why));
        }
        Ok(0)
    }

    /// Of its repository only the history comes along: no hooks, and no settings.
    pub(super) async fn memory(&mut self, memory: &Path) -> Result<()> {
        let memory = match memory.canonicalize() {
            Err(why) if why.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            real => real.map_err(|why| explain(memory, why))?,
        };
        let (target, history) = (self.target.join("memory"), self.target.join(REPOSITORY));
        let files = self.copy(&memory, &target)?;
        self.report.count("files of Memory", files);
        let constitution = find(&target, "CONSTITUTION.md");
        let _there_may_be_none = fs::rename(constitution, target.join("CONSTITUTION.md"));

        let repository = memory.join(".git");
        if repository.join("HEAD").is_file() && repository.join("objects").is_dir() {
            files::write(&history.join("config"), BARE_REPOSITORY)?;
            fs::create_dir_all(history.join("refs")).map_err(|why| explain(&history, why))?;
            for part in ["HEAD", "objects", "refs", "packed-refs", "shallow"] {
                repository
                    .join(part)
                    .exists()
                    .then(|| self.copy(&repository.join(part), &history.join(part)))
                    .transpose()?;
            }
            for what in memory::read_repository(&MemoryHistory::of(&self.store), history.clone()).await? {
                self.report.remark("parts of Memory's history were left out", what);
            }
            fs::remove_dir_all(&history).map_err(|why| explain(&history, why))?;
        } else if repository.exists() {
            self.report.remark("Memory's history is kept elsewhere, and was left out", "memory/.git");
        }
        Ok(())
    }

    pub(super) fn prompts(&mut self) -> Result<()> {
        for world in sorted(&find(&self.source, "worlds"))?.into_iter().filter(|world| world.is_dir()) {
            let (id, prompt) = (name_of(&world).to_lowercase(), find(&world, "ENV_PROMPT.md"));
            match files::read_text(&prompt)? {
                Some(text) if MountSpec::check_id(&id).is_ok() && text.len() <= limits::PROMPT_BYTES => {
                    files::write(&self.target.join("prompts").join(&id).join("world.md"), text)?;
                    self.report.count("prompts", 1);
                }
                Some(_) => {
                    self.report.remark("prompts that are too long or whose World has no usable id were left out", &id)
                }
                None => {}
            }
            self.report.remark("Worlds are not carried over; mount ours under the same ids", id);
        }
        Ok(())
    }

    pub(super) async fn attachments(&mut self) -> Result<()> {
        let all = sorted(&find(&self.data, "media"))?;
        for (done, path) in (1..).zip(&all) {
            let facts = fs::symlink_metadata(path).map_err(|why| explain(path, why))?;
            let name = name_of(path);
            if name.ends_with(".tmp") {
                self.report.remark("leftover temporary files were left out", format!("media/{name}"));
            } else if !facts.is_file() || facts.len() > limits::ATTACHMENT_BYTES as u64 {
                self.report.remark("attachments that are over 32 MiB or not files were left out", name);
            } else {
                let mime = mime_guess::from_path(path).first_or_octet_stream().essence_str().into();
                let blob = Blob { mime, bytes: fs::read(path).map_err(|why| explain(path, why))?.into() };
                self.store
                    .commit([Write::Blob { handle: format!("log:{name}"), owner: COMPANION.into(), blob }].into())
                    .await?;
                self.report.count("attachments", 1);
            }
            (self.progress)("attachments", done, all.len() as u64);
        }
        Ok(())
    }

    /// They become the companion's alarms.
    pub(super) async fn timers(&mut self, zone: Tz) -> Result<()> {
        let (timers, mut writes) = (self.json(&find(&self.data, "timers.json"))?, Vec::new());
        if !timers.is_null() && !timers.is_array() {
            return Err(Error::invalid("timers.json is not a JSON list; mend or remove it"));
        }
        for timer in timers.as_array().into_iter().flatten() {
            let at = timer["atIso"].as_str().and_then(|at| instant(at, zone));
            let Some((id, at)) = timer["id"].as_str().zip(at) else {
                self.report.remark("timers with no valid id or time were left out", &timer["id"]);
                continue;
            };
            let old = &timer["payload"];
            let note = old["note"].as_str().map_or_else(|| old.to_string(), String::from);
            let payload = json!({ "note": note, "daily": null, "cortico": old }).to_string();
            writes.push(Write::SetTimer {
                owner: COMPANION.into(),
                timer: Timer { id: format!("alarm:{id}"), at, payload },
            });
        }
        self.report.count("timers", writes.len());
        self.store.commit(writes.into()).await.map(drop)
    }
}
