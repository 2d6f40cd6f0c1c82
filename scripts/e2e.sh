#!/usr/bin/env bash
# Runs the end-to-end tests against a real etcd and kube-apiserver on loopback (Linux only).
# Arguments go to the test program: scripts/e2e.sh webhook --nocapture
#
# The programs come from KUBEBUILDER_ASSETS if it is set. Otherwise micromamba installs them under target/.
set -euo pipefail
if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
  KUBEBUILDER_ASSETS=$(realpath "$KUBEBUILDER_ASSETS")
fi
cd "$(dirname "$0")/.."

kubernetes=1.34.3

# install FOLDER PACKAGE...
install() {
  local folder=$1
  shift
  [[ -e $folder/installed ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "error: $* must be installed: put the programs in KUBEBUILDER_ASSETS, or install micromamba" >&2
    exit 2
  fi
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@"
  touch "$folder/installed"
}

if [[ -z ${KUBEBUILDER_ASSETS:-} ]]; then
  folder=$PWD/target/e2e/kubernetes-$kubernetes
  install "$folder" "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" etcd kubernetes-helm=4
  KUBEBUILDER_ASSETS=$folder/bin
fi

# The assets that setup-envtest installs have no helm.
if [[ -x $KUBEBUILDER_ASSETS/helm ]]; then
  HELM=$KUBEBUILDER_ASSETS/helm
elif ! HELM=$(command -v helm); then
  install "$PWD/target/e2e/helm" kubernetes-helm=4
  HELM=$PWD/target/e2e/helm/bin/helm
fi

export KUBEBUILDER_ASSETS HELM
exec cargo test --locked --test e2e -- "$@"
