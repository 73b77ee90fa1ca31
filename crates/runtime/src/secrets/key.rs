//! The keys that encrypt secrets at rest, and the file that holds them.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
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

/// The key that encrypts secrets, parsed from 64 hex digits. During a rotation it is the old key and the new one, with a
/// comma or white space between.
#[derive(Clone)]
pub struct SecretKey(Vec<Key>);

#[derive(Clone)]
pub(super) struct Key {
    /// A fingerprint that is safe to store.
    pub(super) id: String,
    digits: SecretString,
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

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text.trim_start_matches('\u{feff}').split(|c: char| c == ',' || c.is_whitespace());
        let keys: Option<Vec<Key>> = parts.filter(|part| !part.is_empty()).map(Key::parse).collect();
        let malformed = || unusable("A secret key is 64 hex digits. `openssl rand -hex 32` makes one.");
        keys.filter(|keys| !keys.is_empty()).map(Self).ok_or_else(malformed)
    }
}

impl Key {
    fn parse(digits: &str) -> Option<Self> {
        let mut bytes = Zeroizing::new([0; KEY_BYTES]);
        hex::decode_to_slice(digits, &mut *bytes).ok()?;
        let id = digest(&format!("antiphon secret key {}", hex::encode(*bytes)))[..ID_DIGITS].to_owned();
        Some(Self { id, digits: digits.into(), cipher: XChaCha20Poly1305::new((&*bytes).into()) })
    }

    pub(super) fn random() -> Self {
        Self::parse(&Zeroizing::new(random_hex::<KEY_BYTES>())).expect("these are 64 hex digits")
    }

    pub(super) fn seal(&self, context: &str, value: &SecretString) -> Sealed {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).expect("the system has a source of randomness");
        let payload = Payload { msg: value.expose_secret().as_bytes(), aad: context.as_bytes() };
        let data = self.cipher.encrypt(&nonce.into(), payload).expect("a secret is far below the cipher's 256 GiB");
        Sealed { key: self.id.clone(), nonce: hex::encode(nonce), data: hex::encode(data) }
    }
}

impl SecretKey {
    /// The keys in this file, if the file exists.
    pub(super) fn read(path: &Path) -> Result<Option<Self>, Error> {
        let fault = |cause: &dyn std::fmt::Display| unusable(format!("Cannot read {}: {cause}", path.display()));
        match std::fs::read_to_string(path).map(Zeroizing::new) {
            Ok(digits) => digits.parse().map(Some).map_err(|cause| fault(&cause)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(fault(&cause)),
        }
    }

    /// Puts a new key in this file, unless another process makes the file first.
    pub(super) fn create(path: &Path) -> Result<(), Error> {
        match write_private(path, &[Key::random()], false) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(unwritable(path, &cause)),
            _ => Ok(()),
        }
    }

    /// Replaces what the file holds. A link to it stays a link.
    pub(super) fn save(path: &Path, keys: Vec<Key>) -> Result<Self, Error> {
        let written = path.canonicalize().and_then(|path| write_private(&path, &keys, true));
        written.map(|()| Self(keys)).map_err(|cause| unwritable(path, &cause))
    }

    /// There is at least one.
    pub(super) fn keys(&self) -> &[Key] {
        &self.0
    }

    pub(super) fn find(&self, id: &str) -> Option<&Key> {
        self.0.iter().find(|key| key.id == id)
    }

    /// `context` is not stored, and the value opens only with the same one. The commit that stores the value moves it
    /// to the key that is current then.
    pub(super) fn seal(&self, context: &str, value: &SecretString) -> Sealed {
        self.0[0].seal(context, value)
    }

    pub(super) fn open(&self, context: &str, sealed: &Sealed) -> Option<SecretString> {
        let mut nonce = [0; NONCE_BYTES];
        hex::decode_to_slice(&sealed.nonce, &mut nonce).ok()?;
        let payload = Payload { msg: &hex::decode(&sealed.data).ok()?, aad: context.as_bytes() };
        let plain = self.find(&sealed.key)?.cipher.decrypt(&nonce.into(), payload).ok()?;
        String::from_utf8(plain).ok().map(SecretString::from)
    }

    /// Moves values, each with its context, under `key`, and says whether any moved. A damaged one stays as it is.
    pub(super) fn reseal(&self, values: Vec<(String, &mut Sealed)>, key: &Key) -> bool {
        let mut moved = false;
        for (context, sealed) in values.into_iter().filter(|(_, sealed)| sealed.key != key.id) {
            if let Some(value) = self.open(&context, sealed) {
                (*sealed, moved) = (key.seal(&context, &value), true);
            }
        }
        moved
    }
}

pub(super) fn unusable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Internal, "secret_key", message)
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    unusable(format!("Cannot write {}: {cause}", path.display()))
}

/// Written beside its place, with mode 0600, and then renamed, so that a crash cannot leave half a key.
fn write_private(path: &Path, keys: &[Key], replace: bool) -> io::Result<()> {
    let folder: PathBuf = std::path::absolute(path)?.with_file_name(".");
    std::fs::create_dir_all(folder.components().as_path())?;
    let mut file = tempfile::Builder::new().prefix(".secret-key-").tempfile_in(&folder)?;
    keys.iter().try_for_each(|key| writeln!(file, "{}", key.digits.expose_secret()))?;
    // A rotation that root runs must leave the file readable by the service's own user.
    #[cfg(unix)]
    if replace {
        use std::os::unix::fs::MetadataExt;
        std::os::unix::fs::fchown(file.as_file(), Some(path.metadata()?.uid()), None)?;
    }
    file.as_file().sync_all()?;
    if replace { file.persist(path) } else { file.persist_noclobber(path) }?;
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
