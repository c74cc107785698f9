//! Files that go with events and results.

use serde_json::json;

use crate::support::*;

/// Returns the handle.
async fn show(rig: &Rig, attachment: NewAttachment) -> String {
    let event = NewEvent { attachments: vec![attachment], trigger: Some(Trigger::Flush), ..message("look") };
    let cursor = rig.chat.push(event).await;
    settle().await;
    rig.event(cursor).await.blobs[0].handle.clone()
}

fn stored(handle: &str) -> NewAttachment {
    NewAttachment { content: AttachmentContent::Stored(handle.into()), name: None, fallback_text: "again".into() }
}

#[tokio::test(start_paused = true)]
async fn an_attachment_is_named_by_its_content_and_adds_a_line_to_the_text() {
    let rig = Rig::start().await;
    let handle = show(&rig, picture(b"whiskers")).await;

    assert!(handle.starts_with("log:"), "{handle}");
    assert_eq!(rig.event(1).await.text, format!("look\n[blob {handle} image/png cat.png] a cat"));
    assert_eq!(show(&rig, picture(b"whiskers")).await, handle);
    assert_ne!(show(&rig, picture(b"paws")).await, handle);
}

#[tokio::test(start_paused = true)]
async fn bytes_go_only_to_a_model_that_takes_pictures() {
    let rig = Rig::start().await;
    let handle = show(&rig, picture(b"whiskers")).await;
    assert!(rig.model.last().request.blobs.is_empty());
    assert_eq!(rig.model.last().mentions(&handle), 1);

    rig.model.facts.lock().accepts = vec!["image/png".into()];
    rig.hear("and now?").await;
    assert_eq!(rig.model.last().request.blobs[&handle].to_vec(), b"whiskers");
}

#[tokio::test(start_paused = true)]
async fn a_world_cannot_read_or_pass_on_what_it_did_not_store() {
    let rig = Rig::start().await;
    let other = rig.mount("other", Grants::default()).await.host();
    let handle = show(&rig, picture(b"whiskers")).await;

    assert!(rig.chat.host().attachment(&handle).await.is_ok());
    assert!(rig.persona.host().attachment(&handle).await.is_ok());
    for handle in [handle.as_str(), "mem:portrait.png"] {
        assert_eq!(other.attachment(handle).await.unwrap_err().kind, ErrorKind::Denied);
        let event = NewEvent { attachments: vec![stored(handle)], ..message("borrowed") };
        assert_eq!(other.push(vec![event], Vec::new()).await.unwrap_err().kind, ErrorKind::Denied);
    }
}

#[tokio::test(start_paused = true)]
async fn a_handle_in_a_calls_arguments_opens_that_file_for_that_call() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("post")).does(|host, _| async move {
        let blob = host.attachment("mem:portrait.png").await?;
        Ok(ToolOutput::text(String::from_utf8_lossy(&blob.bytes)))
    });
    let naming = |handle: &str| json!({"file": handle}).to_string();
    let (exact, longer) = (naming("mem:portrait.png"), naming("mem:portrait.png.old"));
    rig.model.will([reply().calls_with("post", &exact).calls_with("post", &longer)]);
    rig.hear("send your picture").await;

    let results = rig.model.last().results();
    assert_eq!(results[0], "result: a face");
    assert!(results[1].starts_with("failed: "), "{results:?}");
    assert_eq!(rig.chat.host().attachment("mem:portrait.png").await.unwrap_err().kind, ErrorKind::Denied);
}

#[tokio::test(start_paused = true)]
async fn the_personas_own_file_reaches_the_model_with_a_result() {
    let rig = Rig::start().await;
    rig.model.facts.lock().accepts = vec!["image/png".into()];
    let recall = rig.persona.offers(tool("recall"));
    recall.returns(|_| Ok(ToolOutput { attachments: vec![stored("mem:portrait.png")], ..ToolOutput::text("found") }));
    rig.model.will([calls("recall")]);
    rig.hear("what do you look like?").await;

    let asked = rig.model.last();
    assert_eq!(asked.last_line(), "result: found\n[blob mem:portrait.png image/png] again");
    assert_eq!(asked.request.blobs["mem:portrait.png"].to_vec(), b"a face");
}
