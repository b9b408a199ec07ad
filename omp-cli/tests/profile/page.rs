//! The web page, in a browser.

use std::fs;

use omp_testkit::{Compiler, Trial, is_on_path, trial};
use serde_json::{Value, json};

use crate::known::{Known, line};
use crate::report::{self, Report};
use crate::sandbox::Sandbox;

const FILE: &str = "<img src=x onerror=alert(1)>\x1b[2J&amp;\"`.c:8";
const ARGUMENT: &str = "</script><script>document.write('run')</script><!--";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("names_stay_text_in_the_terminal_and_the_trace", true, in_text),
        trial("the_page_draws_zooms_sorts_and_keeps_names_as_text", is_on_path("chromium"), in_browser),
        trial("the_page_shows_a_crash_many_threads_gaps_and_a_lack_of_data", is_on_path("chromium"), unusual_runs),
    ]
}

fn in_text() {
    let report = Known::build(Compiler::Gcc).profile(&["odd_name", ARGUMENT]);
    report.row("parallel", FILE);
    report.assert_says(&[&FILE.replace('\x1b', "\\u{1b}")]);
    assert!(!report.text.contains('\x1b'));
}

/// What `reader.js` sees of the page `out.html`.
pub fn read(sandbox: &Sandbox) -> Value {
    let page = fs::read_to_string(sandbox.path("out.html")).unwrap();
    fs::write(sandbox.path("driven.html"), format!("{page}<script>{}</script>", include_str!("reader.js"))).unwrap();

    let mut browser = sandbox.command("timeout");
    browser.args(["120", "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]);
    let done = browser.args(["--window-size=1200,1200", "--dump-dom", "driven.html"]).output().unwrap();
    let document = String::from_utf8_lossy(&done.stdout);
    let seen = document.split(r#"data-seen=""#).nth(1).and_then(|rest| rest.split('"').next());
    let seen: Vec<u8> = serde_json::from_str(seen.unwrap_or_else(|| panic!("{done:?}"))).unwrap();
    serde_json::from_slice(&seen).unwrap()
}

#[track_caller]
fn assert_seen(seen: &Value, equal: &Value, containing: &[(&str, &str)]) {
    for (key, value) in equal.as_object().unwrap() {
        assert_eq!(&seen[key], value, "{key} in {seen}");
    }
    for (key, part) in containing {
        assert!(seen[key].as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {key} of {seen}");
    }
}

fn in_browser() {
    let Known { sandbox, .. } = &Known::build(Compiler::Gcc);
    Report::of(sandbox, &["sh", "-c", "./known odd_name && ./known imbalance", ARGUMENT]);
    let (seen, span, uneven) = (read(sandbox), format!("parallel {FILE}"), line("uneven"));
    let equal = json!({
        "foreignElements": 0, "lanes": 6, "drawnLanes": 6, "processes": 2, "firstPlaceByName": FILE, "chartPoints": 7,
        "wheelZooms": true, "keyPans": true, "doubleClickFits": true, "buttonResets": true, "rowPicksOut": true,
        "tipEnds": true, "isCompact": false, "compactShrinks": true, "flameKeyMoves": true,
    });
    let spans = ["tip", "tapped", "keyed"].map(|key| (key, span.as_str()));
    let others = [("command", ARGUMENT), ("rowInFull", "/known.c:"), ("linkedRow", &uneven), ("linkedSpan", &uneven)];
    assert_seen(&seen, &equal, &[&spans[..], &others].concat());
    assert!(seen["flames"].as_array().unwrap().contains(&"imbalance".into()), "{seen}");
}

fn unusual_runs() {
    let Known { sandbox, .. } = &Known::build(Compiler::Gcc);
    let seen = |words: &[&str]| {
        report::command(sandbox, words).output().unwrap();
        read(sandbox)
    };
    assert_seen(
        &seen(&["./known", "die", "11"]),
        &json!({"drawnLanes": 2}),
        &[("headline", "SIGSEGV"), ("tip", &line("last"))],
    );
    assert_seen(&seen(&["./known", "wide"]), &json!({"isCompact": true, "lanes": 128, "drawnLanes": 128}), &[]);
    assert_seen(&seen(&["./known", "flood", "100000"]), &json!({}), &[("legend", "thinned")]);
    assert_seen(&seen(&["./known", "deep", "12"]), &json!({}), &[("legend", "cut below 8 levels")]);
    assert_seen(&seen(&["true"]), &json!({"lanes": 0}), &[("firstText", "No process used OpenMP")]);
    // With teams of two sizes, a share of the threads' time would differ from that of the run.
    let shares = &seen(&["sh", "-c", "./known serial && ./known imbalance"])["serialShares"];
    assert!(shares[0].is_string() && shares[0] == shares[1], "{shares}");
}
