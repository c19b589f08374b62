# Asks each real service once. The tests never do, so only this shows that one of them has changed.
name: live

on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  services:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    env:
      KB_STARTER: "off"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --path .
      - name: A search finds a known issue through its log
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          kb --db none --json match --online data/examples/crash.log > answer.json || test $? = 1
          jq -e 'any(.crashes[0].matches[]; .id == "llvm/llvm-project#147186")' answer.json
      - name: A page of issues is imported
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          kb --db github --json import github llvm/llvm-project --label crash --since "$(date -d '3 days ago' +%F)" |
            jq -e '.with_crash > 0 and .failed == 0'
      - name: A short link gives its code
        if: ${{ !cancelled() }}
        run: |
          jq -n '{number: 130511, title: "A short link", body: "https://godbolt.org/z/d5YeoY6qx"}' | kb --db link import files --repo llvm/llvm-project -
          kb --db link --json replay 130511 --fetch --write code | jq -e '.files | length > 0'
      - name: The latest mail is imported
        if: ${{ !cancelled() }}
        run: kb --db mail --json import mail --since "$(date -d '7 days ago' +%Y-%m)" | jq -e '.new > 0 and .failed == 0'
