//! The tool `web_search`.

use insula_sdk::text::{one_line, shorten, split};
use insula_sdk::{Error, Result, http, quote, secrets};
use readable_text::{Body, html, json, url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::quota::Quota;
use crate::settings::Settings;

const KEY: &str = "brave_key";
/// Brave takes no longer a query, and has no more pages.
const QUERY_CHARS: usize = 400;
const BRAVE_WORDS: usize = 50;
const PAGES: u32 = 10;
const ANSWER_BYTES: usize = 4 << 20;
const TEXT_CHARS: usize = 400;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Period {
    Day,
    Week,
    Month,
    Year,
}

#[derive(Deserialize, JsonSchema)]
pub struct Query {
    /// What to search for.
    query: String,
    /// Only results from the last such period.
    within: Option<Period>,
    /// Which page of results, from 1 to 10.
    page: Option<u32>,
}

impl Query {
    pub fn check(&self, engine: Engine) -> Result<()> {
        if !(1..=QUERY_CHARS).contains(&self.query.trim().chars().count()) {
            Err(Error::Invalid(format!("the query must have 1 to {QUERY_CHARS} characters")))
        } else if engine == Engine::Brave && self.query.split_whitespace().count() > BRAVE_WORDS {
            Err(Error::Invalid(format!("Brave takes a query of up to {BRAVE_WORDS} words")))
        } else if self.page.is_some_and(|page| !(1..=PAGES).contains(&page)) {
            Err(Error::Invalid(format!("the page must be from 1 to {PAGES}")))
        } else {
            Ok(())
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Searxng,
    Brave,
}

impl Engine {
    pub fn chosen(settings: &Settings) -> Option<Self> {
        if !settings.searxng_url.is_empty() {
            return Some(Self::Searxng);
        }
        secrets::open(KEY).is_ok_and(|key| key.is_set()).then_some(Self::Brave)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Searxng => "SearXNG",
            Self::Brave => "Brave",
        }
    }

    async fn ask(
        self,
        Query { query, within, page }: Query,
        settings: &Settings,
        quota: &Quota,
    ) -> Result<http::Response> {
        let get = |address: String| {
            http::Request::get(address).header("accept", "application/json").header("accept-encoding", Body::PACKINGS)
        };
        let (page, mut fields) = (page.unwrap_or(1), form_urlencoded::Serializer::new(String::new()));
        fields.append_pair("q", query.trim());
        match self {
            Self::Searxng => {
                fields.append_pair("format", "json").append_pair("pageno", &page.to_string());
                fields.extend_pairs(
                    within.map(|period| ("time_range", ["day", "week", "month", "year"][period as usize])),
                );
                let server = settings.searxng_url.trim_end_matches('/').trim_end_matches("/search");
                get(format!("{server}/search?{}", fields.finish())).send().await
            }
            Self::Brave => {
                fields.append_pair("count", &settings.results.to_string());
                fields.append_pair("offset", &(page - 1).to_string());
                fields.extend_pairs(within.map(|period| ("freshness", ["pd", "pw", "pm", "py"][period as usize])));
                let server = settings.brave_url.trim_end_matches('/');
                let request = get(format!("{server}/res/v1/web/search?{}", fields.finish()));
                quota.send(request, &secrets::open(KEY)?).await
            }
        }
    }

    fn refusal(self, status: u16, answer: &Value) -> Error {
        let is_about_key = answer["error"]["code"].as_str().is_some_and(|code| code.contains("TOKEN"));
        let cause = match (self, status) {
            (_, 429) => "too many searches, so try again later".into(),
            (Self::Searxng, 403) => "add `json` to `search.formats` in its settings.yml".into(),
            (Self::Brave, _) if is_about_key || [401, 403].contains(&status) => {
                format!("it refuses the secret `{KEY}`")
            }
            _ => {
                let said = answer["error"]["detail"].as_str().or(answer["error"].as_str());
                said.map_or("it gave no reason".into(), |said| quote(&shorten(said, TEXT_CHARS)))
            }
        };
        Error::Failed(format!("{} answered with the status {status}: {cause}", self.name()))
    }

    /// Brave marks up its excerpts; SearXNG's are plain.
    fn text(self, value: &Value) -> String {
        let text = value.as_str().unwrap_or_default();
        shorten(
            &if self == Self::Brave { html::plain(split(text, TEXT_CHARS * 10).0) } else { one_line(text) },
            TEXT_CHARS,
        )
    }

    fn entry(self, result: &Value) -> Option<String> {
        let (excerpt, date) = match self {
            Self::Searxng => (&result["content"], &result["publishedDate"]),
            Self::Brave => (&result["description"], &result["page_age"]),
        };
        let address = url::resolve("", result["url"].as_str()?)?;
        let date = date.as_str().and_then(|date| date.get(..10)).map(|day| format!(" ({})", one_line(day)));
        let (title, excerpt) = (self.text(&result["title"]), self.text(excerpt));
        Some(format!("{title}{}\n   {address}\n   {excerpt}", date.unwrap_or_default()).trim_end().into())
    }

    pub async fn search(self, query: Query, settings: &Settings, quota: &Quota) -> Result<String> {
        let response = self.ask(query, settings, quota).await?;
        let Body { bytes, .. } = Body::read(&response, ANSWER_BYTES).await?;
        json::check_size(&bytes)?;
        let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if response.status() != 200 {
            return Err(self.refusal(response.status(), &answer));
        }
        let results = match self {
            Self::Searxng if answer["results"].is_array() => &answer["results"],
            // With no results there is no `web`.
            Self::Brave if answer["type"] == "search" => &answer["web"]["results"],
            _ => return Err(Error::Failed(format!("the answer is not {}'s JSON; check its address", self.name()))),
        };
        let entries = results.as_array().into_iter().flatten().filter_map(|result| self.entry(result));
        let lines: Vec<_> =
            (1..=settings.results).zip(entries).map(|(rank, entry)| format!("{rank}. {entry}")).collect();
        let silent = answer["unresponsive_engines"].as_array().into_iter().flatten().take(10);
        let silent: Vec<_> = silent.map(|pair| format!("{} ({})", self.text(&pair[0]), self.text(&pair[1]))).collect();
        match (lines.is_empty(), silent.is_empty()) {
            (false, _) => Ok(lines.join("\n")),
            (true, true) => Ok("No results.".into()),
            (true, false) => {
                Err(Error::Unavailable(format!("no results, and these engines failed: {}", silent.join(", "))))
            }
        }
    }
}
