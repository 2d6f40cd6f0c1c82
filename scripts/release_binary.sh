#!/usr/bin/env bash
# Builds the release binary as FOLDER/crdgate: scripts/release_binary.sh FOLDER. On Linux it is static.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

target=$(rustc --print host-tuple)
if [[ $target == *-linux-* ]]; then
  export RUSTFLAGS="-C target-feature=+crt-static"
fi
# Naming the target keeps the static flag away from procedural macros, which cannot be built with it.
cargo build --release --locked --target "$target"
cp "${CARGO_TARGET_DIR:-target}/$target/release/crdgate" "$folder/crdgate"
