//! However a program finds its runtime, it gets ours.

use crate::sandbox::{Sandbox, stdout};

const NAMES: [&str; 4] = ["libgomp.so.1", "libomp.so.5", "libomp.so", "libiomp5.so"];
const ANNOUNCES_ITSELF: &str = r#"#include <stdio.h>
    __attribute__((constructor)) static void announce(void) { puts("other runtime"); }"#;

#[test]
fn no_search_path_brings_in_another_runtime() {
    let sandbox = Sandbox::new();
    for name in NAMES {
        sandbox.library(&format!("lib/{name}"), ANNOUNCES_ITSELF, "");
        sandbox.gcc("program", "int main(void) {}", &format!("lib/{name} -Wl,--disable-new-dtags,-rpath,$ORIGIN/lib"));
        assert_eq!(stdout(&mut sandbox.command("./program")), "other runtime\n");
        assert_eq!(stdout(&mut sandbox.run(&["./program"])), "", "{name}");

        sandbox.gcc("program", "int main(void) {}", &format!("lib/{name}"));
        let wrapper = ["-c", "LD_LIBRARY_PATH=lib ./program"];
        assert_eq!(stdout(sandbox.command("sh").args(wrapper)), "other runtime\n");
        assert_eq!(stdout(sandbox.run(&["sh"]).args(wrapper)), "", "{name}");
    }
}

#[test]
fn the_stack_stays_unexecutable() {
    let mapping = stdout(&mut Sandbox::new().run(&["grep", "-F", "[stack]", "/proc/self/maps"]));
    assert!(mapping.contains(" rw-p "), "{mapping}");
}
