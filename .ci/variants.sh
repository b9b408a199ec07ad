#!/usr/bin/env bash
# Functions for the checks that build the engine in another way: under a sanitizer, or for another system.

source .ci/common.sh

# Sends cargo's output to a folder of this name, and spares it optimising other people's crates.
begin_variant() {
  export CARGO_TARGET_DIR=$PWD/target/ci/$1
  cargo_options=(--target "$2" --config 'profile.dev.package."*".opt-level=0')
  output=$CARGO_TARGET_DIR/$2/debug
}

host_target() {
  rustc --print host-tuple
}

# Makes cargo build `std` too, from the sources that rustup has installed or else from conda-forge's.
build_std() {
  local library=lib/rustlib/src/rust/library prefix
  prefix=$(rustc --print sysroot)
  if [[ ! -d $prefix/$library ]]; then
    prefix=$PWD/target/ci/rust-src
    [[ -d $prefix/$library ]] || micromamba create --yes --quiet --no-deps --prefix "$prefix" --channel conda-forge \
      "rust-src=$(rustc --version | cut -d' ' -f2)"
  fi
  export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$prefix/$library
  cargo_options+=(-Zbuild-std)
}

# The tests of the engine and of the Rust API. Arguments go to the test harness.
# shellcheck disable=SC2120 # They are optional.
test_engine() {
  cargo test "${cargo_options[@]}" --package omp-engine --package omp-core --package rayon-core --lib --test engine --test api -- "$@"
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
