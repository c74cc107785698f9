//! A program's processes, as `/proc` shows them.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

pub struct Process {
    id: u32,
    parent: u32,
    group: u32,
    pub session: u32,
    threads: u64,
    has_ended: bool,
}

fn numbers_in(directory: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(directory).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// A process chooses its own name, which need not be UTF-8.
fn read(path: String) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// The sum of the numbers after these labels, each of which starts a line.
fn sum_of(text: &str, labels: &[&str]) -> u64 {
    let values = text.lines().filter_map(|line| labels.iter().find_map(|label| line.strip_prefix(label)));
    values.filter_map(|value| value.split_whitespace().next()?.parse::<u64>().ok()).sum()
}

impl Process {
    pub fn read(id: u32) -> Option<Self> {
        let stat = read(format!("/proc/{id}/stat"))?;
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let (parent, group) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?);
        let (session, threads) = (fields.get(3)?.parse().ok()?, fields.get(17)?.parse().ok()?);
        Some(Self { id, parent, group, session, threads, has_ended: matches!(fields[0], "Z" | "X") && threads <= 1 })
    }

    pub fn any_of(group: u32) -> Option<Self> {
        numbers_in("/proc").filter_map(Self::read).find(|process| process.group == group)
    }
}

/// A program and all that it has started.
pub struct Family(Vec<Process>);

impl Family {
    /// Under Landlock none can leave the leader's session, and under bubblewrap each descends from one that is in it.
    pub fn of(leaders: &[u32]) -> Self {
        let (mut family, mut children) = (Vec::new(), HashMap::<u32, Vec<Process>>::new());
        for process in numbers_in("/proc").filter_map(Process::read) {
            if leaders.contains(&process.session) {
                family.push(process);
            } else {
                children.entry(process.parent).or_default().push(process);
            }
        }
        let mut next = 0;
        while let Some(parent) = family.get(next).map(|process| process.id) {
            family.extend(children.remove(&parent).unwrap_or_default());
            next += 1;
        }
        Self(family)
    }

    pub fn has_ended(&self) -> bool {
        self.0.iter().all(|process| process.has_ended)
    }

    pub fn threads(&self) -> u64 {
        self.0.iter().map(|process| process.threads).sum()
    }

    /// Memory that cannot be dropped, as mapped files can. The exact count, which divides what is shared, is slow.
    pub fn holds_more_than(&self, bytes: u64) -> bool {
        let kib_in = |process: &Process, file: &str, labels: &[&str]| {
            read(format!("/proc/{}/{file}", process.id)).map(|text| sum_of(&text, labels))
        };
        let at_most = |process: &Process| kib_in(process, "status", &["RssAnon:", "RssShmem:", "VmSwap:"]).unwrap_or(0);
        let exactly = |process: &Process| {
            kib_in(process, "smaps_rollup", &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])
                .unwrap_or_else(|| at_most(process))
        };
        self.0.iter().map(at_most).sum::<u64>() > bytes >> 10 && self.0.iter().map(exactly).sum::<u64>() > bytes >> 10
    }

    /// Stays the same only while none of its threads runs. There is none while one does.
    pub fn pulse(&self) -> Option<Vec<(u32, u64)>> {
        let mut pulse = Vec::new();
        for Process { id, .. } in &self.0 {
            for thread in numbers_in(&format!("/proc/{id}/task")) {
                let status =
                    read(format!("/proc/{id}/task/{thread}/status")).filter(|it| !it.contains("\nState:\tR"))?;
                pulse.push((thread, sum_of(&status, &["voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"])));
            }
        }
        pulse.sort_unstable();
        Some(pulse)
    }

    /// That process, and the others.
    pub fn split_off(self, id: Option<u32>) -> (Self, Self) {
        let (one, others) = self.0.into_iter().partition(|process| Some(process.id) == id);
        (Self(one), Self(others))
    }

    pub fn signal_each(&self, signal: Signal) {
        for process in self.0.iter().filter_map(|process| Pid::from_raw(process.id.try_into().ok()?)) {
            let _already_gone = kill_process(process, signal);
        }
    }

    /// By groups, which also reaches those that have been started since the count.
    pub fn signal(&self, signal: Signal) {
        let groups: BTreeSet<_> = self.0.iter().map(|process| process.group).filter(|group| *group > 1).collect();
        for group in groups.into_iter().filter_map(|group| Pid::from_raw(group.try_into().ok()?)) {
            let _already_gone = kill_process_group(group, signal);
        }
    }
}
