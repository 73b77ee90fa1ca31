//! The symmetric signatures of Standard Webhooks 1.0.0 (<https://www.standardwebhooks.com>).

use std::ops::RangeInclusive;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Problem;

const PREFIX: &str = "whsec_";
const KEY_BYTES: RangeInclusive<usize> = 24..=64;

/// The key that a `whsec_` secret holds.
pub struct SigningKey(Vec<u8>);

impl SigningKey {
    /// The secret that holds these random bytes.
    pub fn secret_from(random: [u8; 32]) -> String {
        format!("{PREFIX}{}", BASE64_STANDARD.encode(random))
    }

    /// The `webhook-signature` of a request with this `webhook-id` and `webhook-timestamp`.
    pub fn sign(&self, id: &str, timestamp: i64, body: &[u8]) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        let signature = mac.chain_update(format!("{id}.{timestamp}.")).chain_update(body).finalize();
        format!("v1,{}", BASE64_STANDARD.encode(signature.into_bytes()))
    }
}

impl FromStr for SigningKey {
    type Err = Problem;

    fn from_str(secret: &str) -> Result<Self, Problem> {
        let key = secret.trim().strip_prefix(PREFIX).and_then(|key| BASE64_STANDARD.decode(key).ok());
        key.filter(|key| KEY_BYTES.contains(&key.len())).map(Self).ok_or_else(|| {
            let rule = "A signing secret is whsec_ and then 24 to 64 bytes in base64, \
                        as `echo whsec_$(openssl rand -base64 32)` prints.";
            Problem::new("/secret", rule)
        })
    }
}
