//! Time zones as people type them.

use std::sync::LazyLock;

use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::command::{legal_name, suggest};
use crate::widgets::{Field, FieldType};
use crate::{Problem, quote};

/// Browsers report old names such as `Asia/Calcutta`, which some systems leave out, and a container may have none.
static BUNDLED: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

/// Each IANA name, under the keys of its whole name and of its last part.
static NAMES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let mut names = Vec::new();
    // `Etc/GMT+1` is an hour behind UTC, which nobody who types `GMT+1` means.
    let is_offset = |name: &str| name.contains("GMT") && name.contains(['+', '-', '0']);
    for name in BUNDLED.available().map(|name| name.to_string()).filter(|name| !is_offset(name) && name != "Factory") {
        if let Some((_, place)) = name.rsplit_once('/')
            && !matches!(place, "North" | "South" | "East" | "West" | "General" | "Continental" | "Center")
        {
            names.push((key(place), name.clone()));
        }
        names.push((key(&name), name));
    }
    // Of two names for one place, the current one comes first.
    names.sort_by_cached_key(|(key, name)| (key.clone(), !BUNDLED.get(name).is_ok_and(|zone| zone.is_primary())));
    names
});

/// What people call zones that IANA names otherwise. Its own `EST` and `MST` never change for daylight saving.
const ALIASES: &[(&str, &[&str])] = &[
    ("America/New_York", &["et", "est", "edt", "eastern", "nyc", "newyorkcity", "boston", "washingtondc", "miami"]),
    ("America/Chicago", &["ct", "cdt", "central", "dallas", "houston", "austin"]),
    ("America/Denver", &["mt", "mdt", "mountain"]),
    ("America/Los_Angeles", &["pt", "pst", "pdt", "pacific", "la", "sf", "sanfrancisco", "seattle"]),
    ("Europe/London", &["uk", "unitedkingdom", "england", "bst"]),
    ("Europe/Berlin", &["germany", "munich", "cest"]),
    ("Europe/Paris", &["france"]),
    ("Asia/Kolkata", &["india", "delhi", "newdelhi", "mumbai", "bangalore", "bengaluru"]),
    ("Asia/Shanghai", &["china", "beijing"]),
    ("Asia/Tokyo", &["jst"]),
];

/// Abbreviations with several meanings.
const AMBIGUOUS: &[(&str, &str)] = &[
    ("ist", "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem"),
    ("cst", "America/Chicago or Asia/Shanghai"),
    ("mst", "America/Denver or America/Phoenix"),
];

/// Reads `Europe/Lisbon`, `new york`, `São Paulo`, `UTC` or `UTC+2`, in any case. The zone has an IANA name.
pub fn zone(name: &str) -> Result<TimeZone, Problem> {
    let name = name.trim();
    let refuse = |why: String| Problem::new("", format!("{} {why}", quote(name)));
    if let Some(zone) = get(name).filter(|_| name.contains('/') || name.eq_ignore_ascii_case("UTC")) {
        return Ok(zone);
    }
    if let Some(offset) = offset_part(name) {
        return whole_hours(&offset)
            .ok_or_else(|| refuse("is not a zone of whole hours from UTC-12 to UTC+14. Name a city instead.".into()));
    }

    let wanted = key(name);
    let wanted =
        ["standardtime", "daylighttime", "time"].iter().find_map(|end| wanted.strip_suffix(end)).unwrap_or(&wanted);
    if let Some((_, meanings)) = AMBIGUOUS.iter().find(|(short, _)| *short == wanted) {
        return Err(refuse(format!("could be {meanings}. Name one of them.")));
    }
    let alias = ALIASES.iter().find(|(_, keys)| keys.contains(&wanted)).map(|(name, _)| *name);
    if let Some(zone) = alias.or_else(|| named(wanted)).and_then(get) {
        return Ok(zone);
    }
    let mut near: Vec<&str> =
        suggest(wanted, NAMES.iter().map(|(key, _)| key.as_str())).into_iter().filter_map(named).collect();
    near.dedup();
    Err(refuse(match near.as_slice() {
        [] => "is not a time zone. Name a large city near you, such as Lisbon or New York.".into(),
        near => format!("is not a time zone. Did you mean {}?", near.join(" or ")),
    }))
}

/// The system's rules are the fresher ones, where it has them.
fn get(name: &str) -> Option<TimeZone> {
    let bundled = BUNDLED.get(name).ok().filter(|zone| zone.iana_name().is_some())?;
    Some(TimeZone::get(name).unwrap_or(bundled))
}

fn named(wanted: &str) -> Option<&'static str> {
    NAMES.iter().find(|(key, _)| key == wanted).map(|(_, name)| name.as_str())
}

fn key(name: &str) -> String {
    legal_name(name).unwrap_or_default().replace('-', "")
}

/// The `+2` of `UTC+2`, `gmt +2` or `+2`.
fn offset_part(name: &str) -> Option<String> {
    let compact = name.to_ascii_lowercase().replace(' ', "").replace('−', "-");
    let offset = compact.strip_prefix("utc").or_else(|| compact.strip_prefix("gmt")).unwrap_or(&compact);
    offset.starts_with(['+', '-']).then(|| offset.to_owned())
}

fn whole_hours(offset: &str) -> Option<TimeZone> {
    let hours = offset.strip_suffix(":00").or_else(|| offset.strip_suffix("00").filter(|hours| hours.len() == 3));
    match hours.unwrap_or(offset).parse::<i8>().ok()? {
        0 => get("UTC"),
        hours => get(&format!("Etc/GMT{:+}", -i16::from(hours))),
    }
}

/// The zone as people know it. IANA's `Etc/GMT-2` is two hours ahead, so it reads `UTC+2`.
pub fn zone_name(moment: &jiff::ZonedDateTime) -> String {
    let place = moment.time_zone().iana_name().filter(|name| !name.starts_with("Etc/"));
    match (place, moment.offset().seconds() / 3600) {
        (Some(place), _) => place.to_owned(),
        (None, 0) => "UTC".to_owned(),
        (None, hours) => format!("UTC{hours:+}"),
    }
}

/// The field in which a person types their zone.
pub fn zone_field() -> Field {
    Field::new("zone", FieldType::Text).label("Time zone").placeholder("Lisbon, or America/New_York").required()
}
