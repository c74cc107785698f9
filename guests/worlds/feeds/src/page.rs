//! The console page and its actions.

use insula_sdk::text::{shorten, stamp};
use insula_sdk::{Action, Badge, Error, Lamp, LampState, Language, PageContent, Result, Tone};
use serde_json::{Value, json};

use crate::opml::{OPML_CHARS, Outline};
use crate::settings::Settings;
use crate::subscriptions::{Feed, Subscriptions};

fn lamp(feeds: &[Feed], language: Language) -> Lamp {
    let failing = feeds.iter().filter(|feed| feed.problem.is_some()).count();
    let (total, unchecked) = (feeds.len(), feeds.iter().filter(|feed| feed.checked.is_none()).count());
    let (state, hint) = if feeds.is_empty() {
        (
            LampState::Offline,
            language.say("Add a feed in the settings, or import OPML.", "请在设置中添加订阅源，或导入 OPML。"),
        )
    } else if failing > 0 {
        (
            LampState::Error,
            language.say(format!("{failing} of {total} failed."), format!("{total} 个中有 {failing} 个检查失败。")),
        )
    } else if unchecked > 0 {
        let hint =
            language.say(format!("{unchecked} of {total} to go."), format!("{total} 个中还有 {unchecked} 个未检查。"));
        (LampState::Loading, hint)
    } else {
        (LampState::Online, language.say(format!("{total} followed."), format!("已订阅 {total} 个。")))
    };
    Lamp::new(language.say("Feeds", "订阅源"), state).hint(hint)
}

fn badge(feed: &Feed, language: Language) -> Badge {
    let (tone, value) = match (&feed.problem, feed.checked.map(stamp)) {
        (Some(problem), _) => (Tone::Off, format!("{}: {problem}", shorten(&feed.url, 150))),
        (None, Some(at)) => match feed.moved_to.as_deref().map(|to| shorten(to, 150)) {
            Some(to) => {
                (Tone::On, language.say(format!("checked {at}, moved to {to}"), format!("{at} 已检查，已迁至 {to}")))
            }
            None => (Tone::On, language.say(format!("checked {at}"), format!("{at} 已检查"))),
        },
        (None, None) => (Tone::Plain, language.say("not checked yet", "尚未检查")),
    };
    Badge { tone, ..Badge::new(feed.name(), value) }
}

fn form(name: &str, field: Value) -> Value {
    json!({ "type": "object", "required": [name], "properties": { name: field } })
}

fn actions(feeds: &[Feed], language: Language) -> Vec<Action> {
    let action = |key, [label, chinese_label, what, chinese_what]: [&str; 4]| {
        Action::new(key, language.say(label, chinese_label), language.say(what, chinese_what))
    };
    let text = json!({ "type": "string", "title": "OPML", "contentMediaType": "text/x-opml", "maxLength": OPML_CHARS });
    let import =
        ["Import OPML", "导入 OPML", "Follows the feeds in a feed reader's export.", "订阅阅读器导出文件中的订阅源。"];
    let mut actions = vec![action("import", import).form(&form("opml", text))];
    if !feeds.is_empty() {
        actions.push(action("check", ["Check now", "立即检查", "Checks every feed.", "检查所有订阅源。"]));
    }
    let choice = |feed: &Feed| json!({ "const": feed.id(), "title": shorten(&feed.name(), 60) });
    let choices: Vec<_> = feeds.iter().filter(|feed| feed.imported).map(choice).collect();
    if !choices.is_empty() {
        let field = json!({ "title": language.say("Feed", "订阅源"), "oneOf": choices });
        let one = ["Remove a feed", "移除订阅源", "Stops following one imported feed.", "不再订阅某个导入的订阅源。"];
        let all = [
            "Remove all imported",
            "移除全部导入项",
            "Stops following the imported feeds.",
            "不再订阅所有导入的订阅源。",
        ];
        actions.extend([
            action("remove", one).form(&form("feed", field)),
            Action { dangerous: true, ..action("remove-all", all) },
        ]);
    }
    actions
}

pub fn content(feeds: &[Feed], language: Language) -> PageContent {
    // The host shows only the first badges, so failures go first.
    let (failing, well): (Vec<_>, Vec<_>) = feeds.iter().partition(|feed| feed.problem.is_some());
    PageContent {
        label: Some(language.say("Feeds", "订阅源")),
        lamps: vec![lamp(feeds, language)],
        badges: failing.into_iter().chain(well).map(|feed| badge(feed, language)).collect(),
        actions: actions(feeds, language),
        ..PageContent::default()
    }
}

pub async fn act(subscriptions: &Subscriptions, key: &str, arguments: &Value, language: Language) -> Result<String> {
    let text = |name: &str| arguments[name].as_str().ok_or_else(|| Error::Invalid(format!("`{name}` must be a text")));
    match key {
        "check" => {
            let count = subscriptions.want_all_now();
            Ok(language.say(format!("Feeds being checked: {count}."), format!("正在检查 {count} 个订阅源。")))
        }
        "import" => {
            let Outline { feeds, unusable } = Outline::parse(text("opml")?).await?;
            let (offered, added) = (feeds.len(), subscriptions.import(feeds).await?);
            let known = offered - added;
            Ok(language.say(
                format!("Added: {added}. Followed already: {known}. With no web address: {unusable}."),
                format!("新增 {added} 个，已订阅 {known} 个，{unusable} 个没有可用的网址。"),
            ))
        }
        "remove" | "remove-all" => {
            let id = (key == "remove").then(|| text("feed")).transpose()?;
            match subscriptions.remove_imported(id, &Settings::now()?.feeds).await? {
                0 => Err(Error::NotFound("there is no such imported feed".into())),
                count => Ok(language.say(format!("Removed: {count}."), format!("已移除 {count} 个。"))),
            }
        }
        _ => Err(Error::NotFound("this World has no such action".into())),
    }
}
