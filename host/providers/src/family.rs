//! Families of models. Their rules come from their makers or their chat templates, and so follow them through gateways.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Claude,
    DeepSeek,
    /// From Gemini 3 on, which signs its calls.
    Gemini,
    Gemma,
    /// Those that can think.
    Kimi,
    Mimo,
    Mistral,
    /// A name under which a gateway picks any model for each request.
    Router,
    Other,
}

/// The first that a name holds decides, so exceptions come before their family.
const NAMES: &[(&[&str], Family)] = &[
    (&["mistral", "mixtral", "ministral", "magistral", "codestral", "devstral", "pixtral"], Family::Mistral),
    (&["gemma"], Family::Gemma),
    (&["distill", "gemini-1", "gemini-2", "kimi-k2-instruct", "kimi-k2-0", "kimi-k2-turbo"], Family::Other),
    (&["claude"], Family::Claude),
    (&["deepseek"], Family::DeepSeek),
    (&["gemini"], Family::Gemini),
    (&["kimi"], Family::Kimi),
    (&["mimo-"], Family::Mimo),
    (&["openrouter/auto", "openrouter/free", "@preset/"], Family::Router),
];

impl Family {
    pub fn of(model: &str) -> Self {
        let model = model.to_ascii_lowercase();
        let found = NAMES.iter().find(|(names, _)| names.iter().any(|name| model.contains(name)));
        found.map_or(Self::Other, |(_, family)| *family)
    }

    /// While it thinks, its maker's API refuses a turn that comes without reasoning.
    pub fn wants_reasoning(self) -> bool {
        matches!(self, Self::DeepSeek | Self::Kimi | Self::Mimo)
    }
}
