//! `omp env`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::sandbox::{OMP, Sandbox};

#[test]
fn both_forms_give_exactly_what_omp_run_sets() {
    let sandbox = Sandbox::new();
    let output = |script: &str| {
        let mut shell = sandbox.command("sh");
        shell.env("LD_LIBRARY_PATH", OsStr::from_bytes(b"/it's $(a) `b` \\\"c\n\xff"));
        let done = shell.args(["-c", script, OMP]).output().unwrap();
        assert!(done.status.success() && done.stderr.is_empty(), "{done:?}");
        done.stdout.escape_ascii().to_string()
    };
    let show =
        r#"sh -c 'for name in LD_PRELOAD LD_LIBRARY_PATH ASAN_OPTIONS; do printf $name=; printenv -0 $name; done'"#;
    let expected = output(&format!(r#""$0" run -- {show}"#));
    assert!(expected.contains("/libomp.so:") && expected.contains("$(a)"), "{expected}");
    assert_eq!(output(r#""$0" env --null"#), expected);
    assert_eq!(output(&format!(r#"eval "$("$0" env)"; eval "$("$0" env)"; {show}"#)), expected);
}
