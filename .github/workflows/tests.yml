# This workflow has not run yet. So far the tests have run on Linux only, and the command on Windows under Wine.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y ffmpeg libimage-exiftool-perl
      - if: runner.os == 'macOS'
        run: brew install ffmpeg exiftool
      - if: runner.os == 'Windows'
        run: choco install -y ffmpeg exiftool
      - run: python -m pip install -e ".[dev]"
      - run: python -m pytest

  without-torch:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15-intel, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install ".[heic,video]"
      - run: wblut info
      - run: wblut correct space/examples -o out
