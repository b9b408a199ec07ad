#!/usr/bin/env bash
# Functions for the scripts that build and test the packages, which source it from the repository's root.

# Tools and build folders stay here between runs.
work=$PWD/target/packaging
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $1" >&2
  exit 1
}

# conda_create PREFIX ARGUMENT...: `micromamba create`, whatever channels the user has configured.
conda_create() {
  command -v micromamba >/dev/null || fail "micromamba must be on PATH, to install from conda-forge: ${*:2}"
  # Its own --quiet hides errors too.
  micromamba create --yes --override-channels --prefix "$@" --channel conda-forge &>"$scratch/log" ||
    fail "$(<"$scratch/log")"
}

# conda_environment NAME PACKAGE...: makes $work/NAME, unless an earlier run has made it with the same packages.
conda_environment() {
  local prefix=$work/$1
  shift
  [[ -f $prefix/request && $(<"$prefix/request") == "$*" ]] && return
  rm -rf "$prefix"
  conda_create "$prefix" "$@"
  echo "$*" >"$prefix/request"
}

# old_toolchain PROCESSOR: installs a gcc that links against glibc 2.17, and sets `old_gcc` and `old_sysroot`.
# The system's gcc would not do, even with that sysroot: its unwinder, which we link statically, needs its own glibc.
# shellcheck disable=SC2034 # The callers use them.
old_toolchain() {
  local platform=linux-${1#x86_}
  conda_environment "gcc-$1" "gcc_impl_$platform=14" "sysroot_$platform=2.17"
  old_gcc=$work/gcc-$1/bin/$1-conda-linux-gnu-gcc
  old_sysroot=$work/gcc-$1/$1-conda-linux-gnu/sysroot
  # It would record its own folder in every file, where the loader would then search on users' machines.
  sed -i 's/%{!static:-rpath [^}]*}//' "$("$old_gcc" -print-file-name=specs)"
}

# python_tools REQUIREMENT...: installs them into a virtual environment, and puts that on PATH.
python_tools() {
  [[ -x $work/tools/bin/pip ]] || python3 -m venv "$work/tools"
  "$work/tools/bin/pip" install --quiet --disable-pip-version-check "$@"
  PATH=$work/tools/bin:$PATH
}

# wheel_in FOLDER PROCESSOR: prints the path of the folder's one wheel for that processor.
wheel_in() {
  local found=("$1"/omp_runtime-*_"$2".whl)
  [[ ${#found[@]} == 1 && -f ${found[0]} ]] || fail "$1 must hold exactly one omp_runtime wheel for $2"
  echo "${found[0]}"
}
