//! The ways in which a sender shows that a request is its own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::grants::Signature;

/// How far a signed time may be from ours, so that a captured request is soon worthless.
const SKEW_SECONDS: u64 = 300;
const TIME_DIGITS: usize = 10;
const GITLAB_TOKEN: &str = "x-gitlab-token";
const SLACK: &str = "x-slack-signature";
const STRIPE: &str = "stripe-signature";
const STANDARD: &str = "webhook-signature";
/// What a plugin could use to pass for one of those services.
pub const SERVICES_HEADERS: [&str; 4] = [GITLAB_TOKEN, SLACK, STRIPE, STANDARD];

#[derive(Clone, Copy)]
pub struct Headers<'h>(pub &'h [(String, String)]);

/// A sender's claim to have signed the body with HMAC-SHA256.
pub struct Claim {
    key: Vec<u8>,
    /// What was signed in front of the body.
    preamble: String,
    /// Several while the sender changes its secret.
    digests: Vec<Vec<u8>>,
    time: Option<i64>,
    /// The signed name of this message, which tells it from another with the same body.
    id: String,
}

fn is_same(presented: &str, secret: &str) -> bool {
    Sha256::digest(secret).ct_eq(&Sha256::digest(presented.trim())).into()
}

/// Whether it starts as what Slack or Stripe signs does. With a shared secret, their signature would pass for one of
/// a body without a time, and never grow old.
pub fn starts_with_a_signed_time(body: &[u8]) -> bool {
    let (rest, end) = body.strip_prefix(b"v0:").map_or((body, b'.'), |rest| (rest, b':'));
    rest.get(..TIME_DIGITS).is_some_and(|time| time.iter().all(u8::is_ascii_digit))
        && rest.get(TIME_DIGITS) == Some(&end)
}

impl<'h> Headers<'h> {
    fn get(self, wanted: &str) -> Option<&'h str> {
        self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    }

    pub fn has_bearer(self, secret: &str) -> bool {
        let parts = self.get("authorization").and_then(|value| value.split_once(' '));
        parts.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && is_same(token, secret))
    }

    pub fn has_gitlab_token(self, secret: &str) -> bool {
        self.get(GITLAB_TOKEN).is_some_and(|token| is_same(token, secret))
    }

    pub fn claim_as(self, signature: &Signature, secret: &str) -> Option<Claim> {
        Claim::in_hexadecimal(secret, self.get(&signature.header)?.strip_prefix(&signature.prefix))
    }

    pub fn claim_of_a_service(self, secret: &str) -> Option<Claim> {
        self.slack(secret).or_else(|| self.stripe(secret)).or_else(|| self.standard(secret))
    }

    fn slack(self, secret: &str) -> Option<Claim> {
        let time = self.get("x-slack-request-timestamp")?;
        let claim = Claim::in_hexadecimal(secret, self.get(SLACK)?.strip_prefix("v0="))?;
        Some(Claim { preamble: format!("v0:{time}:"), time: Some(time.parse().ok()?), ..claim })
    }

    fn stripe(self, secret: &str) -> Option<Claim> {
        let members = self.get(STRIPE)?.split(',').map(str::trim);
        let time = members.clone().find_map(|member| member.strip_prefix("t="))?;
        let claim = Claim::in_hexadecimal(secret, members.filter_map(|member| member.strip_prefix("v1=")))?;
        Some(Claim { preamble: format!("{time}."), time: Some(time.parse().ok()?), ..claim })
    }

    /// Standard Webhooks.
    fn standard(self, secret: &str) -> Option<Claim> {
        let (id, time) = (self.get("webhook-id")?, self.get("webhook-timestamp")?);
        // Dots part what is signed, so such an id could make the end of a signed body pass for a whole one.
        if id.contains('.') {
            return None;
        }
        let encoded = self.get(STANDARD)?.split(' ').filter_map(|entry| entry.strip_prefix("v1,"));
        Some(Claim {
            key: BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok()?,
            preamble: format!("{id}.{time}."),
            digests: encoded.filter_map(|digest| BASE64_STANDARD.decode(digest).ok()).collect(),
            time: Some(time.parse().ok()?),
            id: format!("{id}."),
        })
        .filter(|claim| !claim.key.is_empty() && !claim.digests.is_empty())
    }
}

impl Claim {
    fn in_hexadecimal<'t>(secret: &str, encoded: impl IntoIterator<Item = &'t str>) -> Option<Self> {
        let digests: Vec<_> = encoded.into_iter().filter_map(|digest| hex::decode(digest).ok()).collect();
        let (preamble, time, id) = Default::default();
        (!digests.is_empty()).then(|| Self { key: secret.into(), preamble, digests, time, id })
    }

    pub fn holds_for(&self, body: &[u8]) -> bool {
        let Ok(mac) = Hmac::<Sha256>::new_from_slice(&self.key) else { return false };
        let expected = mac.chain_update(&self.preamble).chain_update(body).finalize().into_bytes();
        self.digests.iter().any(|digest| bool::from(expected[..].ct_eq(digest)))
    }

    pub fn is_fresh(&self, now_seconds: i64) -> bool {
        self.time.is_none_or(|time| time.abs_diff(now_seconds) <= SKEW_SECONDS)
    }

    /// The same for each delivery of one message, whenever it was signed.
    pub fn fingerprint(&self, body: &[u8]) -> String {
        hex::encode(Sha256::new_with_prefix(&self.id).chain_update(body).finalize())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "a made-up key of 24 bytes";
    const NOW: i64 = 1_800_000_000;
    const BODY: &str = r#"{"amount": 5}"#;

    type Sent = Vec<(&'static str, String)>;

    fn secret() -> String {
        format!("whsec_{}", BASE64_STANDARD.encode(KEY))
    }

    fn mac(key: &str, text: &str) -> Vec<u8> {
        Hmac::<Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(text).finalize().into_bytes().to_vec()
    }

    fn slack(body: &str, time: i64) -> Sent {
        let digest = hex::encode(mac(&secret(), &format!("v0:{time}:{body}")));
        vec![("X-Slack-Request-Timestamp", time.to_string()), ("X-Slack-Signature", format!("v0={digest}"))]
    }

    fn stripe(body: &str, time: i64) -> Sent {
        let [former, present] = ["former", &secret()].map(|key| hex::encode(mac(key, &format!("{time}.{body}"))));
        vec![("Stripe-Signature", format!("t={time},v1={former},v1={present}"))]
    }

    fn standard(body: &str, time: i64) -> Sent {
        let digest = BASE64_STANDARD.encode(mac(KEY, &format!("msg_1.{time}.{body}")));
        let signature = ("Webhook-Signature", format!("v1a,AAAA v1,{digest}"));
        vec![("Webhook-Id", "msg_1".into()), ("Webhook-Timestamp", time.to_string()), signature]
    }

    fn claim(sent: Sent) -> Option<Claim> {
        let headers: Vec<_> = sent.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Headers(&headers).claim_of_a_service(&secret())
    }

    #[test]
    fn a_services_signature_holds_for_its_body_within_five_minutes_and_names_one_message() {
        for sign in [slack, stripe, standard] {
            let first = claim(sign(BODY, NOW)).unwrap();
            assert!(first.holds_for(BODY.as_bytes()));
            assert!(!first.holds_for(BODY.replace('5', "500").as_bytes()));
            for (age, is_fresh) in [(-301, false), (-300, true), (0, true), (300, true), (301, false)] {
                assert_eq!(first.is_fresh(NOW + age), is_fresh, "{age} s after {:?}", sign(BODY, NOW));
            }

            let repeat = claim(sign(BODY, NOW + 60)).unwrap();
            assert!(repeat.holds_for(BODY.as_bytes()));
            assert_eq!(repeat.fingerprint(BODY.as_bytes()), first.fingerprint(BODY.as_bytes()));
        }
    }

    #[test]
    fn the_end_of_a_signed_body_does_not_pass_for_a_whole_one() {
        let mut sent = standard(&format!("start.{NOW}.end"), NOW);
        sent[0].1 = format!("msg_1.{NOW}.start");
        assert!(!claim(sent).is_some_and(|claim| claim.holds_for(b"end")));
    }

    #[test]
    fn what_a_service_signs_is_told_from_a_plain_body() {
        for (body, is_signed_with_a_time) in
            [(r#"1800000000.{"late": 1}"#, true), (r#"v0:1800000000:{"late": 2}"#, true), ("12.5 °C", false)]
        {
            assert_eq!(starts_with_a_signed_time(body.as_bytes()), is_signed_with_a_time, "{body}");
        }
    }
}
