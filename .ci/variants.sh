#!/usr/bin/env bash
# Functions for the checks that build the engine in another way: under a sanitizer, or for another system.

source .ci/common.sh

# Our rayon-core. The name alone would match the registry's too.
layer=path+file://$PWD/rayon-core

# Sends cargo's output to a folder of this name, and spares it optimising other people's crates.
begin_variant() {
  export CARGO_TARGET_DIR=$PWD/target/ci/$1
  cargo_options=(--target "$2" --config 'profile.dev.package."*".opt-level=0')
  output=$CARGO_TARGET_DIR/$2/debug
}

# For a variant that only checks what differs between systems. Optimising the Rust API's tests would take most of its
# time, and a backtrace for each of their panics most of the rest.
build_quickly() {
  cargo_options+=(--config profile.dev.package.omp-core.opt-level=0 --config profile.dev.debug=false)
  export RUST_BACKTRACE=0
}

host_target() {
  rustc --print host-tuple
}

# Makes cargo build `std` too, from the sources that rustup has installed or else from conda-forge's. An argument lists
# the crates to build in place of the usual ones.
# shellcheck disable=SC2120 # It is optional.
build_std() {
  local library=lib/rustlib/src/rust/library prefix
  prefix=$(rustc --print sysroot)
  if [[ ! -d $prefix/$library ]]; then
    prefix=$PWD/target/ci/rust-src
    [[ -d $prefix/$library ]] || micromamba create --yes --quiet --no-deps --prefix "$prefix" --channel conda-forge \
      "rust-src=$(rustc --version | cut -d' ' -f2)"
  fi
  std_sources=$prefix/$library
  export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$std_sources
  cargo_options+=("-Zbuild-std${1:+=$1}")
}

# The tests of the engine and of the Rust API. Arguments go to the test harness.
# shellcheck disable=SC2120 # They are optional.
test_engine() {
  cargo test "${cargo_options[@]}" --package={omp-engine,omp-core,"$layer"} --lib --test engine --test api -- "$@"
}

# All tests of the Rust crates that build no other program. Arguments go to the test harness.
# shellcheck disable=SC2120 # They are optional.
test_rust_crates() {
  local tests=(--lib --test={engine,api,environment,inquiry,large_teams,main_thread,process,tools})
  skipping_nothing cargo test "${cargo_options[@]}" --package={omp-clock,omp-engine,omp-core,"$layer"} "${tests[@]}" -- "$@"
}

# The compiled programs, on this variant's library. Arguments go to the test harness, which is an ordinary build.
# Some measure, limit, pin or fork the process itself, and with a checker in it would test that instead.
test_programs() {
  set -- "$@" --skip process/ --skip server/ --skip _stack --skip _mask --skip stay_small \
    --skip absurd --skip large_teams --skip honour_traits
  cargo build "${cargo_options[@]}" --package omp-capi
  OMP_TEST_RUNTIME=$output/libomp.so skipping_nothing env -u RUSTFLAGS -u RUSTC_BOOTSTRAP -u CARGO_TARGET_DIR \
    cargo test --package omp-capi --test programs -- "$@"
}
