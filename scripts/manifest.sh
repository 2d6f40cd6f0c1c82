#!/usr/bin/env bash
# Prints the chart as a plain manifest: scripts/manifest.sh > deploy/crdgate.yaml
set -euo pipefail
cd "$(dirname "$0")/.."

cat <<'END'
# Generated from deploy/chart by scripts/manifest.sh.
#
# To uninstall and keep your Policy objects, leave out their CRD:
#   kubectl delete -f crdgate.yaml -l app.kubernetes.io/component!=crd
apiVersion: v1
kind: Namespace
metadata:
  name: crdgate
  labels:
    pod-security.kubernetes.io/enforce: restricted
END
"${HELM:-helm}" template crdgate deploy/chart --namespace crdgate --kube-version 1.34.0 | grep -v -e '^# Source: ' -e '^$'
