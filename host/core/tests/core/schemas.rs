//! A tool's schema reaches the model in a form that vendors take, and its arguments are read by the declared one.

use serde_json::{Value, json};

use crate::support::*;

fn with_property(property: Value) -> Value {
    json!({ "type": "object", "properties": { "it": property } })
}

/// The schema as the model got it, and the arguments as the tool did.
async fn exchange(schema: Value, arguments: &str) -> (Value, String) {
    let rig = Rig::start().await;
    rig.chat.offers(Tool::new("act", "Acts.", schema)).returns(|call| Ok(ToolOutput::text(call.arguments)));
    rig.model.will([reply().calls_with("act", arguments)]);
    rig.hear("go").await;
    let asked = rig.model.last();
    (asked.request.tools[0].parameters.clone(), asked.last_line().trim_start_matches("result: ").into())
}

#[tokio::test(start_paused = true)]
async fn what_vendors_refuse_within_a_schema_is_mended() {
    let sound = json!({ "type": "object", "required": ["type"], "additionalProperties": false, "properties": {
        "type": { "type": ["string", "null"], "pattern": "^[a-z]+$", "default": { "type": "array" } },
        "items": { "$ref": "#" },
    } });
    for (declared, sent) in [
        (json!({ "type": "array" }), json!({ "type": "array", "items": {} })),
        (
            json!({ "anyOf": [{ "type": ["array", "null"], "items": { "type": "array" } }] }),
            json!({ "anyOf": [{ "type": ["array", "null"], "items": { "type": "array", "items": {} } }] }),
        ),
        (
            json!({ "type": "array", "items": [{ "type": "number" }] }),
            json!({ "type": "array", "items": {}, "prefixItems": [{ "type": "number" }] }),
        ),
        (json!(true), json!({})),
        (json!("string"), json!({ "type": "string" })),
        (json!({ "type": "Int", "description": null, "enum": [] }), json!({ "type": "integer" })),
        (json!({ "type": "any" }), json!({})),
        (
            json!({ "minimum": 0, "exclusiveMinimum": true, "exclusiveMaximum": false }),
            json!({ "exclusiveMinimum": 0 }),
        ),
        (
            json!({ "properties": { "a": { "required": true }, "b": false }, "required": ["b", "c", "a"] }),
            json!({ "properties": { "a": {} }, "required": ["a"] }),
        ),
        (json!({ "pattern": "^\\p{L}+$" }), json!({ "description": "Must match /^\\p{L}+$/." })),
        (json!({ "$ref": "https://example.com/it.json" }), json!({})),
        (json!({ "$ref": "#/$defs/Gone" }), json!({})),
        (sound.clone(), sound),
    ] {
        assert_eq!(exchange(with_property(declared), "{}").await.0, with_property(sent));
    }
}

#[tokio::test(start_paused = true)]
async fn the_top_of_a_schema_becomes_one_object() {
    let text = json!({ "type": "string" });
    let definitions = json!({ "Place": { "properties": { "city": text }, "required": ["city"] } });
    let kind =
        |name: &str| json!({ "properties": { "kind": { "const": name }, name: text }, "required": ["kind", name] });
    for (declared, sent) in [
        (json!({ "type": "object" }), json!({ "type": "object", "properties": {} })),
        (json!({ "allOf": [{ "$ref": "#" }, { "$ref": "#" }] }), json!({ "type": "object", "properties": {} })),
        (
            json!({ "$defs": definitions, "allOf": [
                { "$ref": "#/$defs/Place" }, { "properties": { "day": text }, "required": ["day"] },
            ] }),
            json!({ "$defs": definitions, "type": "object", "properties": { "city": text, "day": text },
                    "required": ["city", "day"] }),
        ),
        (
            json!({ "oneOf": [kind("url"), kind("path")], "not": { "required": ["x"] } }),
            json!({ "type": "object", "required": ["kind"],
                "properties": { "kind": { "anyOf": [{ "const": "url" }, { "const": "path" }] }, "url": text, "path": text },
                "description": "Give one of these sets of arguments: kind = \"url\", url; kind = \"path\", path." }),
        ),
        (
            json!({ "anyOf": [{ "properties": { "from": text, "to": { "$ref": "#/anyOf/0/properties/from" } } }] }),
            json!({ "type": "object", "properties": { "from": text, "to": { "$ref": "#/$defs/referred-1" } },
                    "$defs": { "referred-1": text } }),
        ),
    ] {
        assert_eq!(exchange(declared, "{}").await.0, sent);
    }
}

#[tokio::test(start_paused = true)]
async fn an_argument_with_an_odd_name_has_another_for_the_model_and_its_own_for_the_tool() {
    let long = "n".repeat(70);
    let schema = json!({ "type": "object", "required": ["ids[]"], "properties": {
        "ids[]": { "type": "array" }, "ids": {}, "$filter": {}, "城市": {}, &long: {},
    } });
    let (sent, ran) = exchange(schema, r#"{"ids_2":"[1]","ids":2,"filter":3,"argument":4}"#).await;

    let names: Vec<_> = sent["properties"].as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(names, ["ids_2", "ids", "filter", "argument", &long[..58]]);
    assert_eq!(sent["required"], json!(["ids_2"]));
    assert_eq!(sent["properties"]["argument"]["description"], "Stands for \"城市\".");
    assert_eq!(ran, r#"{"ids[]":[1],"ids":2,"$filter":3,"城市":4}"#);
}

#[tokio::test(start_paused = true)]
async fn a_value_of_the_wrong_type_is_read_as_the_schema_means_it() {
    let of = |name: &str| json!({ "type": name });
    let optional =
        json!({ "anyOf": [{ "$ref": "#/properties/it/$defs/N" }, of("null")], "$defs": { "N": of("integer") } });
    let numbers = json!({ "type": "array", "items": of("number") });
    for (property, written, meant) in [
        (of("integer"), r#""5""#, "5"),
        (of("integer"), r#"" 05 ""#, "5"),
        (of("integer"), "5.0", "5"),
        (of("integer"), r#""18446744073709551615""#, "18446744073709551615"),
        (of("number"), r#""-2.5""#, "-2.5"),
        (of("boolean"), r#""true""#, "true"),
        (of("boolean"), r#""False""#, "false"),
        (of("string"), "12345", r#""12345""#),
        (json!({ "enum": [1, 2] }), r#""2""#, "2"),
        (optional.clone(), r#""7""#, "7"),
        (optional, r#""null""#, "null"),
        (numbers, r#""[1, \"2\"]""#, "[1,2]"),
        (with_property(of("boolean")), r#""{\"it\": \"true\"}""#, r#"{"it":true}"#),
        (json!({ "type": "object", "additionalProperties": of("integer") }), r#"{"a":"1"}"#, r#"{"a":1}"#),
    ] {
        let (_, ran) = exchange(with_property(property), &format!(r#"{{"it": {written}}}"#)).await;
        assert_eq!(ran, format!(r#"{{"it":{meant}}}"#), "{written}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_is_right_or_in_doubt_reaches_the_tool_as_it_was_written() {
    let of = |name: &str| json!({ "type": name });
    for (property, written) in [
        (of("string"), r#""5""#),
        (of("string"), r#""{\"a\": 1}""#),
        (of("string"), "1.10"),
        (json!({ "type": ["integer", "string"] }), r#""007""#),
        (json!({ "anyOf": [of("boolean"), {}] }), r#""true""#),
        (json!({}), r#""5""#),
        (of("integer"), r#""5.5""#),
        (of("integer"), r#""1,000""#),
        (of("integer"), r#""123456789012345678901234567890""#),
        (of("boolean"), r#""yes""#),
        (of("array"), r#""one""#),
    ] {
        let arguments = format!(r#"{{"it":  {written}}}"#);
        assert_eq!(exchange(with_property(property), &arguments).await.1, arguments);
    }
}

#[tokio::test(start_paused = true)]
async fn the_operator_approves_and_the_log_holds_the_arguments_that_run() {
    let (rig, world) = (Rig::start().await, Puppet::world());
    let tool = Tool::new("wipe", "Wipes.", with_property(json!({ "type": "boolean" })));
    world.offers(tool).returns(|call| Ok(ToolOutput::text(call.arguments)));
    let spec = MountSpec { policies: [("wipe".into(), ToolPolicy::Ask)].into(), ..MountSpec::world("disk", "puppet") };
    rig.core.mount_world(world, spec).await.unwrap();
    rig.model.will([reply().calls_with("wipe", r#"{"it": "false"}"#)]);
    rig.hear("go").await;

    let asked = rig.core.approvals().remove(0);
    assert_eq!(asked.arguments, r#"{"it":false}"#);
    rig.core.decide(&asked.id, true).await.unwrap();
    settle().await;
    assert!(rig.model.last().last_line().starts_with(&format!("result: {}", asked.arguments)));
    assert_eq!(rig.tool_log().await[0].arguments, asked.arguments);
}
