#!/usr/bin/env bash
# Installs crdgate from what `cargo package --workspace` builds, so that a file left out of a package is noticed.
set -euo pipefail
cd "$(dirname "$0")/.."

unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
rm -f target/package/*.crate
cargo package --quiet --locked --workspace --no-verify
for package in target/package/*.crate; do
  folder=$unpacked/$(basename "${package%-*}")
  mkdir "$folder"
  tar -xzf "$package" --touch --strip-components 1 -C "$folder"
done

# The patches stand in for a registry that has the two libraries.
cargo install --debug --force --path "$unpacked/crdgate" --root target/installed --target-dir target \
  --config "patch.crates-io.crdgate-core.path='$unpacked/crdgate-core'" \
  --config "patch.crates-io.crdgate-cel.path='$unpacked/crdgate-cel'"
target/installed/bin/crdgate check examples/manifests/stack.yaml
