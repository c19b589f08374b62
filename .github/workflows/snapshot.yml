# Publishes LLVM's crashes as a file that `kb import files` loads. See docs/importing.md.
name: snapshot

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: snapshot

env:
  ASSET: kb-crashes.jsonl.zst
  GH_REPO: ${{ github.repository }}

jobs:
  # This job compiles strangers' code, so its token can only read.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    permissions:
      contents: read
    env:
      KB_DB: store
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install kb and the compilers
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap {clang,llvm}-{18,19,20}
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          rustup toolchain install stable --profile minimal
          cargo +stable install --locked --path .
      - uses: actions/cache/restore@v5
        id: store
        with:
          path: store
          key: store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: store-
      - name: Start from the last snapshot if the store was evicted, so that the next one is no smaller
        if: steps.store.outputs.cache-matched-key == ''
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if gh release download snapshot --pattern "$ASSET"; then
            kb import files "$ASSET"
          fi
      - name: Clone the commits, without their files
        run: git clone --quiet --bare --filter=tree:0 https://github.com/llvm/llvm-project "$RUNNER_TEMP/llvm-project.git"
      - name: Import, replay and export
        env:
          CLONE: ${{ runner.temp }}/llvm-project.git
          GH_TOKEN: ${{ github.token }}
        run: packaging/snapshot.sh llvm/llvm-project "$ASSET" /usr/lib/llvm-{18,19,20}/bin
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: store
          key: store-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        with:
          name: snapshot
          path: ${{ env.ASSET }}
          retention-days: 3

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: snapshot
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release view snapshot > /dev/null ||
            gh release create snapshot --prerelease --title "Snapshot of LLVM's crashes" \
              --notes "kb import files $GITHUB_SERVER_URL/$GH_REPO/releases/download/snapshot/$ASSET"
          gh release upload snapshot "$ASSET" --clobber
