//! The web page, in a browser.

use std::fs;

use omp_testkit::{Compiler, Trial, is_on_path, trial};
use serde_json::{Value, json};

use crate::known::Known;

const FILE: &str = "<img src=x onerror=alert(1)>\x1b[2J&amp;\"`.c:8";
const ARGUMENT: &str = "</script><script>document.write('run')</script><!--";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("names_stay_text_in_the_terminal_and_the_trace", true, in_text),
        trial("the_page_draws_zooms_sorts_and_keeps_names_as_text", is_on_path("chromium"), in_browser),
    ]
}

fn in_text() {
    let report = Known::build(Compiler::Gcc).profile(&["odd_name", ARGUMENT]);
    report.row("parallel", FILE);
    report.assert_says(&[&FILE.replace('\x1b', "\\u{1b}")]);
    assert!(!report.text.contains('\x1b'));
}

fn in_browser() {
    let known = Known::build(Compiler::Gcc);
    let sandbox = &known.sandbox;
    crate::report::Report::of(sandbox, &["sh", "-c", "./known odd_name && ./known imbalance", ARGUMENT]);
    let page = fs::read_to_string(sandbox.path("out.html")).unwrap();
    fs::write(sandbox.path("driven.html"), format!("{page}<script>{}</script>", include_str!("reader.js"))).unwrap();

    let mut browser = sandbox.command("timeout");
    browser.args(["120", "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]);
    let done = browser.args(["--window-size=1200,1200", "--dump-dom", "driven.html"]).output().unwrap();
    let document = String::from_utf8_lossy(&done.stdout);
    let seen = document.split(r#"data-seen=""#).nth(1).and_then(|rest| rest.split('"').next());
    let seen: Vec<u8> = serde_json::from_str(seen.unwrap_or_else(|| panic!("{done:?}"))).unwrap();
    let seen: Value = serde_json::from_slice(&seen).unwrap();

    assert!(seen["command"].as_str().unwrap().ends_with(ARGUMENT), "{seen}");
    assert!(seen["tip"].as_str().unwrap().starts_with(&format!("parallel {FILE}")), "{seen}");
    let expected = json!({
        "foreignElements": 0, "lanes": 6, "drawnLanes": 6, "processes": 2, "firstPlaceByName": FILE,
        "wheelZooms": true, "keyPans": true, "doubleClickFits": true, "buttonResets": true, "rowPicksOut": true,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&seen[key], value, "{key} in {seen}");
    }
}
