//! Requests to one repository. A password goes only to its registry, and to the token service that this names.

use anyhow::{Context, Result, bail};
use docker_credential::DockerCredential;
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use super::login::Login;
use super::reference::Reference;
use super::refusal::{Refusal, may_pass, send_patiently};
use crate::plugin::download::{self, JSON_BYTES};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Pull,
    Push,
}

enum Pass {
    None,
    Password,
    /// From a token service that accepted the login.
    Token(String),
    AnonymousToken(String),
}

/// Where a registry sends its clients for a token.
struct TokenService {
    realm: Url,
    parameters: Vec<(&'static str, String)>,
}

impl TokenService {
    fn named_in(response: &Response) -> Option<Self> {
        let headers = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let mut challenges = headers.flat_map(|header| http_auth::ChallengeParser::new(header).map_while(Result::ok));
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &'static str| {
            let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| (wanted, value.to_unescaped()))
        };
        let parameters = ["service", "scope"].into_iter().filter_map(parameter).collect();
        Some(Self { realm: parameter("realm")?.1.parse().ok()?, parameters })
    }

    fn request(&self, http: &Client, credential: Option<&DockerCredential>) -> RequestBuilder {
        let Some(DockerCredential::IdentityToken(token)) = credential else {
            return with_password(http.get(self.realm.clone()).query(&self.parameters), credential);
        };
        // A form is encoded as a query is.
        let mut form = self.realm.clone();
        let grant = [("grant_type", "refresh_token"), ("refresh_token", token.as_str()), ("client_id", "insula")];
        form.query_pairs_mut().clear().extend_pairs(grant).extend_pairs(&self.parameters);
        let request = http.post(self.realm.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        request.body(form.query().unwrap_or_default().to_owned())
    }

    /// None if it refuses.
    async fn token(&self, credential: Option<&DockerCredential>) -> Result<Option<String>> {
        let http = download::client(&self.realm)?;
        let answer = send_patiently(|| self.request(&http, credential)).await.context("signing in failed")?;
        if may_pass(answer.status()) {
            let Refusal { status, said, .. } = Refusal::read(answer).await;
            bail!("signing in failed: the registry's token service answered {status}{said}; try again later");
        }
        let answer = download::body("the token", answer, JSON_BYTES).await?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        Ok(answer["token"].as_str().or(answer["access_token"].as_str()).map(String::from))
    }
}

fn with_password(request: RequestBuilder, credential: Option<&DockerCredential>) -> RequestBuilder {
    match credential {
        Some(DockerCredential::UsernamePassword(name, password)) => request.basic_auth(name, Some(password)),
        _ => request,
    }
}

pub struct Session {
    pub reference: Reference,
    purpose: Purpose,
    http: Client,
    /// Docker's logins are not looked at until the registry asks for one.
    login: Option<Login>,
    pass: Pass,
}

impl Session {
    pub fn new(reference: Reference, login: Option<Login>, purpose: Purpose) -> Result<Self> {
        let http = match purpose {
            Purpose::Pull => download::client(&reference.base)?,
            Purpose::Push => download::upload_client(&reference.base)?,
        };
        Ok(Self { reference, purpose, http, login, pass: Pass::None })
    }

    async fn sign_in(&mut self, service: Option<TokenService>) -> Result<Pass> {
        let is_exposed = |url: &Url| url.scheme() != "https" && !insula_providers::is_loopback(url);
        let is_exposed = is_exposed(&self.reference.base) || service.as_ref().is_some_and(|at| is_exposed(&at.realm));
        if is_exposed && !matches!(self.login, Some(Login::Given(_))) {
            self.login = Some(Login::Withheld);
        }
        let login = self.login.get_or_insert_with(|| Login::stored(&self.reference.registry));
        let Some(service) = service else { return Ok(Pass::Password) };
        if service.realm.scheme() != "https" && self.reference.base.scheme() == "https" {
            bail!("the registry wants its password sent without TLS, to {}", service.realm);
        }
        if let Some(credential) = login.credential()
            && let Some(token) = service.token(Some(credential)).await?
        {
            return Ok(Pass::Token(token));
        }
        if matches!(login, Login::Given(_)) {
            return Ok(Pass::None);
        }
        // A stored login that has lapsed must not keep anyone from what is public.
        Ok(service.token(None).await?.map_or(Pass::None, Pass::AnonymousToken))
    }

    fn with_pass(&self, url: &Url, request: RequestBuilder) -> RequestBuilder {
        match &self.pass {
            _ if url.origin() != self.reference.base.origin() => request,
            Pass::None => request,
            Pass::Password => with_password(request, self.login.as_ref().and_then(Login::credential)),
            Pass::Token(token) | Pass::AnonymousToken(token) => request.bearer_auth(token),
        }
    }

    /// Signs in if the registry asks for that.
    pub async fn send(&mut self, url: Url, request: impl Fn(&Client, Url) -> RequestBuilder) -> Result<Response> {
        let mut has_signed_in = false;
        loop {
            let name = &self.reference.name;
            let response = send_patiently(|| self.with_pass(&url, request(&self.http, url.clone()))).await;
            let response = response.with_context(|| format!("the registry of {name} cannot be reached"))?;
            if response.status().is_success() {
                return Ok(response);
            }
            // Whoever writes the challenge chooses where the password goes.
            if response.url().origin() != self.reference.base.origin() {
                bail!("the registry of {name} keeps its files on another server, which answered {}", response.status());
            }
            if response.status() != StatusCode::UNAUTHORIZED || std::mem::replace(&mut has_signed_in, true) {
                bail!("{}", self.explain(Refusal::read(response).await));
            }
            self.pass = self.sign_in(TokenService::named_in(&response)).await?;
        }
    }

    fn explain(&self, Refusal { status, code, said }: Refusal) -> String {
        let Reference { name, version, .. } = &self.reference;
        let login = self.login.as_ref().unwrap_or(&Login::Nobody(None));
        let is_known = match self.pass {
            Pass::Token(_) => true,
            Pass::Password => status == StatusCode::FORBIDDEN && login.credential().is_some(),
            Pass::None | Pass::AnonymousToken(_) => false,
        };
        let verb = if self.purpose == Purpose::Push { "push to" } else { "pull from" };
        let cause = match (status.as_u16(), code.as_str()) {
            (401 | 403, _) if is_known => format!(
                "you are signed in, but may not {verb} {name}; check that it exists, and the rights of the account or its token"
            ),
            (401 | 403, _) => login.advice(name),
            (404, "NAME_UNKNOWN") => format!("the registry has no repository {name}"),
            (404, "BLOB_UNKNOWN") => format!("the registry has lost a file of {name}"),
            (404, _) if self.purpose == Purpose::Pull => format!("{name} with {version} was not found in the registry"),
            _ if may_pass(status) => format!("the registry answered {status}; try again later"),
            _ => format!("the registry answered {status}"),
        };
        cause + &said
    }
}
