#!/usr/bin/env bash
# Runs the benchmarks on loopback (Linux only) and prints Markdown tables. docs/performance.md has the method.
# Arguments choose parts of the webhook's benchmark: benches/run.sh reviews start
#
# opa, etcd, kube-apiserver, kubectl and helm come from KUBEBUILDER_ASSETS if it is set. Otherwise micromamba
# installs them under target/.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")

need() {
  command -v "$1" >/dev/null || { echo "error: $1 is missing: $2" >&2 && exit 2; }
}
need h2load "install nghttp2-client"
need taskset "install util-linux"

if [[ -z ${KUBEBUILDER_ASSETS:-} ]]; then
  KUBEBUILDER_ASSETS=$root/target/bench-tools/bin
  if [[ ! -x $KUBEBUILDER_ASSETS/opa ]]; then
    need micromamba "install it, or put opa, etcd, kube-apiserver, kubectl and helm in KUBEBUILDER_ASSETS"
    micromamba create --yes --quiet --prefix "$root/target/bench-tools" --channel conda-forge \
      kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd opa kubernetes-helm=4
  fi
fi
KUBEBUILDER_ASSETS=$(realpath "$KUBEBUILDER_ASSETS")
export KUBEBUILDER_ASSETS

cd "$root"
if (($# > 0)); then
  exec cargo bench --locked --quiet --bench webhook -- "$@"
fi
cargo bench --locked --quiet --bench webhook
printf '\n### check\n\n'
benches/check.sh "${CARGO_TARGET_DIR:-target}/release/crdgate"
