# What `crdgate editor-schema policy-test` prints. A test holds its keys to those that crdgate reads.
$schema: http://json-schema.org/draft-07/schema#
title: crdgate PolicyTest
type: object
additionalProperties: false
required: [apiVersion, kind, cases]
properties:
  apiVersion: {type: string, enum: [crdgate.dev/v1alpha1]}
  kind: {type: string, enum: [PolicyTest]}
  base: {description: Every case's objects are laid over this., type: object}
  cases:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        operation: {description: "By default UPDATE if there is an oldObject, and else CREATE.", type: string, enum: [CREATE, UPDATE, DELETE]}
        object: {description: "Laid over the base. A null removes a field.", type: object}
        oldObject: {description: "The stored object, laid over the base.", type: object}
        user: {type: string}
        groups: {$ref: "#/definitions/texts"}
        dryRun: {type: boolean}
        time: {description: "A date or a time, for overrides that end.", type: string}
        namespace:
          description: The object's Namespace, by name or with its metadata.
          type: [string, object]
          additionalProperties: false
          properties:
            name: {type: string}
            labels: &strings {type: object, additionalProperties: {type: string}}
            annotations: *strings
        peers: {description: "Other stored objects, each laid over the base.", type: array, items: {type: object}}
        lookups: {description: All the objects that lookups can find., type: array, items: {type: object}}
        params: {description: Params for ValidatingAdmissionPolicies., type: array, items: {type: object}}
        expect:
          description: By default, no finding at all.
          type: object
          additionalProperties: false
          properties:
            deny: {description: Exactly the rules that deny., $ref: "#/definitions/texts"}
            warn: {description: Exactly the rules that warn., $ref: "#/definitions/texts"}
            messages: {description: Each is part of some finding., $ref: "#/definitions/texts"}
            defaults: {description: "Values that the object has once defaults are filled in, by path.", type: object}
definitions:
  texts:
    anyOf: [{type: string}, {type: array, items: {type: string}}]
