//! Known vendors and servers. A preset is data: a protocol, an address and a few switches.

use reqwest::Url;

use crate::config::{Kind, ProviderConfig};

#[derive(Clone, Copy, Debug)]
pub struct Preset {
    pub name: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    pub base_url: &'static str,
    /// The suggested name for the key's secret.
    pub secret: Option<&'static str>,
    pub model: Option<&'static str>,
    pub(crate) switches: Switches,
}

/// Where a vendor departs from its protocol.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Switches {
    /// A hosted API has no `/props` or `/api/show` worth asking.
    pub hosted: bool,
    /// The default for `multimodal`, for a model that the catalogue does not know.
    pub multimodal: bool,
    pub image_types: &'static [&'static str],
    /// Responses and Messages: reasoning is taken back without a signature.
    pub unsigned_reasoning: bool,
    /// Chat: the field that caps the output.
    pub max_tokens_field: &'static str,
    pub thinking: ThinkingSwitch,
    /// Each assistant turn must carry reasoning. Over Chat it must also come from the model.
    pub own_turns_only: bool,
    /// Chat: the first call of each message must carry a thought signature.
    pub thought_signatures: bool,
    /// Chat: models whose names start so cache nothing unless asked to.
    pub cache_on_request: Option<&'static str>,
    /// `usage.cost` is what the call cost, in USD.
    pub reports_charge: bool,
}

/// How Chat turns thinking on and off, for which it has no standard field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ThinkingSwitch {
    EffortNone,
    TemplateArgument,
    ThinkingObject,
    ReasoningObject,
}

const PLAIN: Switches = Switches {
    hosted: false,
    multimodal: false,
    image_types: &["image/png", "image/jpeg", "image/webp", "image/gif"],
    unsigned_reasoning: false,
    max_tokens_field: "max_tokens",
    thinking: ThinkingSwitch::EffortNone,
    own_turns_only: false,
    thought_signatures: false,
    cache_on_request: None,
    reports_charge: false,
};
const HOSTED: Switches = Switches { hosted: true, ..PLAIN };
const LOCAL: Switches = Switches {
    image_types: &["image/png", "image/jpeg"],
    unsigned_reasoning: true,
    thinking: ThinkingSwitch::TemplateArgument,
    ..PLAIN
};

static PRESETS: [Preset; 8] = [
    Preset {
        name: "openai",
        label: "OpenAI",
        kind: Kind::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        secret: Some("OPENAI_API_KEY"),
        model: Some("gpt-6-luna"),
        switches: Switches { multimodal: true, max_tokens_field: "max_completion_tokens", ..HOSTED },
    },
    Preset {
        name: "anthropic",
        label: "Anthropic",
        kind: Kind::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        secret: Some("ANTHROPIC_API_KEY"),
        model: Some("claude-sonnet-5-5"),
        switches: Switches { multimodal: true, ..HOSTED },
    },
    Preset {
        name: "deepseek",
        label: "DeepSeek",
        kind: Kind::OpenaiResponses,
        base_url: "https://api.deepseek.com",
        secret: Some("DEEPSEEK_API_KEY"),
        model: Some("deepseek-flash"),
        switches: Switches {
            unsigned_reasoning: true,
            thinking: ThinkingSwitch::ThinkingObject,
            own_turns_only: true,
            ..HOSTED
        },
    },
    Preset {
        name: "openrouter",
        label: "OpenRouter",
        kind: Kind::OpenaiChat,
        base_url: "https://openrouter.ai/api/v1",
        secret: Some("OPENROUTER_API_KEY"),
        model: Some("openrouter/auto"),
        switches: Switches {
            thinking: ThinkingSwitch::ReasoningObject,
            cache_on_request: Some("anthropic/"),
            reports_charge: true,
            ..HOSTED
        },
    },
    Preset {
        name: "gemini",
        label: "Google Gemini",
        kind: Kind::OpenaiChat,
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        secret: Some("GEMINI_API_KEY"),
        model: Some("gemini-3.8-flash"),
        switches: Switches {
            multimodal: true,
            image_types: &["image/png", "image/jpeg", "image/webp"],
            thought_signatures: true,
            ..HOSTED
        },
    },
    Preset {
        name: "ollama",
        label: "Ollama",
        kind: Kind::OpenaiChat,
        base_url: "http://127.0.0.1:11434/v1",
        secret: None,
        model: None,
        switches: Switches { thinking: ThinkingSwitch::EffortNone, ..LOCAL },
    },
    Preset {
        name: "vllm",
        label: "vLLM",
        kind: Kind::OpenaiChat,
        base_url: "http://127.0.0.1:8000/v1",
        secret: None,
        model: None,
        switches: LOCAL,
    },
    Preset {
        name: "llamacpp-server",
        label: "llama.cpp (a running llama-server)",
        kind: Kind::OpenaiChat,
        base_url: "http://127.0.0.1:8080/v1",
        secret: None,
        // A server with one model answers to any name.
        model: Some("default"),
        switches: LOCAL,
    },
];

pub fn presets() -> &'static [Preset] {
    &PRESETS
}

impl Preset {
    pub fn config(&self) -> ProviderConfig {
        ProviderConfig {
            kind: self.kind,
            preset: Some(self.name.into()),
            base_url: Some(self.base_url.into()),
            model: self.model.map(String::from),
            secret: self.secret.map(String::from),
            ..ProviderConfig::default()
        }
    }
}

impl Switches {
    /// A vendor's address implies its switches, so that settings written by hand work too.
    pub fn of(config: &ProviderConfig) -> Self {
        let by_address = || {
            let origin = config.address().ok()?.origin();
            let mut hosted = PRESETS.iter().filter(|preset| preset.switches.hosted);
            hosted.find(|preset| Url::parse(preset.base_url).is_ok_and(|url| url.origin() == origin))
        };
        match config.named_preset().or_else(by_address) {
            Some(preset) => preset.switches,
            None if config.kind == Kind::Llamacpp => LOCAL,
            None => PLAIN,
        }
    }
}
