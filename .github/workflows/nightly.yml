# Checks the six models against transformers on PyTorch's nightly build; docs/models.md has the method.
# Also runs the whole conformance check on PoCL, the fuzzers and the sanitizers, which are too long for every commit.
name: Nightly

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  models:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CCACHE_DIR: /home/runner/.cache/ccache
    steps:
      - uses: actions/checkout@v4

      - name: Keep the compiler's cache
        uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-

      - name: Keep the models' weights
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: weights-${{ hashFiles('tools/nightly/cases.py') }}

      - name: Build
        run: tools/run build

      # `tools/run nightly` keeps a PyTorch that is already installed.
      - name: Install PyTorch's nightly build
        run: .venv/bin/python -m pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cpu

      # Without the flag, ResNet-50 fails every night on ReLU inputs that round to either side of zero.
      - name: Compare
        run: tools/run nightly --same-relu-sides --out build/nightly

      - name: Show the report
        if: ${{ !cancelled() && hashFiles('build/nightly/report.md') != '' }}
        run: cat build/nightly/report.md >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly-report
          path: build/nightly

  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4

      - name: Run each fuzzer for ten minutes, on a fresh seed
        run: tools/run fuzz --seconds 600

  leaks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4

      - name: Repeat each kind of training step
        run: tools/run build && .venv/bin/python tests/soundness/long_runs.py --steps 100000

  opencl:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4

      - name: Install PoCL
        run: sudo apt-get update && sudo apt-get install -y pocl-opencl-icd

      - name: Check
        run: tools/run gpu-check --device opencl --tiny --minutes 70

  sanitize:
    strategy:
      fail-fast: false
      matrix:
        sanitizer: [address, thread]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4

      - name: Check
        run: tools/run sanitize ${{ matrix.sanitizer }}
