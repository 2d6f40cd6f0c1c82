#!/usr/bin/env bash
# Builds the image, and runs it against a real API server as its pod would run: scripts/try_image.sh [STATIC_BINARY]
#
# Without a binary it builds a release. It needs root, buildah with netavark, crun and skopeo, and what scripts/e2e.sh needs.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
step="finding the tools"
BUNDLE=$(mktemp -d)
finish() {
  local code=$?
  ((code == 0)) || echo "error: this step failed: $step" >&2
  "$root/scripts/crun.sh" --root "$BUNDLE/state" delete --force crdgate 2>/dev/null || true
  rm -rf "$BUNDLE"
}
trap finish EXIT
type buildah crun skopeo >/dev/null

step="building the binary"
binary=${1:-$BUNDLE/crdgate}
[[ -n ${1:-} ]] || "$root/scripts/release_binary.sh" "$BUNDLE"

step="building the image"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$BUNDLE/policy.json"
"$root/scripts/image.sh" "$binary" --root "$BUNDLE/storage" --runroot "$BUNDLE/run" --storage-driver vfs \
  --signature-policy "$BUNDLE/policy.json" --tag "oci:$BUNDLE/image"

step="unpacking the image"
skopeo inspect --config "oci:$BUNDLE/image" >"$BUNDLE/image.json"
mkdir "$BUNDLE/rootfs"
for layer in $(skopeo inspect --format '{{join .Layers " "}}' "oci:$BUNDLE/image"); do
  tar -xf "$BUNDLE/image/blobs/${layer/://}" -C "$BUNDLE/rootfs"
done

step="running the container"
BUNDLE=$BUNDLE "$root/scripts/e2e.sh" cluster::image --ignored
