use insula_sdk::{Persona, Plugin, Result, Segment, Session, WorldPrompt};

const CHARACTER: &str = "You are a helpful companion. You speak and act only through tools.";

#[derive(Default)]
struct Character;

impl Plugin for Character {}

impl Persona for Character {
    async fn sessions(&self) -> Result<Vec<Session>> {
        Ok(vec![Session { hard_rounds: Some(12), ..Session::main() }])
    }

    async fn prefix(&self, worlds: Vec<WorldPrompt>) -> Result<Vec<Segment>> {
        let own = Segment { title: "Character".into(), text: CHARACTER.into(), prompt: None };
        let worlds = worlds.into_iter().map(|world| Segment { title: world.id, text: world.text, prompt: None });
        Ok([own].into_iter().chain(worlds).collect())
    }
}

insula_sdk::export_persona!(
    Character,
    r#"
id = "plugin-name"
description = "A plain companion."
"#
);

#[test]
fn worlds_follow_the_character() {
    let host = insula_sdk::testing::FakeHost::<Character>::new().start();
    let world = WorldPrompt { id: "chat".into(), text: "People write here.".into() };
    let prefix = host.wait(host.plugin.prefix(vec![world])).unwrap();
    assert_eq!([&prefix[0].text, &prefix[1].text], [CHARACTER, "People write here."]);
}
