#!/usr/bin/env bash
# Times `crdgate check`, with its schemas and guardrails, against kubectl only reading and printing the same files.
#
#   benches/check.sh [BINARY]
#
# Without a binary it builds a release. It needs GNU time, and kubectl in KUBEBUILDER_ASSETS or on the PATH.
# Each row is the fastest of RUNS runs (5). kubectl contacts no cluster.
set -euo pipefail

binary=${1:-}
if [[ -z $binary ]]; then
  root=$(dirname "$0")/..
  cargo build --release --locked --manifest-path "$root/Cargo.toml"
  binary=${CARGO_TARGET_DIR:-$root/target}/release/crdgate
fi
kubectl=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS/}kubectl
export KUBECONFIG=/dev/null LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# generate FOLDER COUNT: ten manifests a file, half of each built-in kind. One in a hundred has a mistake.
generate() {
  mkdir "$1"
  awk -v folder="$1" -v count="$2" 'BEGIN {
    for (n = 0; n < count; n++) {
      file = sprintf("%s/%05d.yaml", folder, n / 10)
      print "---\n" (n % 2 ? cluster(n) : stack(n)) > file
      if (n % 10 == 9) close(file)
    }
  }
  function stack(n) {
    return "apiVersion: cloud.grafana.crossplane.io/v1alpha1\nkind: Stack\n" \
      "metadata:\n  name: shop-" n "\n  labels:\n    app.kubernetes.io/part-of: shop\n" \
      "spec:\n  forProvider:\n    name: Shop " n "\n    slug: " (n % 100 ? "shop" : "my-shop") n "\n" \
      "    description: Dashboards and alerts for the web shop\n    regionSlug: eu\n" \
      "    waitForReadinessTimeout: 10m\n    labels:\n      env: prod\n      team: shop\n" \
      "  writeConnectionSecretToRef:\n    name: grafana-" n "\n    namespace: team-a"
  }
  function cluster(n) {
    return "apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: GCPManagedCluster\n" \
      "metadata:\n  name: shop-" n "\n  namespace: team-a\n" \
      "spec:\n  project: shop-" n "\n  region: europe-west4\n  additionalLabels:\n    team: shop\n" \
      "  network:\n    name: shop\n    autoCreateSubnetworks: false\n    subnets:\n" \
      "      - name: nodes\n        region: europe-west4\n        cidrBlock: 10.10.0.0/20\n" \
      "        secondaryCidrBlocks:\n          pods: 10.20.0.0/16\n          services: 10.21.0.0/20\n" \
      "      - name: proxy\n        region: europe-west4\n        cidrBlock: 10.30.0.0/23\n" \
      "        purpose: REGIONAL_MANAGED_PROXY"
  }'
}

# measure LABEL EXPECTED COMMAND...: prints a row and sets `seconds`. The output must hold the expected text.
measure() {
  local label=$1 expected=$2 run cpu memory
  shift 2
  for ((run = 0; run < ${RUNS:-5}; run++)); do
    env time --quiet --append --output "$work/times" --format '%e %U %S %M' "$@" >"$work/output" || true
    grep --quiet --fixed-strings "$expected" "$work/output" || {
      echo "error: $label did not print: $expected" >&2
      exit 1
    }
  done
  read -r seconds cpu memory < <(sort --numeric-sort "$work/times" | awk 'NR == 1 {print $1, $2 + $3, $4 / 1024}')
  rm "$work/times"
  printf '| %-26s | %7.2f | %7.2f | %8.0f |\n' "$label" "$seconds" "$cpu" "$memory"
}

ratio() { awk "BEGIN {printf \"%.2f\", $1 / $2}"; }

generate "$work/small" 10000
generate "$work/large" 100000
cat >"$work/deployment.yaml" <<'YAML'
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: shop, resources: {limits: {memory: 1Gi}}}]}
YAML
echo "| run, on $(nproc) cores            |  wall s |   CPU s | peak MiB |"
echo "|----------------------------|--------:|--------:|---------:|"
measure "kubectl, 10,000 manifests" '"shop-9999"' "$kubectl" label --local -f "$work/small" a=b -o json
reading=$seconds
measure "check, 10,000 manifests" "9900 allowed, 100 denied" "$binary" check "$work/small"
small=$seconds
measure "check, 100,000 manifests" "99000 allowed, 1000 denied" "$binary" check "$work/large"
large=$seconds
measure "check, one Deployment" "1 allowed" "$binary" check "$work/deployment.yaml"
echo
echo "check takes $(ratio "$small" "$reading") of kubectl's time."
echo "Ten times the manifests take $(ratio "$large" "$small") times as long."
awk "BEGIN {exit !($seconds <= 0.05)}" || {
  echo "error: one small file took more than 50 ms" >&2
  exit 1
}
