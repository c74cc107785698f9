use crate::conversation::recovery;
use crate::ports::{SavedSession, load_in};
use crate::state::link::Link;
use crate::types::{Result, keys};

/// Moves a round that a crash or a shutdown has cut off into the session, if there is one, and returns the session.
pub(crate) async fn close_open_round(link: &Link) -> Result<SavedSession> {
    let (store, id) = (&*link.ports.store, link.id());
    let saved = store.session(id.clone()).await?;
    if saved.open_round.is_empty() {
        return Ok(saved);
    }
    let progress = load_in(store, id, keys::PROGRESS).await?;
    link.remote.write(recovery::close_round(id, saved, progress, &link.run, link.now().wall)).await?;
    store.session(id.clone()).await
}
