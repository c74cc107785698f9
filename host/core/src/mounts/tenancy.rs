//! Keeps apart the events of plugins that have had one id at different times.

use crate::bot::{Core, keys, load};
use crate::error::Result;
use crate::event::Cursor;
use crate::store::Write;

/// What tells a plugin's own events from the others under its id.
#[derive(Debug, Default)]
pub(crate) struct Tenancy {
    /// The cursors from the times when the id was another plugin's.
    pub foreign: Vec<(Cursor, Cursor)>,
    /// Empty for the id's first plugin.
    key_prefix: String,
}

impl Tenancy {
    pub fn owns(&self, cursor: Cursor) -> bool {
        !self.foreign.iter().any(|(first, last)| (*first..=*last).contains(&cursor))
    }

    pub fn own_key(&self, dedupe_key: &str) -> String {
        format!("{}{dedupe_key}", self.key_prefix)
    }
}

impl Core {
    /// Records that the id is this plugin's from the next event on.
    pub(super) async fn take_tenancy(&self, id: &str, plugin: &str) -> Result<Tenancy> {
        let key = format!("{}{id}", keys::TENANTS);
        let mut tenants: Vec<(String, Cursor)> = load(&*self.store, &key).await?;
        match tenants.last() {
            Some((last, _)) if last == plugin => {}
            Some(_) => {
                // The last one's pushes may still be on their way to the store.
                self.submit(Vec::new(), |_, _| ()).await?;
                tenants.push((plugin.into(), self.store.latest().await? + 1));
                self.submit(vec![Write::save(&key, &tenants)], |_, _| ()).await?;
            }
            // Not waited for, so that a start needs neither a sync nor room on the disk. It precedes any push.
            None => self.submit_unawaited(vec![Write::save(&key, &[(plugin, 0)])]).await?,
        }
        let spans = tenants.iter().zip(tenants.iter().skip(1)).filter(|((tenant, _), _)| tenant != plugin);
        let is_first = tenants.first().is_none_or(|(first, _)| first == plugin);
        Ok(Tenancy {
            foreign: spans.map(|((_, from), (_, next))| (*from, next - 1)).collect(),
            key_prefix: if is_first { String::new() } else { format!("{plugin}\u{1F}") },
        })
    }
}
