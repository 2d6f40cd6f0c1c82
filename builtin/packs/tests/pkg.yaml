# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: pkg.crossplane.io/v1
  kind: Provider
  metadata: {name: storage}
  spec: {package: "example.com:5000/storage:v1"}
cases:
  - name: "duplicate: by a digest"
    peers: [{metadata: {name: next}, spec: {package: "example.com:5000/storage@sha256:ab"}}]
    expect: {deny: [pkg/duplicate], messages: [Provider next installs]}
  - name: "duplicate: another package at the same port"
    peers: [{metadata: {name: sql}, spec: {package: "example.com:5000/sql:v1"}}]
  - name: "duplicate: the others stay out of dependency resolution"
    peers:
      - {metadata: {name: a}, spec: {skipDependencyResolution: true}}
      - {metadata: {name: b}, spec: {revisionActivationPolicy: Manual}}
  - name: "duplicate: an upgrade of one of two that are stored"
    oldObject: {spec: {package: "example.com:5000/storage:v0"}}
    peers: [{metadata: {name: next}}]

  - name: "ref-missing: a misspelt name"
    object: {spec: {runtimeConfigRef: {name: identty}}}
    lookups: &cluster [{apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, metadata: {name: identity}}]
    expect: {warn: [pkg/ref-missing]}
  - name: "ref-missing: it is there"
    object: {spec: {runtimeConfigRef: {name: identity}}}
    lookups: *cluster
  - name: "ref-missing: the default"
    object: {spec: {runtimeConfigRef: {name: default}}}
    lookups: []
