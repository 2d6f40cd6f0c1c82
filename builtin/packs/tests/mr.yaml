# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: subnets.net.example.com}
spec:
  group: net.example.com
  names: {kind: Subnet, plural: subnets}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                deletionPolicy: &string {type: string}
                managementPolicies: {type: array, items: *string}
                providerConfigRef: *open
                writeConnectionSecretToRef: *open
                initProvider:
                  type: object
                  properties: &settings
                    project: *string
                    label: *string
                    range: {type: string, description: Changing this forces a new subnet.}
                    network: *string
                    networkRef: {<<: *open, description: Reference to a Network in net to populate network.}
                    routeRefs: {type: array, items: *open, description: References to Route in net to populate routes.}
                forProvider:
                  type: object
                  properties:
                    <<: *settings
                    region: {type: string, description: Changing this forces a new subnet.}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: net.example.com/v1
  kind: Subnet
  metadata: {name: nodes}
  spec:
    providerConfigRef: {name: default}
    forProvider: {region: north, range: small}
cases:
  - name: "policies-supported: no Observe"
    object: {spec: {managementPolicies: [Create, Update]}}
    expect: {deny: [mr/policies-supported], messages: [add Observe]}
  - name: "policies-supported: a kind with no schema, in a provider's group"
    object: {apiVersion: s3.aws.upbound.io/v1, spec: {providerConfigRef: null, managementPolicies: [Delete]}}
    expect: {deny: [mr/policies-supported]}
  - name: "policies-supported: in any order"
    object: {spec: {managementPolicies: [Update, Observe, Create]}}

  - name: "orphan-overridden: Delete beats Orphan"
    object: {spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Create, Delete]}}
    expect: {deny: [mr/orphan-overridden]}
  - name: "orphan-overridden: Orphan beats the star"
    object: {spec: {deletionPolicy: Orphan, managementPolicies: ["*"]}}

  - name: "secret-collision: with another kind"
    object: &writes {spec: {writeConnectionSecretToRef: {name: conn, namespace: infra}}}
    peers: [{<<: *writes, apiVersion: sql.gcp.upbound.io/v1, kind: User, metadata: {name: admin}}]
    expect: {deny: [mr/secret-collision], messages: [User admin already writes the Secret "conn"]}
  - name: "secret-collision: one resource on its way to a new kind"
    object: {<<: *writes, metadata: &named {annotations: {crossplane.io/external-name: a}}}
    peers: [{<<: *writes, apiVersion: net.gcp.m.upbound.io/v1, metadata: {<<: *named, name: moved}}]
  - name: "secret-collision: another namespace"
    object: *writes
    peers: [{metadata: {name: pods}, spec: {writeConnectionSecretToRef: {name: conn, namespace: lab}}}]

  - name: "identifier-change: the region, which is not reported as a replacement too"
    oldObject: {}
    object: {spec: {forProvider: {region: south}}}
    expect: {warn: [mr/identifier-change], messages: ['spec.forProvider.region: changing "north" to "south"']}
  - name: "identifier-change: set for the first time"
    oldObject: {spec: {forProvider: {region: null, label: a}}}
    object: {spec: {forProvider: {label: b}}}

  - name: "replace-change: the range"
    oldObject: {}
    object: {spec: {forProvider: {range: large}}}
    expect: {warn: [mr/replace-change], messages: ['spec.forProvider.range: changing "small" to "large"']}
  - name: "replace-change: only observed"
    oldObject: {}
    object: {spec: {forProvider: {range: large}, managementPolicies: [Observe]}}

  - name: "external-name-change: another name"
    oldObject: {metadata: *named}
    object: &renamed {metadata: {annotations: {crossplane.io/external-name: b}}}
    expect: {warn: [mr/external-name-change], messages: [orphans the cloud resource "a"]}
  - name: "external-name-change: removed"
    oldObject: {metadata: *named}
    expect: {warn: [mr/external-name-change]}
  - name: "external-name-change: a file, beside the stored object that the provider named"
    oldObject: {metadata: {<<: *named, uid: a1}}
  - name: "external-name-change: by the provider"
    user: system:serviceaccount:crossplane-system:provider-net
    oldObject: {metadata: *named}
    object: *renamed

  - name: "duplicate-external-name: in one region"
    object: {metadata: *named}
    peers: [{metadata: &twin {<<: *named, name: pods}}]
    expect: {warn: [mr/duplicate-external-name], messages: [pods manages "a" too]}
  - name: "duplicate-external-name: each differs in one thing"
    object: {metadata: *named}
    peers:
      - {metadata: *twin, spec: {forProvider: {region: south}}}
      - {metadata: {<<: *named, name: b}, spec: {forProvider: {project: lab}}}
      - {metadata: {<<: *named, name: c}, spec: {providerConfigRef: {name: lab}}}
      - {metadata: {<<: *named, name: d}, spec: {managementPolicies: [Observe]}}

  - name: "ref-edit-ignored: the resolved value stays"
    oldObject: &resolved {spec: {forProvider: {network: main-1, networkRef: {name: main}}}, status: {}}
    object: {spec: {forProvider: {network: main-1, networkRef: {name: second}}}}
    expect: {warn: [mr/ref-edit-ignored], messages: ["spec.forProvider.networkRef.name: has no effect once network is"]}
  - name: "ref-edit-ignored: the resolved value is cleared"
    oldObject: *resolved
    object: {spec: {forProvider: {networkRef: {name: second}}}}
  - name: "ref-edit-ignored: always resolved"
    oldObject: *resolved
    object: {spec: {forProvider: {network: main-1, networkRef: {name: second, policy: {resolve: Always}}}}}

  - name: "ref-missing: the config"
    lookups: []
    expect: {warn: [mr/ref-missing], messages: [there is no ProviderConfig "default"]}
  - name: "ref-missing: a single reference and one of a list"
    object: {spec: {forProvider: {networkRef: {name: mian}, routeRefs: [{name: out}, {name: in}]}}}
    lookups: &cluster
      - {apiVersion: example.com/v1, kind: ProviderConfig, metadata: {name: default}}
      - {apiVersion: net.example.com/v1, kind: Network, metadata: {name: main}, spec: {forProvider: {}}}
      - {apiVersion: net.example.com/v1, kind: Route, metadata: {name: out}, spec: {forProvider: {}}}
    expect:
      warn: [mr/ref-missing]
      messages: [there is no Network "mian", 'spec.forProvider.routeRefs[1].name: there is no Route "in"']
  - name: "ref-missing: one is there, and one is optional"
    object: {spec: {forProvider: {networkRef: {name: main}, routeRefs: [{name: in, policy: {resolution: Optional}}]}}}
    lookups: *cluster
  - name: "ref-missing: resolved already"
    object: {spec: {forProvider: {network: old-1, networkRef: {name: gone}}}}
    lookups: *cluster

  - name: "delete-destroys: by default"
    operation: DELETE
    expect: {warn: [mr/delete-destroys], messages: [destroys the Subnet "nodes"]}
  - name: "delete-destroys: orphaned"
    operation: DELETE
    object: {spec: {deletionPolicy: Orphan}}
  - name: "delete-destroys: owned by a composite"
    operation: DELETE
    object: {metadata: {ownerReferences: [{apiVersion: a.io/v1, kind: XNet, name: a, uid: a1, controller: true}]}}

  - name: "delete-hangs: paused"
    operation: DELETE
    object: {metadata: {annotations: {crossplane.io/paused: "true"}}}
    expect: {warn: [mr/delete-hangs], messages: [remove the annotation]}
  - name: "delete-hangs: protected"
    operation: DELETE
    object: {status: &protected {atProvider: {deletionProtection: true}}}
    expect: {warn: [mr/delete-hangs], messages: [it is protected]}
  - name: "delete-hangs: protected, but orphaned"
    operation: DELETE
    object: {spec: {deletionPolicy: Orphan}, status: *protected}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: cloud.grafana.crossplane.io/v1alpha1
  kind: Stack
  metadata: {name: shop}
  spec:
    forProvider: {name: Shop, slug: shop}
    writeConnectionSecretToRef: {name: conn, namespace: infra}
cases:
  - name: a Stack's mistakes are reported once
    object: {spec: {deletionPolicy: Orphan, managementPolicies: [Create, Delete]}}
    peers: [{metadata: {name: blog}, spec: {forProvider: {slug: blog}}}]
    expect: {deny: [stack/policies-supported, stack/orphan-overridden, stack/secret-collision]}
  - name: a Stack's delete is reported once
    operation: DELETE
    object: {metadata: {annotations: {crossplane.io/external-name: shop}}}
    expect: {warn: [stack/delete-destroys]}
  - name: a Stack cannot take the Secret of another kind
    peers: [{apiVersion: sql.gcp.upbound.io/v1, kind: User, metadata: {name: admin}}]
    expect: {deny: [mr/secret-collision]}
