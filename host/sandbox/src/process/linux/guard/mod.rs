//! Keeps programs from changing, unasked, what the user's own tools later run unconfined, such as git's hooks.
//!
//! No mount or Landlock rule can cover a file that is not there yet, so the guard compares a folder with what it knew,
//! and sets aside what is new until the operator has answered.

mod git;
mod record;
mod seen;
mod survey;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use cap_std::fs::{Dir, MetadataExt, Permissions, PermissionsExt};
use parking_lot::Mutex;

use self::record::{Abandoned, Record};
use self::seen::{Content, Seen};
use self::survey::{ASIDE, Index, Survey};
use super::census::Family;

/// The pause after a survey is this many times as long as it took: while a call waits for a program, and otherwise.
const RESTS: (u32, u32) = (5, 50);

/// A running program that can write in guarded folders.
pub struct Writer {
    leader: OnceLock<u32>,
    is_awaited: bool,
}

impl Writer {
    pub fn new(is_awaited: bool) -> Self {
        Self { leader: OnceLock::new(), is_awaited }
    }

    pub fn started(&self, leader: u32) {
        self.leader.get_or_init(|| leader);
    }

    pub fn leader(&self) -> Option<u32> {
        self.leader.get().copied()
    }
}

/// One folder's, for all mounts: two would take each other's undoing for a change.
pub struct Guard {
    root: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    index: Index,
    writers: Vec<Weak<Writer>>,
    /// What was there before the programs, is harmless, or was approved.
    known: BTreeMap<PathBuf, Seen>,
    /// Guarded because something known leads there.
    referred: BTreeSet<PathBuf>,
    /// The programs' pulse before the last survey.
    pulse: Option<Vec<(u32, u64)>>,
    due: Option<Instant>,
    /// While there are writers.
    record: Option<Record>,
}

/// A change that waits under another name.
pub struct Held {
    guard: Arc<Guard>,
    path: PathBuf,
    aside: PathBuf,
    seen: Seen,
    /// What took its place.
    restored: Option<Content>,
}

impl State {
    fn survey(&mut self, folder: &Dir, root: &Path) -> BTreeMap<PathBuf, Seen> {
        let mut survey = Survey::new(folder, root, &mut self.index);
        survey.walk();
        self.referred.iter().for_each(|path| survey.note_with_its_way(path));
        survey.found
    }

    /// What a known link or setting leads to is guarded from then on, as it is now.
    fn follow_references(&mut self, folder: &Dir, root: &Path) {
        loop {
            let references = self.known.values().flat_map(|seen| &seen.references);
            let new: BTreeSet<_> = references.filter(|path| !self.referred.contains(*path)).cloned().collect();
            if new.is_empty() {
                return;
            }
            let mut survey = Survey::new(folder, root, &mut self.index);
            new.iter().for_each(|path| survey.note_with_its_way(path));
            for (path, seen) in survey.found {
                self.known.entry(path).or_insert(seen);
            }
            self.referred.extend(new);
        }
    }

    /// A full disk must not keep a command from making room.
    fn try_to_save(&mut self, root: &Path) {
        if let Some(Err(why)) = self.record.as_mut().map(|record| record.save(root, &self.known, &self.referred)) {
            tracing::warn!("the record of guarded files in {} cannot be kept: {why}", root.display());
        }
    }

    /// None if any of the programs may be at work.
    fn pulse_now(&self) -> Option<Vec<(u32, u64)>> {
        let writers = self.writers.iter().filter_map(Weak::upgrade);
        let leaders: Option<Vec<_>> = writers.map(|writer| writer.leader()).collect();
        Family::of(&leaders?).pulse()
    }

    /// Gives whether there is a change that a program may have made. One made while all of them slept is the user's.
    fn catch_up(&mut self, folder: &Dir, root: &Path) -> bool {
        let pulse = self.pulse_now();
        let earlier = std::mem::replace(&mut self.pulse, pulse);
        let found = self.survey(folder, root);
        let is_changed = found.iter().any(|(path, seen)| seen.adds_to(self.known.get(path)));
        if is_changed && (earlier.is_none() || earlier != self.pulse_now()) {
            self.pulse = None;
            return true;
        }
        self.known.extend(found);
        self.follow_references(folder, root);
        self.try_to_save(root);
        false
    }
}

impl Guard {
    pub fn of(root: &Path) -> Arc<Self> {
        static ALL: LazyLock<Mutex<HashMap<PathBuf, Weak<Guard>>>> = LazyLock::new(Mutex::default);
        let mut all = ALL.lock();
        all.retain(|_, guard| guard.strong_count() > 0);
        all.get(root).and_then(Weak::upgrade).unwrap_or_else(|| {
            let guard = Arc::new(Self { root: root.into(), state: Mutex::default() });
            all.insert(root.into(), Arc::downgrade(&guard));
            guard
        })
    }

    /// Through this, no link that a program leaves can lead the host out of the folder.
    fn open(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())
    }

    /// Sets aside what programs changed after the last look of a host that ended while they ran. Gives what to tell.
    pub fn recover(records: &Path) -> Vec<String> {
        // So that no program starts while another thread is at this.
        static ALONE: Mutex<()> = Mutex::new(());
        let _alone = ALONE.lock();
        let files = fs::read_dir(records).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut remarks = Vec::new();
        for file in files.filter(|file| file.extension().is_some_and(|end| end == "json")) {
            let outcome = Abandoned::read(&file).and_then(|left| Self::of(&left.root).undo(&file, left, &mut remarks));
            if let Some(why) = outcome.err().filter(|why| why.kind() != io::ErrorKind::NotFound) {
                remarks.push(format!("what a program changed as the host last ended could not be checked: {why}"));
                let _tried_again_otherwise = fs::remove_file(&file);
            }
        }
        remarks
    }

    fn undo(&self, file: &Path, left: Abandoned, remarks: &mut Vec<String>) -> io::Result<()> {
        let (folder, mut state) = (self.open()?, self.state.lock());
        if state.record.as_ref().is_some_and(|record| record.file == file) || !file.exists() {
            return Ok(());
        }
        let Abandoned { known, referred, until, .. } = left;
        let is_of_that_time = |path: &Path| {
            let changed = |seconds: i64| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs());
            folder.symlink_metadata(path).is_ok_and(|facts| changed(facts.ctime()) <= until)
        };
        let mut then = State { referred, ..State::default() };
        for (path, seen) in then.survey(&folder, &self.root) {
            let before = known.get(&path);
            if !seen.adds_to(before) || !is_of_that_time(&path) {
                continue;
            }
            let undone = move_aside(&folder, &path).and_then(|aside| {
                if let Some(before) = before.filter(|before| !seen.is_like(before)) {
                    before.restore(&folder, &path)?;
                    state.known.insert(path.clone(), before.clone());
                }
                Ok(self.root.join(aside))
            });
            let what = format!("{} changed while a program ran and the host ended", self.root.join(&path).display());
            remarks.push(match undone {
                Ok(aside) => format!("{what}, so that was undone; it is kept as {}", aside.display()),
                Err(why) => format!("{what}, and that could not be undone: {why}"),
            });
        }
        fs::remove_file(file)
    }

    /// Before a program starts.
    pub fn admit(&self, writer: &Arc<Writer>, records: &Path) -> io::Result<()> {
        let (folder, mut state) = (self.open()?, self.state.lock());
        state.writers.retain(|writer| writer.strong_count() > 0);
        if state.writers.is_empty() {
            state.referred.clear();
            state.known = state.survey(&folder, &self.root);
            state.follow_references(&folder, &self.root);
            state.record = Some(Record::new(records, &self.root));
            state.try_to_save(&self.root);
        } else {
            state.catch_up(&folder, &self.root);
        }
        state.writers.push(Arc::downgrade(writer));
        (state.pulse, state.due) = (None, None);
        Ok(())
    }

    /// After a program's last look, or when it never started.
    pub fn release(&self, writer: &Arc<Writer>) {
        let mut state = self.state.lock();
        state.writers.retain(|other| other.upgrade().is_some_and(|other| !Arc::ptr_eq(&other, writer)));
        let is_last = state.writers.is_empty();
        if let Some(record) = state.record.take_if(|_| is_last) {
            let _found_to_be_in_order_later = fs::remove_file(record.file);
        }
    }

    /// Whether this program should answer for a change. One that a call waits for is the likelier cause.
    pub fn suspects(&self, writer: &Writer) -> bool {
        let (mut state, began) = (self.state.lock(), Instant::now());
        let _only_narrows_the_time = state.record.as_ref().map(Record::touch);
        let any_is_awaited = state.writers.iter().filter_map(Weak::upgrade).any(|writer| writer.is_awaited);
        if (any_is_awaited && !writer.is_awaited) || state.due.is_some_and(|due| began < due) {
            return false;
        }
        let is_changed = self.open().ok().is_none_or(|folder| state.catch_up(&folder, &self.root));
        state.due = Some(Instant::now() + began.elapsed() * if any_is_awaited { RESTS.0 } else { RESTS.1 });
        is_changed
    }

    /// Moves each change out of the way, and puts back what it replaced.
    pub fn set_aside(self: &Arc<Self>, held: &mut Vec<Held>) -> io::Result<()> {
        let (folder, mut state, mut outcome) = (self.open()?, self.state.lock(), Ok(()));
        state.pulse = None;
        for (path, seen) in state.survey(&folder, &self.root) {
            let before = state.known.get(&path);
            if !seen.adds_to(before) {
                state.known.insert(path, seen);
                continue;
            }
            let undone = move_aside(&folder, &path).and_then(|aside| {
                // A link elsewhere can have given the same words another meaning.
                let before = before.filter(|before| !seen.is_like(before));
                let restored = before.map(|before| before.content.clone());
                held.push(Held { guard: self.clone(), path: path.clone(), aside, seen, restored });
                before.map_or(Ok(()), |before| before.restore(&folder, &path))
            });
            if let Err(why) = undone {
                let path = self.root.join(path);
                outcome = Err(io::Error::other(format!("a change to {} could not be undone: {why}", path.display())));
            }
        }
        state.follow_references(&folder, &self.root);
        state.try_to_save(&self.root);
        outcome
    }
}

fn move_aside(folder: &Dir, path: &Path) -> io::Result<PathBuf> {
    let named =
        |number: u32| path.with_added_extension(if number == 1 { ASIDE.into() } else { format!("{number}.{ASIDE}") });
    let free = (1..u32::MAX).map(named).find(|aside| folder.symlink_metadata(aside).is_err());
    let aside = free.ok_or(io::ErrorKind::AlreadyExists)?;
    if folder.rename(path, folder, &aside).is_err() {
        // The program may have closed the directory behind it.
        let directory = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
        let mode = folder.metadata(&directory)?.permissions().mode();
        folder.set_permissions(&directory, Permissions::from_mode(mode | 0o700))?;
        folder.rename(path, folder, &aside)?;
    }
    Ok(aside)
}

impl Held {
    pub fn path(&self) -> PathBuf {
        self.guard.root.join(&self.path)
    }

    pub fn aside(&self) -> PathBuf {
        self.guard.root.join(&self.aside)
    }

    pub fn text(&self) -> String {
        self.seen.in_words()
    }

    /// What is known from here on is what the operator was shown, so a change made since asks again.
    pub fn put_back(&self) -> io::Result<()> {
        let (folder, mut state) = (self.guard.open()?, self.guard.state.lock());
        let now = folder.symlink_metadata(&self.path).ok().map(|facts| Content::read(&folder, &self.path, &facts));
        // The user may have saved the file again while the question was open.
        if now.is_some() && now != self.restored {
            move_aside(&folder, &self.path)?;
        }
        folder.rename(&self.aside, &folder, &self.path)?;
        state.known.insert(self.path.clone(), self.seen.clone().moved_to(&folder, &self.path));
        state.follow_references(&folder, &self.guard.root);
        state.try_to_save(&self.guard.root);
        Ok(())
    }
}
