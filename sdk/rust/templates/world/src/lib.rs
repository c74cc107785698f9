use insula_sdk::{Plugin, Result, Tool};

#[derive(Default)]
struct World;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

async fn greet(Greet { name }: Greet) -> Result<String> {
    log::info!("greeting {name}");
    Ok(format!("Hello, {name}!"))
}

impl Plugin for World {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool::new("greet", "Greets someone.", |arguments, _call| greet(arguments))]
    }
}

insula_sdk::export_world!(
    World,
    r#"
id = "plugin-name"
description = "Greets people."
"#
);

#[test]
fn it_greets_by_name() {
    let host = insula_sdk::testing::FakeHost::<World>::new().start();
    assert_eq!(host.call("greet", serde_json::json!({ "name": "world" })).text, "Hello, world!");
}
