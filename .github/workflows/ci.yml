name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian, where .ci/run can install the database servers. The runner's own MySQL would be in their way.
    container:
      image: node:${{ matrix.node }}
      options: --init
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
