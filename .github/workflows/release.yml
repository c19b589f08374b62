# A tag such as v0.1.0 becomes a release with a package for each platform.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          # The image's C library is older than the runner's, so the binary runs in more places.
          - { platform: x86_64-linux, runner: ubuntu-24.04, image: "rust:1-bookworm" }
          - { platform: aarch64-linux, runner: ubuntu-24.04-arm, image: "rust:1-bookworm" }
          - { platform: aarch64-macos, runner: macos-15 }
          - { platform: x86_64-macos, runner: macos-15-intel }
          - { platform: x86_64-windows, runner: windows-2025, ending: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    env:
      BINARY: target/release/kb${{ matrix.ending }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          rustup toolchain install stable --profile minimal
          cargo +stable build --locked --release
      - name: The example must be known
        run: '"$BINARY" match data/examples/crash.log'
      - run: packaging/package.sh "$BINARY" "$PLATFORM" packages
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: packages

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum kb-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes kb-* SHA256SUMS
