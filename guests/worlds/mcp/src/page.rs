//! The console page.

use insula_sdk::{Action, Badge, Lamp, LampState, Language, PageContent, Tone};

use crate::link::{Link, State};

pub const RECONNECT: &str = "reconnect";

pub fn content(link: &Link, language: Language) -> PageContent {
    let problem = |label: String, value: &String| Badge { tone: Tone::Off, ..Badge::new(label, value) };
    let lamp = |state| Lamp::new(language.say("Server", "服务器"), state);
    let catalog = link.catalog();
    let mut badges = vec![Badge::new(language.say("Tools", "工具"), catalog.tools.len())];
    let lamp = match link.state() {
        State::Connecting => lamp(LampState::Loading).hint(language.say("Connecting.", "正在连接。")),
        State::NotSetUp => {
            lamp(LampState::Offline).hint(language.say("Set `url` or `command`.", "请填写 `url` 或 `command`。"))
        }
        State::Down(why) => lamp(LampState::Error).hint(why.message()),
        State::Online(session, greeting) => {
            badges.push(Badge::new(language.say("Protocol", "协议版本"), greeting.version));
            let garbage = session.inbox.garbage.borrow();
            badges.extend(garbage.iter().map(|text| problem(language.say("Not a message", "无法解析的输出"), text)));
            let [name, version] = ["name", "version"].map(|key| greeting.server[key].as_str().unwrap_or_default());
            match link.trouble() {
                Some(why) => lamp(LampState::Error).hint(why.message()),
                None => lamp(LampState::Online).hint(format!("{name} {version}").trim()),
            }
        }
    };
    badges.extend(catalog.left_out.iter().map(|why| problem(language.say("Left out", "未提供的工具"), why)));
    let description =
        language.say("Starts the program again, or opens a new session.", "重新启动程序，或建立新的会话。");
    PageContent {
        label: Some("MCP".into()),
        lamps: vec![lamp],
        badges,
        actions: vec![Action::new(RECONNECT, language.say("Reconnect", "重新连接"), description)],
        ..PageContent::default()
    }
}
