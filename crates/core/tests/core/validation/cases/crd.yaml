object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
refused:
  - {metadata.name: widget.example.com}
  - {spec.group: example, metadata.name: widgets.example}
  - {spec.group: example.k8s.io, metadata.name: widgets.example.k8s.io, at: metadata.annotations}
  - {spec.scope: Namespace}
  - {spec.names.kind: My_Widget, at: spec.names}
  - {spec.names.shortNames: [WG]}
  - {spec.names.categories: [""]}
  - {spec.preserveUnknownFields: true}
  - {spec.versions.0.name: V1}
  - {spec.versions.0.storage: false, at: spec.versions}
  - {spec.versions.0.schema: null}
  - {spec.versions.0.deprecationWarning: Use v2.}
  - {spec.versions.0.additionalPrinterColumns: [{name: Size, type: int, jsonPath: .spec.size}]}
  - {spec.versions.0.additionalPrinterColumns: [{name: Size, type: integer, jsonPath: spec.size}]}
  - {spec.versions.0.subresources.scale: {specReplicasPath: .status.a, statusReplicasPath: .status.a}}
  - {spec.versions.0.schema.openAPIV3Schema.oneOf: [{required: [spec]}], spec.versions.0.subresources.status: {}}
  - {spec.conversion: {strategy: Webhook}}
  - {spec.versions.0.schema.openAPIV3Schema: {properties: {spec: {type: object}}}}
  - {spec.versions.0.schema.openAPIV3Schema: {type: object, additionalProperties: {type: string}}}
  - {spec.versions.0.schema.openAPIV3Schema: {type: object, oneOf: [{properties: {spec: {minProperties: 1}}}]}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.metadata: {type: object, properties: {labels: {type: object}}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.metadata: {type: object, description: The metadata.}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {enum: [a]}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: array}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: array, items: {}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: array, items: {type: string}, uniqueItems: true}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, additionalProperties: false, properties: {a: {type: string}}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, x-kubernetes-preserve-unknown-fields: false}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, x-kubernetes-embedded-resource: true}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: string, anyOf: [{type: string}]}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, properties: {a: {type: string}}, default: {b: c}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: string, x-kubernetes-list-type: set}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: array, x-kubernetes-list-type: set, items: {type: object}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string}}}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: integer, x-kubernetes-validations: [{rule: "self >\n0"}]}}
allowed:
  - {metadata.finalizers: [cleanup]}
  - {spec.group: example.k8s.io, metadata.name: widgets.example.k8s.io, metadata.annotations: {api-approved.kubernetes.io: unapproved}}
  - {spec.versions.0.schema.openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}]}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, additionalProperties: true, properties: {a: {type: string}}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, oneOf: [{required: [a], properties: {b: {minLength: 1}}}]}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: object, default: {}, properties: {a: {type: string, default: b}}}}
  - {spec.versions.0.schema.openAPIV3Schema.properties.spec: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string, default: ""}}}}}
refusedUpdates:
  - {spec.scope: Cluster}
  - {spec.versions.0.name: v2, at: spec.versions}
allowedUpdates:
  - {spec.versions.0.storage: false, spec.versions.1: {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}}
