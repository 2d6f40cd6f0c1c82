# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xsites.example.com}
spec:
  group: example.com
  names: {kind: XSite, plural: xsites}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {slug: {type: string}}}}}}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: apiextensions.crossplane.io/v1
  kind: Composition
  metadata: {name: site}
  spec:
    compositeTypeRef: {apiVersion: example.com/v1, kind: XSite}
    pipeline:
      - &step
        step: render
        functionRef: {name: patcher}
        input: &input
          apiVersion: pt.fn.crossplane.io/v1beta1
          kind: Resources
          resources:
            - &entry
              name: stack
              base: &base {apiVersion: cloud.grafana.crossplane.io/v1alpha1, kind: Stack}
              patches: [&patch {fromFieldPath: spec.slug, toFieldPath: spec.forProvider.slug}]
cases:
  - name: "input-incomplete: nothing to do"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: []
    expect: {deny: [comp/input-incomplete], messages: ['nothing to do']}
  - name: "input-incomplete: transforms"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - <<: *patch
                      transforms:
                        - {type: string, string: {fmt: "%s"}}
                        - {type: map, map: {}}
                        - {type: math, math: {type: Multiply}}
                        - {type: string, string: {type: Regexp, regexp: {}}}
    expect:
      deny: [comp/input-incomplete]
      messages:
        - 'transforms[0]: this transform needs "string.type"'
        - 'transforms[1]: this transform needs "map"'
        - 'needs "multiply"'
        - 'needs "regexp.match"'
  - name: "input-incomplete: patches"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {toFieldPath: spec.forProvider.slug}
                    - {type: PatchSet}
                    - {type: CombineFromComposite, combine: {strategy: string, string: {}, variables: [{}]}}
                    - {type: CombineToComposite, toFieldPath: spec.slug, combine: {strategy: string}}
    expect:
      deny: [comp/input-incomplete]
      messages:
        - 'patches[0]: this patch needs "fromFieldPath"'
        - '"patchSetName"'
        - '"toFieldPath"'
        - 'needs "combine.string"'
        - 'a variable needs'
  - name: "input-incomplete: an entry"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{name: a, connectionDetails: [{name: url, type: FromValue}]}]
    expect: {deny: [comp/input-incomplete], messages: ['a resource needs "base"', 'needs "value"']}
  - name: "input-incomplete: all that is needed"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - <<: *patch
                      transforms:
                        - {type: string, string: {type: TrimPrefix, trim: ""}}
                        - {type: string, string: {type: Join, join: {}}}
                        - {type: math, math: {type: ClampMin, clampMin: 0}}
  - name: "input-incomplete: the input of another function"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              apiVersion: example.com/v1
              resources: []

  - name: "patch-set: a misspelt name"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              patchSets: [{name: common, patches: [*patch]}]
              resources:
                - <<: *entry
                  patches:
                    - {type: PatchSet, patchSetName: commons}
    expect: {deny: [comp/patch-set], messages: ['no patch set "commons"']}
  - name: "patch-set: one within another"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              patchSets: [{name: common, patches: [{type: PatchSet, patchSetName: common}]}]
    expect: {deny: [comp/patch-set], messages: ['cannot use another']}
  - name: "patch-set: it is defined"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              patchSets: [{name: common, patches: [*patch]}]
              resources:
                - <<: *entry
                  patches:
                    - {type: PatchSet, patchSetName: common}

  - name: "path-syntax: stray dots and brackets"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {fromFieldPath: spec..slug, toFieldPath: "metadata.labels.[a]"}
                    - {fromFieldPath: "spec[slug", toFieldPath: "spec[]"}
    expect:
      deny: [comp/path-syntax]
      messages:
        - 'patches[0].fromFieldPath: '
        - 'patches[0].toFieldPath: '
        - 'patches[1].fromFieldPath: '
        - 'patches[1].toFieldPath: '
  - name: "path-syntax: dots in brackets"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {fromFieldPath: "spec[slug]", toFieldPath: "metadata.labels[example.com/a..b]"}

  - name: "base-schema: a number for a string"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, base: {<<: *base, spec: {forProvider: {name: 4}}}}]
    expect:
      deny: [comp/base-schema]
      messages:
        - 'resources[0].base.spec.forProvider.name: the Stack would be refused'
        - Invalid value
  - name: "base-schema: outside an enum"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, base: {<<: *base, spec: {deletionPolicy: Keep}}}]
    expect: {deny: [comp/base-schema], messages: ['deletionPolicy: ']}
  - name: "base-schema: a patch set writes over it"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              patchSets: [{name: common, patches: [*patch]}]
              resources: [{<<: *entry, base: {<<: *base, spec: {forProvider: {slug: 4}}}, patches: [{type: PatchSet, patchSetName: common}]}]
  - name: "base-schema: a later step may mend it"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, base: {<<: *base, spec: {forProvider: {name: 4}}}}]
          - {step: fix, functionRef: {name: fixer}, input: {apiVersion: example.com/v1, kind: Script}}

  - name: "scope: a cluster-scoped base"
    lookups: &namespaced
      - &function {apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: patcher}}
      - &xrd
        apiVersion: apiextensions.crossplane.io/v2
        kind: CompositeResourceDefinition
        metadata: {name: xsites.example.com}
        spec: {group: example.com, names: {kind: XSite, plural: xsites}, versions: [{name: v1, referenceable: true}]}
    expect: {deny: [comp/scope], messages: ['Stack of cloud.grafana.crossplane.io/v1alpha1 is cluster-scoped']}
  - name: "scope: a namespaced base"
    lookups: *namespaced
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, base: {<<: *base, apiVersion: cloud.grafana.m.crossplane.io/v1alpha1}}]
  - name: "scope: a legacy XRD"
    lookups: &legacy [*function, {<<: *xrd, apiVersion: apiextensions.crossplane.io/v1}]

  - name: "input-unknown: mergeOptions"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {<<: *patch, policy: {mergeOptions: {keepMapValues: true}}}
    expect: {warn: [comp/input-unknown], messages: ['policy.mergeOptions: ']}
  - name: "input-unknown: a map holds anything"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - <<: *patch
                      transforms:
                        - {type: map, map: {a: {b: 1}}}

  - name: "field-unknown: a read and a write"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {fromFieldPath: spec.slog, toFieldPath: spec.forProvider.slog}
    expect:
      warn: [comp/field-unknown]
      messages:
        - 'XSite has no "spec.slog", so this patch never runs'
        - 'Stack has no "spec.forProvider.slog", so this patch cannot'
  - name: "field-unknown: in a base"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, base: {<<: *base, spec: {forProvider: {slog: a}}}}]
    expect: {warn: [comp/field-unknown], messages: ['base.spec.forProvider.slog: ']}
  - name: "field-unknown: the other direction, a map and the environment"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {type: ToCompositeFieldPath, fromFieldPath: status.atProvider.slug, toFieldPath: spec.slug}
                    - {type: FromEnvironmentFieldPath, fromFieldPath: any.thing, toFieldPath: "spec.forProvider.labels[a.b]"}
  - name: "field-unknown: the kind is patched"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources:
                - <<: *entry
                  patches:
                    - {fromFieldPath: spec.slug, toFieldPath: kind}
                    - {fromFieldPath: spec.slug, toFieldPath: spec.other}

  - name: "resource-duplicate: two bases"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [*entry, *entry]
    expect: {warn: [comp/resource-duplicate], messages: ['resources[1].name: ']}
  - name: "resource-duplicate: the later only patches"
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [*entry, {name: stack, patches: [*patch]}]

  - name: "resource-removed: renamed"
    oldObject: {}
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, name: grafana}]
    expect: {warn: [comp/resource-removed], messages: ['"stack" is gone']}
  - name: "resource-removed: one is added"
    oldObject: {}
    object:
      spec:
        pipeline:
          - <<: *step
            input:
              <<: *input
              resources: [{<<: *entry, name: grafana}, *entry]

  - name: "ref-missing: the XRD and the Function"
    lookups: []
    expect: {warn: [comp/ref-missing], messages: ['no XRD defines XSite', 'there is no Function "patcher"']}
  - name: "ref-missing: another version"
    object: {spec: {compositeTypeRef: {apiVersion: example.com/v2}}}
    lookups: *legacy
    expect: {warn: [comp/ref-missing], messages: ['only version v1 of XSite']}
  - name: "ref-missing: both are there"
    lookups: *legacy
