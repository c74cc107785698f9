//! Known vendors and servers. A preset is data: a protocol, an address and a few switches.

use reqwest::Url;

use crate::family::Family;
use crate::kind::Kind;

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
    /// Chat: the most tools that a request may hold, where that is known beforehand.
    pub most_tools: Option<usize>,
    pub thinking: ThinkingSwitch,
    /// The one family that it serves, whatever a model's name.
    pub family: Option<Family>,
    /// Where Chat takes the stand-in for reasoning that a model's maker insists on. None if it runs the weights itself.
    pub stand_in_field: Option<ReasoningField>,
    /// Chat: usage comes only when `stream_options` asks for it. Otherwise that field is refused.
    pub usage_on_request: bool,
    /// Chat: models whose names start so cache nothing unless asked to.
    pub cache_on_request: Option<&'static str>,
    /// `usage.cost` is what the call cost, in USD.
    pub reports_charge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReasoningField {
    ReasoningContent,
    /// With signatures in `reasoning_details`.
    Reasoning,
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
    most_tools: None,
    thinking: ThinkingSwitch::EffortNone,
    family: None,
    stand_in_field: Some(ReasoningField::ReasoningContent),
    usage_on_request: true,
    cache_on_request: None,
    reports_charge: false,
};
const HOSTED: Switches = Switches { hosted: true, ..PLAIN };
const LOCAL: Switches = Switches {
    image_types: &["image/png", "image/jpeg"],
    unsigned_reasoning: true,
    thinking: ThinkingSwitch::TemplateArgument,
    stand_in_field: None,
    ..PLAIN
};

/// Vendors that have no preset, by the domains of their APIs.
static OTHER_VENDORS: [(&[&str], Switches); 3] = [
    (&["mistral.ai"], Switches { family: Some(Family::Mistral), usage_on_request: false, ..HOSTED }),
    (
        &["moonshot.ai", "moonshot.cn", "kimi.com", "xiaomimimo.com"],
        Switches { thinking: ThinkingSwitch::ThinkingObject, ..HOSTED },
    ),
    (&["groq.com", "cerebras.ai"], Switches { stand_in_field: None, ..HOSTED }),
];

static PRESETS: [Preset; 8] = [
    Preset {
        name: "openai",
        label: "OpenAI",
        kind: Kind::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        secret: Some("OPENAI_API_KEY"),
        model: Some("gpt-6-luna"),
        switches: Switches {
            multimodal: true,
            max_tokens_field: "max_completion_tokens",
            most_tools: Some(128),
            ..HOSTED
        },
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
            family: Some(Family::DeepSeek),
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
            stand_in_field: Some(ReasoningField::Reasoning),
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
            family: Some(Family::Gemini),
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

impl Switches {
    /// A vendor's address implies its switches, so that settings written by hand work too.
    pub fn at(address: &Url) -> Option<Self> {
        let mut hosted = PRESETS.iter().filter(|preset| preset.switches.hosted);
        let preset =
            hosted.find(|preset| Url::parse(preset.base_url).is_ok_and(|url| url.origin() == address.origin()));
        preset.map(|preset| preset.switches).or_else(|| {
            let (_, domain) = address.host_str()?.split_once('.')?;
            OTHER_VENDORS.iter().find(|(domains, _)| domains.contains(&domain)).map(|(_, switches)| *switches)
        })
    }

    /// For a server that is neither a preset's nor a known vendor's.
    pub fn usual(kind: Kind) -> Self {
        if kind == Kind::Llamacpp { LOCAL } else { PLAIN }
    }

    /// Chat: whether this model caches only what a request marks.
    pub fn caches_on_request(&self, model: &str) -> bool {
        // OpenRouter's aliases for a vendor's latest model start with a tilde.
        self.cache_on_request.is_some_and(|prefix| model.trim_start_matches('~').starts_with(prefix))
    }
}
