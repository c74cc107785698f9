//! Talks to the host of a home. When none runs, one is started for the command alone, with its bots asleep.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use insula_runtime::{Home, Logs, Mode};
use reqwest::{Method, RequestBuilder, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::host::Host;
use crate::print;

/// What every command takes.
#[derive(clap::Args)]
pub struct Options {
    /// Where settings, plugins and bots are kept [default: the system's data directory]
    #[arg(long, global = true, env = "INSULA_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// The bot that a command is about [default: the only one]
    #[arg(long, global = true, value_name = "NAME")]
    pub bot: Option<String>,
    /// Print the API's answer
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn home(&self) -> Result<Home> {
        let usual = || directories::ProjectDirs::from("", "", "insula").map(|places| places.data_dir().into());
        Ok(Home::at(&self.home.clone().or_else(usual).context("there is no data directory here; give --home")?)?)
    }

    pub async fn with_client<T>(
        &self,
        needs_running_host: bool,
        work: impl AsyncFnOnce(&Client) -> Result<T>,
    ) -> Result<T> {
        let client = Client::connect(self.home()?, needs_running_host, self.bot.clone(), self.json).await?;
        let done = work(&client).await;
        client.close().await;
        done
    }

    pub fn show(&self, answer: &Value, for_people: impl FnOnce() -> String) -> Result<()> {
        print::answer(self.json, answer, for_people)
    }
}

pub struct Client {
    http: reqwest::Client,
    api: Url,
    token: SecretString,
    own_host: Option<Host>,
    bot: Option<String>,
    pub json: bool,
}

/// The API's account of a failure.
#[derive(Debug)]
pub struct Refusal(pub Value);

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.0["detail"].as_str().unwrap_or("the host refused without a reason"))
    }
}

impl std::error::Error for Refusal {}

impl Client {
    async fn connect(home: Home, needs_running_host: bool, bot: Option<String>, json: bool) -> Result<Self> {
        let (address, own_host) = match home.running_at() {
            Some(address) => (address, None),
            None if needs_running_host => {
                bail!("no host is running on the home {}; start one with `insula run`", home.path().display())
            }
            None => {
                let host =
                    Host::start(home.clone(), Some((Ipv4Addr::LOCALHOST, 0).into()), Mode::Maintain, Logs::new(&home)?)
                        .await?;
                (host.address, Some(host))
            }
        };
        insula_providers::install_tls();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { http, api: format!("http://{address}/api/v1").parse()?, token: home.token()?, own_host, bot, json })
    }

    async fn close(self) {
        drop(self.http);
        if let Some(host) = self.own_host {
            host.stop().await;
        }
    }

    pub fn named_bot(&self) -> Option<String> {
        self.bot.clone()
    }

    /// The one named by `--bot`, or the only one.
    pub async fn bot(&self) -> Result<String> {
        if let Some(bot) = &self.bot {
            return Ok(bot.clone());
        }
        let bots = self.get(&["bots"]).await?;
        match print::list(&bots["bots"]).iter().map(|bot| print::text(&bot["name"])).collect::<Vec<_>>().as_slice() {
            [only] => Ok(only.clone()),
            [] => bail!("there is no bot; add one with `insula bot add NAME`"),
            several => bail!("there are several bots ({}); choose one with --bot", several.join(", ")),
        }
    }

    /// Each part of the path is escaped, so a name stays a name.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.api.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(path);
        }
        self.http.request(method, url).bearer_auth(self.token.expose_secret())
    }

    pub async fn open(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(reqwest::Error::without_url).context("the host did not answer")?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(Refusal(response.json().await.unwrap_or_default()).into())
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let body = self.open(request).await?.bytes().await?;
        Ok(if body.is_empty() { Value::Null } else { serde_json::from_slice(&body)? })
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        self.send(self.request(Method::GET, path)).await
    }

    /// Parameters that are none are left out.
    pub async fn query(&self, path: &[&str], parameters: &[(&str, Option<String>)]) -> Result<Value> {
        self.send(self.request(Method::GET, path).query(parameters)).await
    }

    pub async fn put(&self, path: &[&str], body: Value) -> Result<Value> {
        self.send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn post(&self, path: &[&str], body: Value) -> Result<Value> {
        self.send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<Value> {
        self.send(self.request(Method::DELETE, path)).await
    }

    pub fn show(&self, answer: &Value, for_people: impl FnOnce() -> String) -> Result<()> {
        print::answer(self.json, answer, for_people)
    }
}
