# What Crossplane adds to the schema of an XRD's version. The keys under `parts` are only there to be reused.
parts:
  - &string {type: string}
  - &time {type: string, format: date-time}
  - &named {type: object, required: [name], properties: {name: *string}}
  - &selector
    type: object
    required: [matchLabels]
    properties:
      matchLabels: {type: object, additionalProperties: *string}
  - &common
    compositionRef: *named
    compositionRevisionRef: *named
    compositionSelector: *selector
    compositionRevisionSelector: *selector
    compositionUpdatePolicy: {type: string, enum: [Automatic, Manual]}
  - &composite
    <<: *common
    resourceRefs:
      type: array
      x-kubernetes-list-type: atomic
      items:
        type: object
        required: [apiVersion, kind]
        properties: {apiVersion: *string, kind: *string, name: *string, namespace: *string}
  - &status
    conditions:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [type]
      items:
        type: object
        required: [lastTransitionTime, reason, status, type]
        properties:
          lastTransitionTime: *time
          message: *string
          observedGeneration: {type: integer, format: int64}
          reason: *string
          status: *string
          type: *string
  - &legacy-status
    <<: *status
    connectionDetails: {type: object, properties: {lastPublishedTime: *time}}
    claimConditionTypes: {type: array, x-kubernetes-list-type: set, items: *string}
  # Only Crossplane 1 has these, so they give way to an author's fields of the same name.
  - &crossplane-1
    publishConnectionDetailsTo: {x-kubernetes-preserve-unknown-fields: true}
    environmentConfigRefs: {x-kubernetes-preserve-unknown-fields: true}

Namespaced:
  spec:
    crossplane:
      type: object
      properties:
        <<: *common
        resourceRefs:
          type: array
          x-kubernetes-list-type: atomic
          items:
            type: object
            required: [apiVersion, kind]
            properties: {apiVersion: *string, kind: *string, name: *string}
  status: *status

Cluster:
  spec:
    crossplane: {type: object, properties: *composite}
  status: *status

LegacyCluster:
  spec:
    <<: *composite
    claimRef:
      type: object
      required: [apiVersion, kind, namespace, name]
      properties: {apiVersion: *string, kind: *string, namespace: *string, name: *string}
    writeConnectionSecretToRef:
      type: object
      required: [name, namespace]
      properties: {name: *string, namespace: *string}
  status: *legacy-status
  tolerated: {spec: *crossplane-1}

Claim:
  spec:
    <<: *common
    compositeDeletePolicy: {type: string, enum: [Background, Foreground]}
    resourceRef:
      type: object
      required: [apiVersion, kind, name]
      properties: {apiVersion: *string, kind: *string, name: *string}
    writeConnectionSecretToRef: *named
  status: *legacy-status
  tolerated: {spec: *crossplane-1}
