#!/usr/bin/env bash
# Functions for the scripts in this folder, which source it from the repository's root.

step() {
  printf '\n== %s\n' "$1"
}

install_debian_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]})); then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
  fi
}

# The slow checks run in shells of their own, and need what .ci/run has installed there too.
python_environment=$PWD/target/ci/python
PATH=$python_environment/bin:$PATH

# Installs them into that virtual environment.
install_python_packages() {
  [[ -x $python_environment/bin/pip ]] || python3 -m venv "$python_environment"
  "$python_environment/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# Runs a `cargo test` command, and fails also if it ignored a test or ran none.
skipping_nothing() {
  local log=target/ci/tests.log
  mkdir -p target/ci
  "$@" 2>&1 | tee "$log"
  if grep -qE '^test result: .* [1-9][0-9]* ignored' "$log"; then
    echo "error: every test must run here, and these did not:" >&2
    grep -E '^test .* \.\.\. ignored' "$log" >&2
    return 1
  fi
  if ! grep -qE '^test result: ok\. [1-9]' "$log"; then
    echo "error: no test ran: $*" >&2
    return 1
  fi
}
