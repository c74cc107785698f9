use insula_providers::{Kind, ProviderConfig, presets};
use serde_json::json;

#[test]
fn presets_are_valid_and_hosted_ones_need_only_a_key() {
    for preset in presets() {
        assert!(preset.secret.is_none() || preset.model.is_some(), "{}", preset.name);
        let mut config = preset.config();
        config.model.get_or_insert_with(|| "m".into());
        assert_eq!(config.check(), Ok(()), "{}", preset.name);
    }
}

#[test]
fn kinds_have_one_spelling_and_unset_keys_are_not_written() {
    for kind in Kind::ALL {
        assert_eq!(kind.to_string().parse::<Kind>(), Ok(kind));
        assert_eq!(json!(ProviderConfig { kind, ..ProviderConfig::default() }), json!({"kind": kind.to_string()}));
    }
}

#[test]
fn a_mistake_names_its_key_and_repeats_no_secret() {
    for (key, value) in [
        ("preset", json!("nobody")),
        ("base_url", json!(null)),
        ("base_url", json!("localhost:8080")),
        ("base_url", json!("http://me:sk-123@localhost")),
        ("model", json!("")),
        ("secret", json!("sk-123")),
        ("context_window", json!(0)),
        ("max_tokens", json!(4096)),
        ("temperature", json!(-1)),
        ("args", json!(["-ngl", "99"])),
        ("headers", json!({"Authorization": "Bearer sk-123"})),
        ("extra_body", json!({"messages": []})),
        ("prices", json!([{"currency": "USD"}])),
    ] {
        let mut written =
            json!({"kind": "openai-chat", "base_url": "http://localhost", "model": "m", "context_window": 4096});
        written[key] = value;
        let reason = serde_json::from_value::<ProviderConfig>(written).unwrap().check().unwrap_err();
        assert!(reason.contains(&format!("`{key}`")) && !reason.contains("sk-123"), "{reason}");
    }
}
