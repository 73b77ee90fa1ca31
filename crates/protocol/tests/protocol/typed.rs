use antiphon_protocol::{time, typed};
use jiff::ToSpan;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::input::{from_json, now, seeded};

fn read(kind: &str, text: &str) -> Result<Value, String> {
    typed::read(&from_json(json!({"name": "x", "type": kind})), text, &now())
}

/// Each row is what is meant, then the ways of typing it, separated by `|`.
fn assert_reads(kind: &str, rows: &[(&str, &str)]) {
    for (expected, texts) in rows {
        for text in texts.split('|') {
            let shown = read(kind, text).map(|value| value.to_string().replace('"', ""));
            assert_eq!(shown.as_deref(), Ok(*expected), "{text}");
        }
    }
}

fn assert_refuses(kind: &str, rows: &[(&str, &str)]) {
    for (why, texts) in rows {
        for text in texts.split('|') {
            let result = read(kind, text);
            assert!(result.as_ref().is_err_and(|message| message.contains(why)), "{text}: {result:?}");
        }
    }
}

#[test]
fn moments() {
    assert_reads(
        "datetime",
        &[
            (
                "2027-01-06T09:00:00+00:00",
                "tomorrow 9am|9 AM|9\u{202f}a.m.|9am tomorrow|Tomorrow|tmrw morning|9:00|wed|9am UTC",
            ),
            ("2027-03-05T17:30:00+00:00", "5 March 1730|5 March 2027 1730"),
            ("1945-03-05T17:30:00+00:00", "5 March 1945 17:30"),
            ("2027-01-05T17:30:00+00:00", "17.30|17h30|5:30 PM|at 1730|half past 5pm|tuesday 5.30pm|today @17:30"),
            ("2027-01-05T20:00:00+00:00", "tonight|tonight at 8|8 tonight|8 o’clock in the evening"),
            ("2027-01-05T10:20:00+00:00", "10:20"),
            ("2027-01-06T00:00:00+00:00", "midnight|12am|tonight at 12|24:00"),
            (
                "2027-01-05T11:50:30+00:00",
                "in 90 mins|in 1.5 hours|in 1h30|1h 30m|in an hour and a half|90 minutes from now",
            ),
            ("2027-01-08T09:00:00+00:00", "friday|on Fri.|next friday|in 3 days at 9am|the 8th"),
            ("2027-01-12T09:00:00+00:00", "tuesday|tues 9am"),
            ("2027-01-15T09:00:00+00:00", "friday next week|next week on friday"),
            (
                "2027-03-05T09:00:00+00:00",
                "5 March|March 5th, 2027 at 9am|the 5th of March|2027-03-05 09:00|2027-03-05T10:00+01:00",
            ),
            ("2027-04-13T09:00:00+01:00", "13/04|4/13/27 9am|13.4.2027 8am utc"),
            ("2027-07-05T10:20:30+01:00", "in 6 months"),
            ("2028-01-05T09:00:00+00:00", "5 jan 9am"),
            ("2028-02-29T09:00:00+00:00", "29 feb"),
        ],
    );
    assert_refuses(
        "datetime",
        &[
            ("could be 3 April or 4 March", "03/04|3.4.2027 9am"),
            ("could be 05:30 or 17:30", "5:30|half past five"),
            ("could be 02:00 or 14:00", "2|tomorrow at 2"),
            ("could be “at 17:00” or “in 17 hours”", "17h"),
            ("is not a date", "a|z|9am z|2027|March|in 5|soon|please"),
            ("not a day on the calendar", "31 feb|29 feb 2027|2027-13-01"),
            ("not a time on the clock", "25:00|9:75|13am"),
            ("5 March 2027 is a Friday", "mon 5 march"),
            ("the clocks go forward", "28 March 01:30"),
            ("needs a time", "today"),
            ("gives two", "in 2 hours 9am|tomorrow in 2 days"),
            ("too far away", "in 9000 years"),
        ],
    );
}

#[test]
fn dates_and_times() {
    assert_reads(
        "date",
        &[
            ("2027-01-05", "today|5 jan"),
            ("2028-01-04", "4 jan"),
            ("2027-01-19", "in 2 weeks|in a fortnight"),
            ("2027-03-17", "17.03|17/3|3/17|2027/3/17|17-mar-2027"),
            ("1985-09-03", "Sept 3, 1985"),
        ],
    );
    assert_refuses("date", &[("is not a date", "5|9am|in 2 hours")]);
    assert_reads(
        "time",
        &[("17:30", "17.30|5.30pm|1730|17:30:00"), ("12:00", "noon|12pm|12"), ("12:20", "in 2 hours")],
    );
    assert_refuses("time", &[("is not a time", "tomorrow|in 2 days"), ("could be 09:00 or 21:00", "9")]);
}

#[test]
fn numbers() {
    assert_reads(
        "number",
        &[
            ("1.5", "1,5|1.5| +1.50 "),
            ("1234.5", "1,234.5|1.234,5|1 234,5|1’234.5"),
            ("1234567", "1,234,567|1.234.567|12,34,567"),
            ("12", "twelve|012|12.|12.0|1.2e1"),
            ("-0.125", "−0,125|-.125"),
            ("3.142", "3.142"),
        ],
    );
    assert_refuses(
        "number",
        &[("could be 1500 or 1.5", "1,500|1.500"), ("not a number", "1,2,3|-|.|1 5|NaN|inf|5kg|1e999")],
    );
}

#[test]
fn yes_and_no() {
    assert_reads("checkbox", &[("true", "Yes|y|OK!|on|👍"), ("false", "No.|nope|FALSE|0")]);
    assert_refuses("checkbox", &[("Answer yes or no", "maybe")]);
}

fn pick(kind: &str, labels: &[&str], text: &str) -> Result<Value, String> {
    let options: Vec<Value> =
        labels.iter().zip('a'..).map(|(label, id)| json!({"value": format!("v{id}"), "label": label})).collect();
    typed::read(&from_json(json!({"name": "x", "type": kind, "options": options})), text, &now())
}

#[test]
fn options_by_label_value_or_number() {
    let labels = ["☕ Café au lait", "C", "C++", "Salt, pepper and oil"];
    for (text, value) in [("cafe au lait", "va"), ("VB", "vb"), ("c++", "vc"), ("4", "vd"), ("2.", "vb")] {
        assert_eq!(pick("select", &labels, text), Ok(json!(value)), "{text}");
    }
    assert_eq!(pick("select", &["Tea", "Milk"], "3").unwrap_err(), "“3” is not an option. Pick from “Tea” or “Milk”.");
    assert_eq!(pick("select", &["US", "us"], "Us").unwrap_err(), "“Us” could be “US” or “us”.");
    assert_eq!(pick("select", &["2", "1"], "1"), Ok(json!("vb")));
    assert!(pick("select", &["10", "20"], "2").is_err());

    for text in ["c, cafe au lait, and c++", "1 2 3", "1,2,3,3", "C\nC++ and va"] {
        assert_eq!(pick("multiselect", &labels, text), Ok(json!(["va", "vb", "vc"])), "{text}");
    }
    assert_eq!(pick("multiselect", &labels, "salt, pepper and oil; c"), Ok(json!(["vb", "vd"])));
    assert!(pick("multiselect", &labels, "c, rust").unwrap_err().starts_with("“rust” is not an option"));
    assert!(pick("multiselect", &labels, "and ,,").unwrap_err().contains("is not an option"));
}

#[test]
fn a_number_that_is_another_options_value_is_asked_about() {
    let options: Vec<_> = from_json(json!([{"value": "0", "label": "Low"}, {"value": "1", "label": "High"}]));
    let read = |text| typed::read_option(&options, text).map(|pick| pick.label.as_str());
    assert_eq!(read("1"), Err("“1” could be “Low” or “High”.".into()));
    assert_eq!([read("0"), read("2"), read("low")], [Ok("Low"), Ok("High"), Ok("Low")]);
}

#[test]
fn secrets_and_uploads_cannot_be_typed() {
    for kind in ["secret", "file", "image"] {
        assert!(!read(kind, "hunter2").unwrap_err().contains("hunter2"));
    }
}

#[test]
fn zones() {
    for (name, texts) in [
        ("America/New_York", "new york|America/New York|america/new_york|Eastern Standard Time|EST"),
        ("Europe/Lisbon", " LISBON |lisbon time"),
        ("America/Sao_Paulo", "São Paulo"),
        ("America/Argentina/Buenos_Aires", "buenos aires"),
        ("Asia/Calcutta", "Asia/Calcutta"),
        ("UTC", "utc|UTC+0"),
        ("Etc/GMT-2", "UTC+2|gmt +02:00|+0200"),
    ] {
        for text in texts.split('|') {
            assert_eq!(time::zone(text).unwrap().iana_name(), Some(name), "{text}");
        }
    }
    for (text, why) in [
        ("Lisbn", "Did you mean Europe/Lisbon?"),
        ("Europe/Lisboa", "Did you mean Europe/Lisbon?"),
        ("IST", "could be Asia/Kolkata"),
        ("UTC+5:30", "Name a city"),
        ("Factory", "not a time zone"),
        ("Etc/Unknown", "not a time zone"),
        ("", "not a time zone"),
    ] {
        assert!(time::zone(text).unwrap_err().message.contains(why), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_moment_reads_back_as_it_is_spelled(minutes in 0..2_000_000i64) {
        let moment = now().checked_add(minutes.minutes()).unwrap();
        let read: time::DateTime = from_json(read("datetime", &time::spell(&moment)).unwrap());
        prop_assert_eq!(time::spell(&read.zoned()), time::spell(&moment));
    }
}

#[test]
fn case_does_not_matter_before_a_full_date_and_time() {
    assert_reads("datetime", &[("2027-03-05T09:00:00+00:00", "at 2027-03-05T10:00+01:00|At 2027-03-05T10:00+01:00")]);
}

#[test]
fn every_kind_of_line_ending_becomes_a_line_feed() {
    assert_eq!(read("textarea", "a\r\nb\rc\r\r\nd"), Ok(json!("a\nb\nc\n\nd")));
}
