//! Adds custom sections to a component, such as the manifest where its toolchain cannot.

use anyhow::{Context, Result};
use insula_sandbox::{MANIFEST_SECTION, Manifest};
use serde_json::Value;

fn with_length(content: &[u8]) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), content.len());
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    [&bytes, content].concat()
}

pub fn add(component: &mut Vec<u8>, name: &str, content: &[u8]) {
    component.push(0);
    component.extend(with_length(&[with_length(name.as_bytes()), content.into()].concat()));
}

/// `api` and `kind` may be left out. What the host would refuse is refused here.
pub fn append(mut component: Vec<u8>, mut manifest: toml::Table) -> Result<Vec<u8>> {
    manifest.entry("api").or_insert(1.into());
    manifest.entry("kind").or_insert("world".into());
    add(&mut component, MANIFEST_SECTION, manifest.to_string().as_bytes());
    Manifest::of_component(&component)?;
    Ok(component)
}

/// TOML has no null, so members that are null are left out.
pub fn from_json(json: &[u8]) -> Result<toml::Table> {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|_, member| !member.is_null());
                members.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => {
                items.retain(|item| !item.is_null());
                items.iter_mut().for_each(drop_nulls);
            }
            _ => {}
        }
    }
    let mut manifest = serde_json::from_slice(json)?;
    drop_nulls(&mut manifest);
    toml::Table::try_from(manifest).context("the manifest cannot be written as TOML")
}
