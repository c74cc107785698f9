//! All that an earlier schema held becomes `main`'s.

use chrono_tz::Tz;
use insula_core::{RoundNote, ToolLogRow};
use insula_store::{Database, UsageQuery, report};
use serde_json::json;

use crate::conversations::all_of;
use crate::support::{Db, MAIN, entry, guest, spent, tool_row};

/// One row in each table, with `OLD` in it. The first usage row has been summed.
fn old_rows(version: usize) -> String {
    let text = json!(entry(7)).to_string().replace("record 7", "OLD");
    let (note, call) =
        (json!(RoundNote::Started("OLD".into())), json!(ToolLogRow { result: "OLD".into(), ..tool_row(1) }));
    let request = json!({
        "id": "r", "ts": 1, "round": 4, "wokenBy": [], "attached": [], "chainBegan": 1, "system": "OLD", "tools": [],
        "pieces": [],
    });
    let mut usage = spent(&MAIN, 1000, "2");
    usage.label = "OLD".into();
    let (group, tally, usage) = (json!(usage.group()), json!(usage.tally()), json!(usage));
    let since_2 = "INSERT INTO memory_versions VALUES (1, 'abcdef', 1, 'OLD');
                   INSERT INTO memory_contents VALUES (1, x'00', CAST('OLD' AS BLOB));
                   INSERT INTO memory_changes VALUES ('notes.md', 1, 1);";
    format!(
        "INSERT INTO events (ts, state, internal, flags, run, type, source, text) VALUES (1, 0, 0, 0, 'r', 't', 's', 'OLD');
         INSERT INTO transcript VALUES (7, 1, '{text}'); INSERT INTO session VALUES (7);
         INSERT INTO journal VALUES (1, '{note}'); INSERT INTO tool_log VALUES (1, 1, '{call}');
         INSERT INTO requests (id, ts, round, body) VALUES ('r', 1, 4, '{request}');
         INSERT INTO blobs VALUES ('log:OLD', 1, 'text/plain', x'01'); INSERT INTO blob_owners VALUES ('log:OLD', 'chat');
         INSERT INTO state VALUES ('chat', 'OLD', CAST('OLD' AS BLOB)); INSERT INTO timers VALUES ('chat', 'OLD', 5, '1');
         INSERT INTO usage VALUES (1, 1000, '{usage}'), (2, 1000, '{usage}');
         INSERT INTO usage_days VALUES ('1970-01-01', '{group}', '{tally}');
         UPDATE meta SET value = 'UTC' WHERE key = 'usage_zone'; UPDATE meta SET value = 1 WHERE key = 'usage_summed';
         {}",
        if version == 2 { since_2 } else { "" }
    )
}

#[tokio::test]
async fn what_schemas_1_and_2_stored_is_mains_and_no_guests() {
    for version in [1, 2] {
        let (db, id) = (Db::of_schema(version, &old_rows(version)).await, guest("ann"));
        if version == 1 {
            db.remember(&MAIN, 1, "OLD").await;
        }
        db.fill(&id, "NEW").await;

        for (whose, own, other) in [(&MAIN, "OLD", "NEW"), (&id, "NEW", "OLD")] {
            for read in all_of(&db, whose).await {
                assert!(read.contains(own) && !read.contains(other), "schema {version}, {whose}: {read}");
            }
        }
        assert_eq!(db.store.session(MAIN).await.unwrap().last_transcript_id, 7);
        assert_eq!(db.store.request_of_round(MAIN, 4).await, Ok(Some("r".into())));
        assert!(db.store.blob(Some(MAIN), "log:OLD".into(), Some("chat".into())).await.unwrap().is_some());
        let costs = report(&*db.store, Tz::UTC, UsageQuery::default()).await.unwrap().by_conversation;
        assert_eq!(
            Vec::from_iter(costs.iter().map(|stat| (&*stat.key, stat.sums.cost))),
            [("main", 4.0), ("chat:ann", 0.25)]
        );
        let (_, folder) = db.close();
        Database::in_directory(folder.path()).check().unwrap();
    }
}
