#!/usr/bin/env bash
# Installs this checkout's crdgate as FOLDER/bin/crdgate, with the locked dependencies: scripts/install_locked.sh FOLDER
#
# If the installed Rust is older than crdgate needs, rustup adds that version beside it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
installed=$(rustc --version 2>/dev/null | cut -d' ' -f2 || true)
cargo=(cargo)
if [[ $(printf '%s\n' "$needed" "${installed:-0}" | sort -V | head -n1) != "$needed" ]]; then
  if ! command -v rustup >/dev/null; then
    echo "error: crdgate needs Rust $needed or later: install it, or install rustup" >&2
    exit 2
  fi
  cargo=(rustup run --install "$needed" cargo)
fi
"${cargo[@]}" install --locked --force --path "$root" --root "$1" "${@:2}"
