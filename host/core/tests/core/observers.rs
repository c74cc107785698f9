//! What observers are told, and what they may add to the prompt.

use crate::support::*;

const WATCHING: Grants =
    Grants { operator: false, history: false, observe: true, prompt: false, cognition: false, keeps_rooms: false };
const PROMPTING: Grants = Grants { prompt: true, ..WATCHING };

fn story(observer: &Puppet) -> Vec<String> {
    let line = |(at, observation): &(Step, Observation)| {
        let what = match observation {
            Observation::SessionStarted { model, tools, input } => format!("session {model} {tools:?} {input}"),
            Observation::Message(role, text) => format!("message {role:?} {text}"),
            Observation::AfterTurn(turn) => format!("after-turn {:?}", turn.outcome),
            Observation::ToolCall(call) => format!("call {}", call.name),
            other => format!("{other:?}"),
        };
        format!("{}.{} {what}", at.turn, at.step)
    };
    observer.observed.lock().iter().map(line).collect()
}

fn adds_text(observer: &Puppet) {
    observer.on_observation.returns(|observation| {
        Ok(match observation {
            Observation::SessionStarted { .. } => Some("house rules".into()),
            Observation::Message(..) => Some("a reminder".into()),
            _ => None,
        })
    });
}

#[tokio::test(start_paused = true)]
async fn an_observer_follows_a_turn_in_order_and_others_hear_nothing() {
    let rig = Rig::start().await;
    rig.chat.offers(tool("look"));
    let observer = rig.mount("audit", WATCHING).await;
    rig.model.will([calls("look"), says("seen")]);
    rig.hear("go").await;

    let expected = [
        r#"1.0 BeforeTurn("go")"#,
        r#"1.0 session first ["look"] go"#,
        "1.0 message User go",
        "1.1 BeforeStep",
        "1.1 call look",
        r#"1.1 AfterStep("")"#,
        "1.2 BeforeStep",
        "1.2 message Assistant seen",
        r#"1.2 AfterStep("seen")"#,
        r#"1.0 Submit("seen")"#,
        "1.0 after-turn Completed",
    ];
    assert_eq!(story(&observer), expected);
    assert_eq!(story(&rig.chat), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn added_text_extends_the_request_and_comes_again_in_each_new_session() {
    let mut rig = Rig::start().await;
    adds_text(&*rig.mount("rules", PROMPTING).await);
    rig.hear("one").await;
    rig.hear("two").await;
    let last = rig.model.last();
    assert_eq!((last.mentions("[rules] house rules"), last.mentions("[rules] a reminder")), (1, 2));
    assert!(last.continues(&rig.model.request(1)));

    rig.kill().await;
    rig.reopen().await;
    rig.hear("three").await;
    assert_eq!(rig.model.last().mentions("house rules"), 1);

    rig.core.clear().await.unwrap();
    rig.hear("four").await;
    let last = rig.model.last();
    assert_eq!((last.mentions("house rules"), last.mentions("a reminder")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn text_without_the_prompt_grant_is_denied() {
    let rig = Rig::start().await;
    adds_text(&*rig.mount("rules", WATCHING).await);
    rig.hear("one").await;
    assert_eq!(rig.model.last().mentions("[rules]"), 0);
    assert!(format!("{:?}", rig.core.mount_status("rules").unwrap().incidents).contains("`prompt` grant"));
}

#[tokio::test(start_paused = true)]
async fn an_observer_that_hangs_delays_a_turn_only_if_its_text_is_awaited() {
    for (grants, delayed) in [(WATCHING, false), (PROMPTING, true)] {
        let rig = Rig::start().await;
        rig.mount("slow", grants).await.on_observation.hangs();
        rig.hear("go").await;
        assert_eq!(rig.model.count(), usize::from(!delayed));
        pass(MINUTE).await;
        assert_eq!(rig.model.count(), 1);
    }
}
