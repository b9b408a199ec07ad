# Repackages the wheel, whose files need only glibc 2.17. packaging/conda sets the variables.

package:
  name: omp-runtime
  version: ${{ env.get("OMP_VERSION") }}

source:
  - path: ${{ env.get("OMP_WHEEL") }}
  - path: ../../LICENSE-MIT
  - path: ../../LICENSE-APACHE

build:
  script: python -m pip install --no-deps --no-index --no-compile ./*.whl
  python:
    version_independent: true
  dynamic_linking:
    # The command needs no library of the prefix.
    binary_relocation: false

requirements:
  host:
    - python 3.12.*
    - pip
  run:
    - python >=3.9
    - __glibc >=2.17
  ignore_run_exports:
    from_package:
      - python

tests:
  - script:
      - omp info
      - python -c "import omp_runtime; omp_runtime.activate(); assert omp_runtime.info().active"

about:
  summary: Runs, profiles and inspects OpenMP programs on a faster runtime
  license: MIT OR Apache-2.0
  license_file:
    - LICENSE-MIT
    - LICENSE-APACHE
