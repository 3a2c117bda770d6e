# The targets of .ci/run, one to a job, and the wheels. A runner has no G1 data, so the tests that need it skip.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target:
          - lint
          - docs
          - test
          - test-sweeps
          - test-floors
          - test-motrixlab
          - test-unilab
          - test-training
          - test-sanitizers
          - test-packaging
          - test-portability
          - test-avx512
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        id: oldest
        with:
          python-version: "3.10"
          update-environment: false
      - uses: actions/setup-python@v6
        id: newest
        with:
          python-version: "3.15"
          update-environment: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo .ci/system-packages
      - run: make ${{ matrix.target }}
        env:
          OLDEST_PYTHON: ${{ steps.oldest.outputs.python-path }}
          NEWEST_PYTHON: ${{ steps.newest.outputs.python-path }}

  workflow:
    name: make lint-workflow
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: make lint-workflow

  wheels:
    name: make wheels (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl
