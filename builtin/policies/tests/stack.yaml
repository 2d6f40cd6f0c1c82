# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: cloud.grafana.crossplane.io/v1alpha1
  kind: Stack
  metadata: {name: shop}
  spec:
    forProvider: {name: Shop, slug: shop, regionSlug: eu}
cases:
  - name: a plain Stack passes, and gets no default in forProvider
    expect:
      defaults: {spec.forProvider: {name: Shop, slug: shop, regionSlug: eu}}
  - name: a Stack of another group is left alone
    object: {apiVersion: pulumi.com/v1, spec: {forProvider: {slug: my-shop}}}

  - name: "slug-format: a dash"
    object: &bad-slug {spec: {forProvider: {slug: my-shop}}}
    expect: {deny: [stack/slug-format], messages: ['"my-shop" is not a slug']}
  - name: "slug-format: one letter, in initProvider"
    object: {spec: {initProvider: {slug: s}}}
    expect: {deny: [stack/slug-format]}
  - name: "slug-format: 30 characters"
    object: {spec: {forProvider: {slug: s12345678901234567890123456789}}}
    expect: {deny: [stack/slug-format]}
  - name: "slug-format: 29 characters"
    object: {spec: {forProvider: {slug: s1234567890123456789012345678}}}
  - name: "slug-format: only observed"
    object: &observed-bad-slug
      metadata: {annotations: {crossplane.io/external-name: my-shop}}
      spec: {forProvider: {slug: my-shop}, managementPolicies: [Observe]}
  - name: "slug-format: observed until now"
    oldObject: *observed-bad-slug
    object: {spec: {forProvider: {slug: my-shop}, managementPolicies: [Observe, Create]}}
    expect: {deny: [stack/slug-format]}
  - name: "slug-format: stored before the rule, and edited elsewhere"
    oldObject: *bad-slug
    object: {spec: {forProvider: {slug: my-shop, description: Web shop}}}

  - name: "name-empty: in forProvider"
    object: {spec: {forProvider: {name: ""}, initProvider: {name: Shop}}}
    expect: {deny: [stack/name-empty]}
  - name: "name-empty: in initProvider alone"
    object: {spec: {forProvider: {name: null}, initProvider: {name: ""}}}
    expect: {deny: [stack/name-empty]}
  - name: "name-empty: in initProvider, where forProvider wins"
    object: {spec: {initProvider: {name: ""}}}

  - name: "labels-count: 11"
    object: &eleven {spec: {forProvider: {labels: {a: v, b: v, c: v, d: v, e: v, f: v, g: v, h: v, i: v, j: v, k: v}}}}
    expect: {deny: [stack/labels-count], messages: [remove 1]}
  - name: "labels-count: 10 in each place"
    object:
      spec:
        forProvider: {labels: &ten {a: v, b: v, c: v, d: v, e: v, f: v, g: v, h: v, i: v, j: v}}
        initProvider: {labels: *ten}
  - name: "labels-count: from 11 to 12"
    oldObject: *eleven
    object: &twelve {spec: {forProvider: {labels: {<<: *ten, k: v, l: v}}}}
    expect: {deny: [stack/labels-count], messages: [remove 2]}
  - name: "labels-count: from 12 to 11"
    oldObject: *twelve
    object: *eleven

  - name: "labels-format: a bad key and an empty value"
    object: {spec: {forProvider: {labels: {"a:b": c}}, initProvider: {labels: {team: ""}}}}
    expect: {deny: [stack/labels-format], messages: ['the key "a:b"', 'the value ""']}
  - name: "labels-format: every sign that is allowed"
    object: {spec: {forProvider: {labels: {a.io/B_c-1: x/Y_z-1.2}}}}
  - name: "labels-format: a good label joins a stored bad one"
    oldObject: &bad-label {spec: {forProvider: {labels: {team: web shop}}}}
    object: {spec: {forProvider: {labels: {team: web shop, env: prod}}}}
  - name: "labels-format: a stored bad value excuses no other"
    oldObject: *bad-label
    object: {spec: {forProvider: {labels: {team: web site}}}}
    expect: {deny: [stack/labels-format]}

  - name: "timeout-format: days"
    object: {spec: {forProvider: {waitForReadinessTimeout: 1d, waitForReadiness: false}}}
    expect: {deny: [stack/timeout-format], messages: ['"1d"']}
  - name: "timeout-format: negative, and forProvider waits"
    object:
      spec:
        forProvider: {waitForReadiness: true}
        initProvider: {waitForReadinessTimeout: -5m, waitForReadiness: false}
    expect: {deny: [stack/timeout-format]}
  - name: "timeout-format: more hours than a duration holds"
    object: {spec: {forProvider: {waitForReadinessTimeout: 9999999h, waitForReadiness: false}}}
    expect: {deny: [stack/timeout-format], messages: [could not be evaluated]}
  - name: "timeout-format: zero, with no wait"
    object: {spec: {forProvider: {waitForReadinessTimeout: "0"}, initProvider: {waitForReadiness: false}}}
  - name: "timeout-format: empty, and all that Go reads"
    object: {spec: {forProvider: {waitForReadinessTimeout: ""}, initProvider: {waitForReadinessTimeout: +1.h.5m3µs}}}

  - name: "policies-supported: no Observe"
    object: {spec: {managementPolicies: [Create, Delete]}}
    expect: {deny: [stack/policies-supported], messages: [add Observe]}
  - name: "policies-supported: a star and more"
    object: {spec: {managementPolicies: ["*", Observe]}}
    expect: {deny: [stack/policies-supported]}
  - name: "policies-supported: any order, and twice"
    object: {spec: {managementPolicies: [Delete, Create, Observe, Create]}}
  - name: "policies-supported: none"
    object: {spec: {managementPolicies: []}}

  - name: "orphan-overridden: Delete is listed"
    object: {spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Create, Delete]}}
    expect: {deny: [stack/orphan-overridden]}
  - name: "orphan-overridden: a star respects Orphan"
    object: {spec: {deletionPolicy: Orphan}}

  - name: "secret-ref-format: an underscore"
    object: {spec: {writeConnectionSecretToRef: {name: shop_token, namespace: team-a}}}
    expect: {deny: [stack/secret-ref-format], messages: [cannot name a Secret]}
  - name: "secret-ref-format: a dot in the namespace"
    object: {spec: {writeConnectionSecretToRef: {name: token, namespace: team.a}}}
    expect: {deny: [stack/secret-ref-format], messages: [cannot name a namespace]}
  - name: "secret-ref-format: a dot in the name"
    object: {spec: {writeConnectionSecretToRef: {name: shop.token, namespace: team-a}}}

  - name: "duplicate-slug: a peer has it"
    peers: [{metadata: {name: first}}]
    expect: {deny: [stack/duplicate-slug], messages: [of Stack first]}
  - name: "duplicate-slug: a namespaced peer has it in initProvider"
    object: {spec: {forProvider: {slug: null}, initProvider: {slug: shop}}}
    peers:
      - apiVersion: cloud.grafana.m.crossplane.io/v1alpha1
        metadata: {namespace: team-a}
        spec: {forProvider: {slug: null}, initProvider: {slug: shop}}
    expect: {deny: [stack/duplicate-slug], messages: [of Stack team-a/shop]}
  - name: "duplicate-slug: a peer has it where it has no effect"
    peers: [{metadata: {name: first}, spec: {forProvider: {slug: first}, initProvider: {slug: shop}}}]
  - name: "duplicate-slug: the peer is terminating"
    peers: [{metadata: {name: first, deletionTimestamp: "2026-03-01T12:00:00Z"}}]
  - name: "duplicate-slug: the peer only waits to observe it"
    peers: [{metadata: {name: first}, spec: {managementPolicies: [Observe]}, status: {atProvider: {}}}]
  - name: "duplicate-slug: the peer has observed it"
    peers: [{metadata: {name: first}, spec: {managementPolicies: [Observe]}, status: {atProvider: {slug: shop}}}]
    expect: {deny: [stack/duplicate-slug]}
  - name: "duplicate-slug: it adopts the stack"
    object: {metadata: {annotations: {crossplane.io/external-name: shop}}}
    peers: [{metadata: {name: first}}]
  - name: "duplicate-slug: stored twice already"
    oldObject: {}
    object: {spec: {forProvider: {description: Web shop}}}
    peers: [{metadata: {name: first}}]

  - name: "secret-collision: a peer writes it"
    object: {spec: {writeConnectionSecretToRef: {name: token, namespace: team-a}}}
    peers:
      - &first-writes-token
        metadata: {name: first}
        spec: {forProvider: {slug: first}, writeConnectionSecretToRef: {name: token, namespace: team-a}}
    expect: {deny: [stack/secret-collision], messages: [Stack first already writes]}
  - name: "secret-collision: a namespaced Stack means its own namespace"
    object:
      apiVersion: cloud.grafana.m.crossplane.io/v1alpha1
      metadata: {namespace: team-a}
      spec: {writeConnectionSecretToRef: {name: token}}
    peers: [*first-writes-token]
    expect: {deny: [stack/secret-collision]}
  - name: "secret-collision: one name in two namespaces"
    object: {spec: {writeConnectionSecretToRef: {name: token, namespace: team-b}}}
    peers: [*first-writes-token]

  - name: "region-edit: nothing is observed"
    oldObject: {}
    object: {spec: {forProvider: {regionSlug: us}}}
    expect: {warn: [stack/region-edit], messages: ['from "eu" to "us"']}
  - name: "region-edit: set for the first time"
    oldObject: {spec: {forProvider: {regionSlug: ""}}}

  - name: "external-name-mismatch: another stack's slug"
    object: &adopts-prod {metadata: {annotations: {crossplane.io/external-name: prod}}}
    expect: {warn: [stack/external-name-mismatch], messages: ['"prod" and renames it to "shop"']}
  - name: "external-name-mismatch: a numeric id"
    object: {metadata: {annotations: {crossplane.io/external-name: "5527"}}}
  - name: "external-name-mismatch: set by an update"
    oldObject: {}
    object: *adopts-prod

  - name: "observe-needs-name: an empty external name"
    object: {metadata: {annotations: {crossplane.io/external-name: ""}}, spec: {managementPolicies: [Observe]}}
    expect: {warn: [stack/observe-needs-name]}
  - name: "observe-needs-name: it may create"
    object: {spec: {managementPolicies: [Observe, Create]}}

  - name: "url-format: no scheme"
    object: {spec: {forProvider: {url: grafana.example.com}}}
    expect: {warn: [stack/url-format]}
  - name: "url-format: no host"
    object: {spec: {initProvider: {url: "https:///shop"}}}
    expect: {warn: [stack/url-format]}
  - name: "url-format: empty, and with a port and a path"
    object: {spec: {forProvider: {url: ""}, initProvider: {url: "http://grafana.example.com:3000/shop"}}}

  - name: "paused-value: a capital"
    object: {metadata: {annotations: {crossplane.io/paused: "True"}}}
    expect: {warn: [stack/paused-value]}
  - name: "paused-value: false"
    object: {metadata: {annotations: {crossplane.io/paused: "false"}}}

  - name: "delete-destroys: it was never created"
    operation: DELETE
---
# A Stack that the provider has created.
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: cloud.grafana.crossplane.io/v1alpha1
  kind: Stack
  metadata:
    name: shop
    annotations: {crossplane.io/external-name: shop}
  spec:
    forProvider: {name: Shop, slug: shop, regionSlug: eu}
  status:
    atProvider: {slug: shop, regionSlug: eu, deleteProtection: true}
cases:
  - name: a late fill may hold what the rules refuse
    user: &provider system:serviceaccount:crossplane-system:provider-grafana-4f2a
    oldObject: &unfilled {spec: {forProvider: {slug: null}, initProvider: {slug: shop}}}
    object: &filled
      spec:
        forProvider: {slug: Old-Shop, labels: {a b: v, b: v, c: v, d: v, e: v, f: v, g: v, h: v, i: v, j: v, k: v}}
        initProvider: {slug: shop}
  - name: another controller makes no late fill
    user: system:serviceaccount:provider-system:kustomize-controller
    oldObject: *unfilled
    object: *filled
    expect: {deny: [stack/slug-format, stack/labels-count, stack/labels-format]}
  - name: a change of a set field is no late fill
    user: *provider
    oldObject: {spec: {forProvider: {labels: {env: prod}}}}
    object: *filled
    expect: {deny: [stack/slug-format, stack/labels-count, stack/labels-format], warn: [stack/slug-change]}
  - name: initProvider gets no late fill
    user: *provider
    oldObject: {}
    object: {spec: {initProvider: {labels: {a b: v}}}}
    expect: {deny: [stack/labels-format]}
  - name: a create is no late fill
    user: *provider
    object: {spec: {forProvider: {labels: {a b: v}}}}
    expect: {deny: [stack/labels-format]}

  - name: "policies-supported: Update and Delete with no Create"
    object: {spec: {managementPolicies: [Observe, Update, Delete]}}
    expect: {deny: [stack/policies-supported], messages: ["add Create, or remove Delete"]}
  - name: "policies-supported: Observe and Delete"
    object: {spec: {managementPolicies: [Observe, Delete]}}
  - name: "policies-supported: Observe, Update and LateInitialize"
    object: {spec: {managementPolicies: [Observe, Update, LateInitialize]}}

  - name: "region-change: to another"
    oldObject: {}
    object: &in-us {spec: {forProvider: {regionSlug: us}}}
    expect: {deny: [stack/region-change], messages: ['from "eu" to "us"']}
  - name: "region-change: set for the first time, to another"
    oldObject: &no-region {spec: {forProvider: {regionSlug: null}}}
    object: *in-us
    expect: {deny: [stack/region-change]}
  - name: "region-change: back to the observed one"
    oldObject: *in-us
  - name: "region-change: stored before the rule"
    oldObject: *in-us
    object: *in-us
  - name: "region-change: left out"
    oldObject: {}
    object: *no-region
  - name: "region-change: it may not Update"
    oldObject: {}
    object: {spec: {forProvider: {regionSlug: us, slug: store}, managementPolicies: [Observe]}}

  - name: "slug-change: to another"
    oldObject: {}
    object: &renamed {spec: {forProvider: {slug: store}}}
    expect: {warn: [stack/slug-change], messages: ['"shop" to "store"']}
  - name: "slug-change: back to the observed one"
    oldObject: *renamed

  - name: "protection-off: from unset"
    oldObject: {}
    object: &unprotected {spec: {forProvider: {deleteProtection: false}}}
    expect: {warn: [stack/protection-off]}
  - name: "protection-off: from true"
    oldObject: {spec: {forProvider: {deleteProtection: true}}}
    object: *unprotected
    expect: {warn: [stack/protection-off]}
  - name: "protection-off: off already"
    oldObject: *unprotected
    object: *unprotected
  - name: "protection-off: on an orphan"
    oldObject: {}
    object: {spec: {forProvider: {deleteProtection: false}, deletionPolicy: Orphan}}

  - name: "delete-protected: turned off, but not yet in the cloud"
    operation: DELETE
    object: *unprotected
    expect: {deny: [stack/delete-protected]}
  - name: "delete-protected: an orphan that lists Delete"
    operation: DELETE
    object: {spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Delete]}}
    expect: {deny: [stack/delete-protected]}
  - name: "delete-protected: an orphan"
    operation: DELETE
    object: {spec: {deletionPolicy: Orphan}}
  - name: "delete-protected: terminating already"
    operation: DELETE
    object: {metadata: {deletionTimestamp: "2026-03-01T12:00:00Z"}}

  - name: "delete-destroys: no status"
    operation: DELETE
    object: {status: null}
    expect: {warn: [stack/delete-destroys], messages: ['stack "shop"']}
  - name: "delete-destroys: it is only observed"
    operation: DELETE
    object: {spec: {managementPolicies: [Observe]}, status: {atProvider: {deleteProtection: false}}}
---
# The namespaced kind, with as little set as its schema allows.
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: cloud.grafana.m.crossplane.io/v1alpha1
  kind: Stack
  metadata: {name: shop}
  spec: {forProvider: {name: Shop}, initProvider: {slug: shop}}
cases:
  - name: no rule fails on a bare create
  - name: no rule fails on a bare delete
    operation: DELETE
  - name: it has no deletionPolicy
    object: {spec: {deletionPolicy: Orphan}}
    expect: {deny: [schema], messages: [spec.deletionPolicy]}
  - name: no rule fails on an update from a bare one
    oldObject: {}
    object:
      metadata: {annotations: {crossplane.io/paused: "true"}}
      spec:
        forProvider: {name: Shop, slug: shop, regionSlug: eu, deleteProtection: true, labels: null}
        managementPolicies: null
        writeConnectionSecretToRef: {name: token}
  - name: "slug-format: unset policies may create"
    object: {spec: {initProvider: {slug: my-shop}}}
    expect: {deny: [stack/slug-format]}
  - name: "delete-protected: unset policies will delete"
    operation: DELETE
    object: {spec: {forProvider: {}}, status: {atProvider: {deleteProtection: true}}}
    expect: {deny: [stack/delete-protected]}
  - name: an unknown word among the policies
    object: {spec: {managementPolicies: [Observe, Create, Import]}}
    expect: {deny: [schema], messages: [Import]}
