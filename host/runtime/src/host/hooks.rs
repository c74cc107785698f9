//! Checks a request for a World without waking its bot, so that strangers cannot keep bots awake.

use insula_core::{Error, PERSONA, Result};
use insula_sandbox::Admission;

use super::bots::{Bots, Listed};
use crate::files;

pub(super) async fn admit(
    bots: &Bots,
    name: &str,
    world: &str,
    headers: &[(String, String)],
    body: Option<&[u8]>,
) -> Result<Admission> {
    let bot = match bots.one(name).filter(|_| world != PERSONA) {
        None => return Err(Error::not_found("no World takes requests here")),
        Some(Err(why)) => return Err(Error::unavailable(why.message)),
        Some(Ok(Listed::Awake(bot))) => bot,
        Some(Ok(Listed::Asleep(sleeper))) => {
            let admission = sleeper.admit(world, headers, body);
            // The World checks again what is let in here. What is refused may be welcome under an edit.
            if admission.is_ok() || files::blocking(move || Ok(sleeper.is_unedited())).await? {
                return admission;
            }
            bots.wake(name, false).await?
        }
    };
    bot.plugin(world)?.admit(headers, body)
}
