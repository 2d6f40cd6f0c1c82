#!/usr/bin/env bash
# Upgrades an install of an earlier commit to this checkout, while a real API server takes writes:
#
#   scripts/try_upgrade.sh COMMIT
set -euo pipefail
cd "$(dirname "$0")/.."
OLD_RELEASE=$(mktemp -d)
trap 'rm -rf "$OLD_RELEASE"' EXIT

git archive "$1" | tar -x -C "$OLD_RELEASE"
cargo build --locked --manifest-path "$OLD_RELEASE/Cargo.toml" --target-dir target/upgrade
cp target/upgrade/debug/crdgate "$OLD_RELEASE"
OLD_RELEASE=$OLD_RELEASE scripts/e2e.sh cluster::upgrade --ignored --nocapture
