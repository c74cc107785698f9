//! The console page.

use insula_sdk::{Action, Badge, Lamp, LampState, Language, PageContent, Tone};

use crate::link::{Link, State};

pub const RECONNECT: &str = "reconnect";

const SETTINGS: [(&str, &str); 12] = [
    ("url", "使用 Streamable HTTP 的服务器地址。此项与 `command` 二选一。"),
    ("headers", "发给服务器的其他请求头。密钥请存入 `token` 或 `key`。"),
    ("command", "通过 stdio 通信的服务器程序，填写名称或绝对路径。"),
    ("arguments", "程序的参数。"),
    ("environment", "程序的环境变量。只继承 PATH 等少数变量。密钥请存入 `key`。"),
    ("folder", "程序的工作目录（绝对路径）。程序可以修改此目录，看不到你的其他文件。"),
    ("network", "允许程序访问网络。未设置时，只有 npx、uvx 等需要下载服务器的启动器可以访问。"),
    ("key_name", "用于传递密钥 `key` 的环境变量或请求头，例如 `API_KEY` 或 `X-Api-Key`。"),
    ("tools", "只提供这些工具，按服务器上的名称填写。留空则提供全部。"),
    ("instructions", "把服务器自带的使用说明加入机器人的提示词。"),
    ("result_chars", "结果超过此字符数时会被截断。"),
    ("refresh_seconds", "除服务器主动通知外，每隔多少秒重新获取工具列表。"),
];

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
        settings_schema: language.settings(&SETTINGS),
        ..PageContent::default()
    }
}
