//! Uploaded files.
//!
//! An upload is its uploader's alone and expires, until a message or an answer names it. That commit ties it to the
//! entity: from then on whoever can read the entity can fetch it, and it is erased with the entity.

use std::collections::HashMap;

use antiphon_protocol::answer::FileRef;
use antiphon_protocol::people::Principal;
use antiphon_protocol::{Millis, Problem, composer};
use antiphon_store::{Check, Commit, Entity, EntityId, PutRecord, Write};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::retry_races;
use crate::records::{Space, Stored, random_hex};
use crate::{Address, Ctx, Error, ErrorKind, Outcome, Runtime};

const UPLOADS: Space<Upload> = Space::new("uploads");
/// Each upload's bytes, under the same key. They are kept apart so that checking an upload does not read them.
const CONTENTS: &str = "upload_contents";

/// By person. It is rewritten with each file that they gain, so that two cannot take the same room in their quota.
const TURNS: Space<()> = Space::new("upload_turns");

/// What the smallest file takes of a quota. This bounds how many files there are to add up.
const LEAST_CHARGE: u64 = 64 * 1024;
const UNATTACHED_LIFE: Millis = 24 * 60 * 60 * 1000;
const MAX_NAME_CHARS: usize = 255;
const SNIFFED_TEXT_BYTES: usize = 8192;
const UNKNOWN_TYPE: &str = "application/octet-stream";

/// An uploaded file with its content.
#[derive(Clone, Debug)]
pub struct File {
    /// What it is.
    pub info: FileRef,
    /// Its content.
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Upload {
    file: FileRef,
    uploader: String,
    place: Place,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    Unattached { until: Millis },
    Attached { entity: EntityId },
}

/// What ties uploads to an entity, to be committed with the row that names them.
#[derive(Default)]
pub(crate) struct Attaching {
    /// By the id that was given. Ids that the person may not use are left out.
    pub(crate) files: HashMap<String, FileRef>,
    checks: Vec<Check>,
    writes: Vec<Write>,
}

impl Attaching {
    pub(crate) fn joined_to(self, mut commit: Commit) -> Commit {
        commit.checks.extend(self.checks);
        commit.writes.extend(self.writes);
        commit
    }
}

impl Runtime {
    /// Stores a file. `claimed_type` counts only where neither the content nor the name tells.
    pub async fn upload(
        &self,
        who: &Principal,
        name: &str,
        claimed_type: Option<&str>,
        bytes: Vec<u8>,
    ) -> Result<FileRef, Error> {
        let limit = self.limits().upload_bytes;
        if bytes.len() > limit {
            let message = format!("The file is over the limit of {limit} bytes (limits.upload_bytes).");
            return Err(Error::new(ErrorKind::TooLarge, "body_too_large", message));
        }
        let name = file_name(name);
        let mime_type = media_type(&bytes, &name, claimed_type);
        let file = FileRef { id: random_hex::<16>(), name, mime_type, size: bytes.len() as u64 };
        let until = self.millis() + UNATTACHED_LIFE;
        let upload = Upload { file, uploader: who.id.clone(), place: Place::Unattached { until } };
        let expiring =
            |record| Write::PutRecord(PutRecord { expires: Some(until), tag: Some(who.id.clone()), ..record });
        retry_races!({
            let (check, turn) = self.plan_charge(&who.id, upload.file.size.max(LEAST_CHARGE)).await?;
            let records = [UPLOADS.put(&upload.file.id, &upload)?, contents_put(&upload.file.id, bytes.clone())];
            self.commit_records(vec![check], records.map(expiring).into_iter().chain([turn]).collect()).await
        })?;
        Ok(upload.file)
    }

    /// What to commit with files that take this much more of a person's quota, if there is room.
    async fn plan_charge(&self, person: &str, more: u64) -> Result<(Check, Write), Error> {
        let turn = TURNS.get(self.store(), person).await?.map(|stored| stored.version);
        let theirs = UPLOADS.tagged(self.store(), person).await?.into_iter().map(|stored| stored.value);
        let kept = theirs.filter(|it| !matches!(it.place, Place::Unattached { until } if until <= self.millis()));
        let quota = self.limits().upload_quota_bytes;
        if kept.map(|it| it.file.size.max(LEAST_CHARGE)).sum::<u64>() + more > quota {
            let message = format!(
                "One person's files may take up {quota} bytes (limits.upload_quota_bytes). \
                 Delete a conversation with files to make room."
            );
            return Err(Error::new(ErrorKind::TooLarge, "upload_quota", message));
        }
        Ok((TURNS.check(person, turn), Write::PutRecord(TURNS.put(person, &())?)))
    }

    /// Erases every file that this person uploaded, wherever it is attached.
    pub(crate) async fn erase_uploads_of(&self, person: &str) -> Result<(), Error> {
        let theirs = UPLOADS.tagged(self.store(), person).await?.into_iter();
        let writes = theirs.flat_map(|it| [Write::DeleteRecord(CONTENTS, it.key.clone()), UPLOADS.delete(it.key)]);
        self.commit_records(Vec::new(), writes.chain([TURNS.delete(person)]).collect()).await
    }

    /// A file that the caller uploaded, or that is attached to an entity which they can read, or to a question for them.
    pub async fn file(&self, who: &Principal, id: &str) -> Result<File, Error> {
        self.read_file(who, id, None).await
    }

    async fn read_file(&self, who: &Principal, id: &str, within: Option<EntityId>) -> Result<File, Error> {
        let missing = || Error::not_found("such file");
        let info = self.visible_upload(who, id, within).await?.ok_or_else(missing)?.value.file;
        self.with_content(info).await?.ok_or_else(missing)
    }

    /// The file, whoever asks, unless it has been erased.
    pub(crate) async fn with_content(&self, info: FileRef) -> Result<Option<File>, Error> {
        Ok(self.store().record(CONTENTS, &info.id).await?.map(|record| File { info, bytes: record.body }))
    }

    /// `within` is an entity whose files are visible whoever asks, because its own handler does.
    async fn visible_upload(
        &self,
        who: &Principal,
        id: &str,
        within: Option<EntityId>,
    ) -> Result<Option<Stored<Upload>>, Error> {
        let Some(stored) = UPLOADS.get(self.store(), id).await? else { return Ok(None) };
        let own = stored.value.uploader == who.id;
        let visible = match &stored.value.place {
            Place::Unattached { until } => own && self.millis() < *until,
            Place::Attached { entity } if own || within == Some(*entity) => true,
            Place::Attached { entity } => {
                let home = Address::of(&self.store().read(*entity, Vec::new()).await?.entity);
                self.reach(who, &home).await.is_ok()
                    || self
                        .questions(who, Some(crate::views::MAX_PAGE))
                        .await?
                        .questions
                        .iter()
                        .any(|it| it.value.files.iter().any(|it| it.id == id))
            }
        };
        Ok(visible.then_some(stored))
    }

    /// What these uploads are. Each must belong to the entity.
    pub(crate) async fn files_of(&self, entity: EntityId, ids: &[String]) -> Result<Vec<FileRef>, Error> {
        let limit = self.limits().attachments;
        if ids.len() > limit {
            return Err(Error::invalid_at("", format!("A question has at most {limit} files (limits.attachments).")));
        }
        let mut files = Vec::new();
        for id in ids {
            let upload = UPLOADS.get(self.store(), id).await?.map(|stored| stored.value);
            let upload = upload.filter(|it| matches!(it.place, Place::Attached { entity: home } if home == entity));
            files.push(
                upload.ok_or_else(|| Error::not_found(format_args!("file {id:.40?} in this conversation")))?.file,
            );
        }
        Ok(files)
    }

    /// Plans to tie these uploads to the entity. One that belongs to another entity is copied, since either may be erased.
    pub(crate) async fn plan_attaching(
        &self,
        who: &Principal,
        entity: EntityId,
        ids: &[String],
    ) -> Result<Attaching, Error> {
        let (mut plan, mut copied) = (Attaching::default(), HashMap::<String, u64>::new());
        for id in ids {
            let Some(Stored { version, value: mut upload, .. }) = self.visible_upload(who, id, None).await? else {
                continue;
            };
            let uploader = upload.uploader.clone();
            let tied = |record: PutRecord| {
                Write::PutRecord(PutRecord { entity: Some(entity), tag: Some(uploader.clone()), ..record })
            };
            match std::mem::replace(&mut upload.place, Place::Attached { entity }) {
                Place::Attached { entity: home } if home == entity => {}
                Place::Attached { .. } => {
                    let Some(contents) = self.store().record(CONTENTS, id).await? else { continue };
                    *copied.entry(uploader.clone()).or_default() += upload.file.size.max(LEAST_CHARGE);
                    upload.file.id = random_hex::<16>();
                    let copy = [UPLOADS.put(&upload.file.id, &upload)?, contents_put(&upload.file.id, contents.body)];
                    plan.writes.extend(copy.map(tied));
                }
                Place::Unattached { .. } => {
                    plan.checks.push(UPLOADS.check(id, Some(version)));
                    plan.writes.extend([tied(UPLOADS.put(id, &upload)?), Write::AdoptRecord(CONTENTS, id.clone())]);
                }
            }
            plan.files.insert(id.clone(), upload.file);
        }
        for (uploader, bytes) in copied {
            let (check, turn) = self.plan_charge(&uploader, bytes).await?;
            plan.checks.push(check);
            plan.writes.push(turn);
        }
        Ok(plan)
    }

    /// Replaces the upload ids under a composer payload's `attachments` with what they stand for.
    pub(crate) async fn plan_attachments(
        &self,
        who: &Principal,
        entity: &Entity,
        kind: &str,
        payload: &mut Value,
    ) -> Result<Attaching, Error> {
        let given = payload.get_mut(composer::ATTACHMENTS).filter(|_| kind == composer::MESSAGE_TYPE);
        let Some(given) = given.filter(|given| !given.is_null()) else { return Ok(Attaching::default()) };
        let refuse = |path: String, message: &str| {
            Error::invalid("invalid_payload", vec![Problem::new(format!("/attachments{path}"), message)])
        };
        let items = given.as_array().ok_or_else(|| refuse(String::new(), "This must be a list of upload ids."))?;
        let limit = self.limits().attachments;
        if items.len() > limit {
            return Err(refuse(String::new(), &format!("A message has at most {limit} files (limits.attachments).")));
        }
        let given_ids: Vec<&str> =
            items.iter().map(|item| item.get("id").unwrap_or(item).as_str().unwrap_or_default()).collect();
        let mut ids: Vec<String> = Vec::new();
        for id in &given_ids {
            ids.extend((!ids.iter().any(|seen| seen == id)).then(|| (*id).to_owned()));
        }
        let plan = self.plan_attaching(who, entity.id, &ids).await?;
        if let Some(index) = given_ids.iter().position(|id| !plan.files.contains_key(*id)) {
            return Err(refuse(format!("/{index}"), "That upload was not found. Add the file again."));
        }
        *given = serde_json::to_value(ids.iter().map(|id| &plan.files[id]).collect::<Vec<_>>())?;
        Ok(plan)
    }
}

impl Ctx {
    /// A file from one of this entity's messages or answers, or any other that the principal can fetch.
    pub async fn file(&self, id: &str) -> Outcome<File> {
        let here = self.runtime().locate(&self.address()).await?.map(|known| known.entity.id);
        Ok(self.runtime().read_file(self.principal(), id, here).await?)
    }
}

fn contents_put(id: &str, body: Vec<u8>) -> PutRecord {
    PutRecord { space: CONTENTS, key: id.to_owned(), body, ..PutRecord::default() }
}

/// The last part of a path, without the characters that could hide its ending.
fn file_name(given: &str) -> String {
    let hidden = |c: &char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let last: String = given.rsplit(['/', '\\']).next().unwrap_or_default().chars().filter(|c| !hidden(c)).collect();
    // The ending says most about a file, so a long name loses its start.
    let kept: String = last.chars().skip(last.chars().count().saturating_sub(MAX_NAME_CHARS)).collect();
    match kept.trim() {
        "" | "." | ".." => "file".to_owned(),
        name => name.to_owned(),
    }
}

/// The content decides. The name, or else the claim, only chooses among the types that such content could be.
fn media_type(bytes: &[u8], name: &str, claimed: Option<&str>) -> String {
    let claimed = claimed.and_then(|claimed| claimed.parse::<mime_guess::Mime>().ok());
    let hint = mime_guess::from_path(name).first().or(claimed);
    let hint = hint.as_ref().map_or(UNKNOWN_TYPE, |hint| hint.essence_str());
    let sniffed = infer::get(bytes);
    let start = &bytes[..bytes.len().min(SNIFFED_TEXT_BYTES)];
    // Some signatures are two letters long, so a table that starts with "BMI" would pass for a bitmap.
    let is_text = start.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace() || *byte == 0x1b);
    let names_text =
        hint.starts_with("text/") || ["/json", "+json", "/xml", "/rfc822"].iter().any(|it| hint.ends_with(it));
    let ends_as = |extension: &str| name.rsplit_once('.').is_some_and(|(_, it)| it.eq_ignore_ascii_case(extension));
    match sniffed {
        Some(found) if ends_as(found.extension()) && !is_text && hint != UNKNOWN_TYPE => hint,
        Some(found) if matches!(found.extension(), "pdf" | "rtf" | "ps") => found.mime_type(),
        _ if is_text && hint == "image/svg+xml" && start.windows(4).any(|tag| tag == b"<svg") => hint,
        _ if is_text && names_text => hint,
        _ if is_text => "text/plain",
        // Office documents and their like are zip archives.
        Some(found) if found.extension() == "zip" && hint.starts_with("application/vnd.") => hint,
        Some(found) => found.mime_type(),
        None if hint.starts_with("image/") || infer::is_mime_supported(hint) => UNKNOWN_TYPE,
        None => hint,
    }
    .to_owned()
}
