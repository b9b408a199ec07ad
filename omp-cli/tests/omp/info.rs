//! `omp info`.

use crate::sandbox::{OMP, Sandbox, assert_says, stdout};

/// The cells after `name` in its row.
fn row<'a>(report: &'a str, name: &str) -> Vec<&'a str> {
    let rest = report.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix("  "));
    rest.unwrap_or_else(|| panic!("no {name} in {report}"))
        .split("  ")
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .collect()
}

#[test]
fn each_setting_shows_its_origin_and_value() {
    let variables = [("OMP_NUM_THREADS", " 4, 2"), ("GOMP_STACKSIZE", "2M"), ("OMP_AFFINITY_FORMAT", "a\nb")];
    let report = stdout(Sandbox::new().omp(&["info"]).envs(variables));
    assert_eq!(row(&report, "OMP_NUM_THREADS"), ["OMP_NUM_THREADS", "4,2"]);
    assert_eq!(row(&report, "OMP_STACKSIZE")[0], "GOMP_STACKSIZE");
    assert_eq!(row(&report, "OMP_AFFINITY_FORMAT"), ["OMP_AFFINITY_FORMAT", r"a\nb"]);
    assert_eq!(row(&report, "OMP_DYNAMIC"), ["default", "FALSE"]);
}

#[test]
fn an_invalid_value_gets_its_warning_and_the_default() {
    let sandbox = Sandbox::new();
    let done = assert_says(sandbox.omp(&["info"]).env("OMP_DYNAMIC", "perhaps"), 0, &["OMP_DYNAMIC=\"perhaps\""]);
    assert_eq!(row(&String::from_utf8_lossy(&done.stdout), "OMP_DYNAMIC"), ["default", "FALSE"]);
}

#[test]
fn the_machine_is_what_the_cpu_mask_allows() {
    let sandbox = Sandbox::new();
    let cpu = omp_engine::machine::CpuSet::of_current_thread().iter().last().unwrap().to_string();
    let report = stdout(sandbox.command("taskset").args(["--cpu-list", &cpu, OMP, "info"]));
    assert_eq!(row(&report, "Allowed CPUs"), ["1", &cpu]);
    assert_eq!(row(&report, "OMP_NUM_THREADS"), ["CPU mask", "1"]);
    for units in ["Sockets", "Cores", "Places"] {
        assert_eq!(row(&report, units), ["1", &format!("{{{cpu}}}")]);
    }
}

#[test]
fn json_has_the_facts_of_the_tables() {
    let sandbox = Sandbox::new();
    let info = |words| stdout(sandbox.omp(words).envs([("GOMP_STACKSIZE", "2M"), ("OMP_AFFINITY_FORMAT", "a\n\"")]));
    let (tables, json) = (info(&["info"]), info(&["info", "--json"]).parse::<serde_json::Value>().unwrap());
    assert_eq!(json["settings"]["OMP_STACKSIZE"], serde_json::json!({ "value": "2M", "origin": "GOMP_STACKSIZE" }));
    assert_eq!(json["settings"]["OMP_AFFINITY_FORMAT"]["value"], "a\n\"");
    for (key, heading) in [("sockets", "Sockets"), ("cores", "Cores"), ("allowed_cpus", "Allowed CPUs")] {
        assert_eq!(json["machine"][key].as_array().unwrap().len().to_string(), row(&tables, heading)[0]);
    }
}
