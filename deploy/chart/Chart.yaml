apiVersion: v2
name: crdgate
description: An admission webhook that defaults, validates and guards custom resources
type: application
version: 0.2.0
appVersion: 0.2.0
# Match conditions and aggregated discovery are stable from 1.30.
kubeVersion: ">=1.30.0-0"
