//! The runtime is preloaded, and yet gcc's code gets the team that it would have had from a libgomp loaded with it.

use crate::sandbox::{Sandbox, stdout};

const PIN: &str = "#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <sched.h>
    #include <stdio.h>
    static void pin(void) {
      cpu_set_t one = {0};
      CPU_SET(sched_getcpu(), &one);
      sched_setaffinity(0, sizeof one, &one);
    }";
const TEAM_SIZE: &str = "
    int team_size(void) {
      int size = 0;
    #pragma omp parallel reduction(+ : size)
      size++;
      return size;
    }";

#[test]
fn a_program_that_pins_itself_keeps_its_full_team() {
    let sandbox = Sandbox::new();
    let main = r#"int main(int argc, char **argv) { if (argc > 1) pin(); printf("%d", team_size()); }"#;
    sandbox.gcc("program", &[PIN, TEAM_SIZE, main].join("\n"), "-fopenmp");
    assert_eq!(stdout(&mut sandbox.run(&["./program", "pinned"])), stdout(&mut sandbox.run(&["./program"])));
}

#[test]
fn a_mask_that_is_narrowed_before_an_import_is_obeyed() {
    let sandbox = Sandbox::new();
    sandbox.library("extension.so", TEAM_SIZE, "-fopenmp");
    let main = r#"int main(void) {
      pin();
      int (*team_size)(void) = dlsym(dlopen("./extension.so", RTLD_NOW), "team_size");
      printf("%d", team_size());
    }"#;
    sandbox.gcc("host", &[PIN, main].join("\n"), "-ldl");
    assert_eq!(stdout(&mut sandbox.run(&["./host"])), "1");
}
