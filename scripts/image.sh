#!/usr/bin/env bash
# Builds the Dockerfile's final stage from a static binary, with buildah and no network:
#
#   scripts/release_binary.sh dist && scripts/image.sh dist/crdgate --tag crdgate
#
# The arguments after the binary go to `buildah build`.
set -euo pipefail
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
install -m 0755 "$1" "$stage/crdgate"
buildah build --isolation chroot --network host --build-context "build=$stage" \
  --file "$(dirname "$0")/../Dockerfile" "${@:2}" "$stage"
