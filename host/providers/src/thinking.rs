//! How far each model's thinking can be turned down. Asking for less than a model allows gets every request refused.

/// The least that a model can be asked to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Least {
    Off,
    /// Off, but for notes between calls.
    BetweenTools,
    LowEffort,
    /// It has no setting that is sure to be taken.
    Unasked,
}

/// Of GPT-6 and later, only these are known to take the effort `none`.
const GPT_THAT_STOP: [&str; 3] = ["gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra"];

impl Least {
    /// A newer model of a known line is taken to think always, since a low effort is never refused.
    pub fn of(model: &str) -> Self {
        let model = model.to_ascii_lowercase();
        let name = model.rsplit('/').next().unwrap_or_default();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let starts = |words: &[&str]| words.iter().any(|word| name.starts_with(word));
        if let Some(version) = claude_version(name) {
            return match version {
                _ if has(&["fable", "mythos"]) => Self::LowEffort,
                (5, 5) if has(&["sonnet"]) => Self::BetweenTools,
                (5, 5) if has(&["haiku"]) => Self::Off,
                _ if version < (5, 5) => Self::Off,
                _ => Self::LowEffort,
            };
        }
        let is_openai = starts(&["gpt-", "o1", "o3", "o4"]);
        match name {
            _ if is_openai && (has(&["-pro", "-chat"]) || starts(&["gpt-3", "gpt-4"])) => Self::Unasked,
            _ if starts(&GPT_THAT_STOP) || (starts(&["gpt-5."]) && !has(&["codex", "cyber"])) => Self::Off,
            _ if is_openai => Self::LowEffort,
            _ if has(&["gemini"]) && !has(&["gemini-1", "gemini-2.0", "gemini-2.5-flash"]) => Self::LowEffort,
            _ if has(&["kimi"]) && !has(&["k2.5", "k2.6", "k2p5", "k2p6"]) => Self::Unasked,
            _ => Self::Off,
        }
    }
}

/// Whether the name is of a line whose chat template opens `<think>` for the model, which then only closes it.
pub fn is_given_open_tag(model: &str) -> bool {
    let model = model.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| model.contains(word));
    has(&["deepseek-r1", "qwq", "qwen3.5", "qwen3.6", "minimax-m2", "glm-4.7", "glm-5", "nemotron-3"])
        || (has(&["qwen", "olmo", "ernie"]) && has(&["think"]))
}

/// As in `claude-opus-4-5-20251101`, `claude-3.7-sonnet` or `claude-sonnet-5`. A name without one is the newest.
pub fn claude_version(model: &str) -> Option<(u8, u8)> {
    let model = model.to_ascii_lowercase();
    let words = model.split_once("claude-")?.1.split(['-', '.', ':', '@', '[']);
    let mut numbers = words.filter_map(|word| word.parse::<u8>().ok());
    Some((numbers.next().unwrap_or(u8::MAX), numbers.next().unwrap_or(0)))
}
