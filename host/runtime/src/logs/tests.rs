//! Taking a guest out of the log's files.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use insula_core::ConversationId;
use tracing_subscriber::layer::SubscriberExt;

use super::{LogQuery, Logs, Mentions, files};
use crate::home::Home;

#[tokio::test]
async fn only_the_lines_about_a_guest_go_and_the_log_goes_on() {
    let home = tempfile::tempdir().unwrap();
    let logs = Logs::new(&Home::at(home.path()).unwrap()).unwrap();
    logs.begin();
    let _logging = tracing::subscriber::set_default(tracing_subscriber::registry().with(logs.layer()));
    let guest = ConversationId::of_guest("irc", "ali");
    tracing::info_span!("bot", name = "main").in_scope(|| {
        tracing::info_span!("guest", conversation = %guest)
            .in_scope(|| tracing::info!(mount = "persona", "goes: in its span"));
        tracing::info!("goes: it names irc:ali.");
        tracing::info!("goes: why:irc:ali: failed");
        tracing::info!(mount = "irc", "goes: a line from <ali>");
        tracing::info!(mount = "irc", "goes: Ali Example has left");
        tracing::info!(conversation = "irc:alice", "stays: irc:alice, irc:ali.ce and myirc:ali are others");
        tracing::info!(conversation = "main", mount = "irc", "stays: the link is alive");
        tracing::info!(mount = "web", "stays: another World's ali");
    });
    tracing::info!(bot = "other", conversation = %guest, "stays: in another bot");
    tracing::info!("goes: no bot, but irc:ali");

    let (_, path) = files::list(&home.path().join("logs")).remove(0);
    let (mut file, then) =
        (File::options().append(true).open(&path).unwrap(), SystemTime::now() - Duration::from_secs(3600));
    file.write_all(br#"{"id":1,"bot":"main","conversation":"irc:ali","message":"goes: cut sh"#).unwrap();
    file.set_modified(then).unwrap();
    let mut mentions = Mentions::of("main", [&guest]);
    assert_eq!(logs.mentioning(&mentions).count(), 4);
    mentions.add_name(&guest, "Ali Example");
    logs.erase(&mentions).unwrap();
    tracing::info!("stays: written afterwards");

    assert!(!fs::read_to_string(&path).unwrap().contains("goes"));
    assert!(path.metadata().unwrap().modified().unwrap() < then + Duration::from_secs(60));
    let of =
        |conversation: Option<&str>| LogQuery { conversation: conversation.map(String::from), ..LogQuery::default() };
    for (conversation, count) in [(None, 5), (Some("irc:alice"), 1), (Some("main"), 3)] {
        assert_eq!(logs.read(of(conversation), 100).await.unwrap().len(), count, "{conversation:?}");
    }
}
