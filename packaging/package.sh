#!/usr/bin/env bash
# Packs a built kb with its completions and manual pages, laid out to be unpacked over a prefix.
# Usage: package.sh BINARY PLATFORM OUTPUT_FOLDER
set -euo pipefail
binary=$1 platform=$2 output=$3
repository=$(dirname "$0")/..

version=$("$binary" --version)
name=kb-${version#kb }-$platform
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
root=$scratch/$name share=$scratch/$name/share

mkdir -p "$output" "$root/bin" "$share"/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/kb}
cp "$binary" "$root/bin/"
"$binary" completions bash > "$share/bash-completion/completions/kb"
"$binary" completions zsh > "$share/zsh/site-functions/_kb"
"$binary" completions fish > "$share/fish/vendor_completions.d/kb.fish"
"$binary" completions powershell > "$share/doc/kb/kb.ps1"
"$binary" man --dir "$share/man/man1"
cp -R "$repository"/{README.md,LICENSE-APACHE,LICENSE-MIT,docs,data/examples} "$share/doc/kb/"

if [[ $platform == *windows* ]]; then
  archive=$name.zip
  (cd "$scratch" && 7z a "$archive" "$name" > /dev/null)
else
  archive=$name.tar.gz
  (cd "$scratch" && tar -czf "$archive" "$name")
fi
mv "$scratch/$archive" "$output/"
echo "$output/$archive"
