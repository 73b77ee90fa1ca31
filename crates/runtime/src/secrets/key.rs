//! The key that encrypts secrets at rest, and the file that holds it.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::records::{digest, random_hex};
use crate::{Error, ErrorKind};

const KEY_BYTES: usize = 32;
const NONCE_BYTES: usize = 24;
const ID_DIGITS: usize = 16;

/// The key that encrypts secrets. It is parsed from 64 hex digits.
#[derive(Clone)]
pub struct SecretKey {
    /// A fingerprint that is safe to store.
    pub(super) id: String,
    cipher: XChaCha20Poly1305,
}

/// An encrypted value. It names its key, so that a wrong one is told from damage, and several can be in use at once.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sealed {
    pub(super) key: String,
    nonce: String,
    data: String,
}

impl FromStr for SecretKey {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Self, Error> {
        let mut bytes = Zeroizing::new([0; KEY_BYTES]);
        hex::decode_to_slice(digits.trim(), &mut *bytes)
            .map_err(|_| unusable("A secret key is 64 hex digits. `openssl rand -hex 32` makes one."))?;
        let id = digest(&format!("antiphon secret key {}", hex::encode(*bytes)))[..ID_DIGITS].to_owned();
        Ok(Self { id, cipher: XChaCha20Poly1305::new((&*bytes).into()) })
    }
}

impl SecretKey {
    /// The key in this file, if the file exists.
    pub(super) fn read(path: &Path) -> Result<Option<Self>, Error> {
        let fault = |cause: &dyn std::fmt::Display| unusable(format!("Cannot read {}: {cause}", path.display()));
        match std::fs::read_to_string(path).map(Zeroizing::new) {
            Ok(digits) => digits.parse().map(Some).map_err(|cause| fault(&cause)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(fault(&cause)),
        }
    }

    /// Makes a new key, which is on disk before anything is sealed with it.
    pub(super) fn create(path: &Path) -> Result<Self, Error> {
        let digits = Zeroizing::new(random_hex::<KEY_BYTES>());
        write_private(path, &digits).map_err(|cause| unusable(format!("Cannot write {}: {cause}", path.display())))?;
        digits.parse()
    }

    /// `context` is not stored, and the value opens only with the same one.
    pub(super) fn seal(&self, context: &str, value: &SecretString) -> Sealed {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).expect("the system has a source of randomness");
        let payload = Payload { msg: value.expose_secret().as_bytes(), aad: context.as_bytes() };
        let data = self.cipher.encrypt(&nonce.into(), payload).expect("a secret is far below the cipher's 256 GiB");
        Sealed { key: self.id.clone(), nonce: hex::encode(nonce), data: hex::encode(data) }
    }

    pub(super) fn open(&self, context: &str, sealed: &Sealed) -> Option<SecretString> {
        let mut nonce = [0; NONCE_BYTES];
        hex::decode_to_slice(&sealed.nonce, &mut nonce).ok()?;
        let payload = Payload { msg: &hex::decode(&sealed.data).ok()?, aad: context.as_bytes() };
        String::from_utf8(self.cipher.decrypt(&nonce.into(), payload).ok()?).ok().map(SecretString::from)
    }
}

pub(super) fn unusable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Internal, "secret_key", message)
}

/// Written beside its place and then renamed, so that a crash cannot leave half a key.
fn write_private(path: &Path, digits: &str) -> io::Result<()> {
    let unfinished = path.with_extension("new");
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(&unfinished)?;
    writeln!(file, "{digits}")?;
    file.sync_all()?;
    std::fs::rename(unfinished, path)?;
    if cfg!(unix) {
        File::open(std::path::absolute(path)?.with_file_name("."))?.sync_all()?;
    }
    Ok(())
}
