//! Arguments that a tool does not have are refused by name.

use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn unknown_arguments_are_refused_where_the_schema_lists_its_members_and_takes_no_others() {
    let time = json!({ "type": "object", "properties": { "time": {} } });
    let nested = json!({ "type": "object", "$defs": { "Time": time }, "properties": {
        "one": { "anyOf": [{ "$ref": "#/$defs/Time" }, { "type": "null" }] },
        "many": { "type": "array", "items": { "$ref": "#/$defs/Time" } },
        "either": { "oneOf": [time, { "type": "object", "properties": { "day": {} } }] },
        "free": { "type": "object", "properties": {} },
    } });
    let endless = json!({ "type": "object", "$ref": "#" });
    let cases = [
        (
            time.clone(),
            json!({ "time": 1, "days": 2, "every_minutes": 3 }),
            Some(r#""days", "every_minutes"; it takes "time""#),
        ),
        (json!({ "type": "object", "properties": {} }), json!({ "why": 1 }), Some(r#""why"; it takes none"#)),
        (nested.clone(), json!({ "one": { "day": 1 } }), Some(r#""one.day"; it takes "one.time""#)),
        (nested.clone(), json!({ "many": [{ "time": 1 }, { "day": 1 }] }), Some(r#""many.day"; it takes "many.time""#)),
        (nested, json!({ "one": null, "either": { "day": 1 }, "free": { "any": 1 } }), None),
        (json!({ "type": "object" }), json!({ "any": 1 }), None),
        (
            json!({ "type": "object", "properties": {}, "additionalProperties": { "type": "number" } }),
            json!({ "any": 1 }),
            None,
        ),
        (endless, json!({ "any": 1 }), None),
    ];
    for (schema, arguments, refusal) in cases {
        let rig = Rig::start().await;
        let hook = rig.chat.offers(Tool::new("alarm", "Sets one.", schema));
        rig.model.will([reply().calls_with("alarm", &arguments.to_string())]);
        rig.hear("go").await;
        let refused = |names| format!("failed: [not executed: the tool has no argument {names}]");
        assert_eq!(rig.model.last().last_line(), refusal.map_or("result: alarm done".into(), refused));
        assert_eq!(hook.times(), usize::from(refusal.is_none()));
    }
}
