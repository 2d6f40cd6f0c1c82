# Every structural keyword.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: keywords.differential.crdgate.dev
spec:
  group: differential.crdgate.dev
  scope: Namespaced
  names: {plural: keywords, kind: Keyword}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                int32: {type: integer, format: int32}
                int64: {type: integer, format: int64, minimum: 0}
                float: {type: number, format: float}
                fraction: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: true}
                huge: {type: integer, maximum: 9007199254740992}
                fives: {type: integer, multipleOf: 5, minimum: -5, maximum: 20}
                tenths: {type: number, multipleOf: 0.1}
                short: {type: string, minLength: 2, maxLength: 3}
                narrow: {type: string, maxLength: 3, pattern: "^[a-z]+$", enum: [abc, de]}
                numberEnum: {type: number, enum: [0.5, 2]}
                onlyTrue: {type: boolean, enum: [true]}
                listEnum: {type: array, items: {type: integer}, enum: [[1], [1, 2]]}
                nullable: {type: string, nullable: true, minLength: 1}
                nullableEnum: {type: string, nullable: true, enum: [a, b]}
                required:
                  type: object
                  required: [plain, nullable, defaulted]
                  properties:
                    plain: {type: string}
                    nullable: {type: integer, nullable: true}
                    defaulted: {type: string, default: d}
                defaults:
                  type: object
                  properties:
                    nullable: {type: string, nullable: true, default: d}
                    nested:
                      type: object
                      default: {}
                      properties:
                        count: {type: integer, default: 1}
                        absent: {type: object, properties: {deep: {type: boolean, default: false}}}
                    items: {type: array, items: {type: string, default: d}}
                    values: {type: object, additionalProperties: {type: integer, default: 7}}
                    inValues:
                      type: object
                      additionalProperties: {type: object, properties: {weight: {type: number, default: 0.5}}}
                countedList: {type: array, minItems: 1, maxItems: 2, items: {type: integer, maximum: 3}}
                countedMap: {type: object, minProperties: 1, maxProperties: 2, additionalProperties: {type: integer, maximum: 3}}
                nullableItems: {type: array, items: {type: string, nullable: true}}
                grid: {type: array, items: {type: array, maxItems: 2, items: {type: integer, minimum: 1}}}
                stringSet: {type: array, x-kubernetes-list-type: set, items: {type: string, maxLength: 3}}
                numberSet: {type: array, x-kubernetes-list-type: set, items: {type: number}}
                objectSet:
                  type: array
                  x-kubernetes-list-type: set
                  items: {type: object, x-kubernetes-map-type: atomic, properties: {a: {type: integer}}}
                atomicPorts:
                  type: array
                  items: &port
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 3}
                      protocol: {type: string, default: TCP, enum: [TCP, UDP]}
                      number: {type: integer, maximum: 100}
                keyedPorts: &ports
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, protocol]
                  items: *port
                intOrString: {x-kubernetes-int-or-string: true}
                quantity:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: ^[0-9]+m?$
                  maximum: 3
                anything: {x-kubernetes-preserve-unknown-fields: true}
                open:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    closed: {type: object, properties: {a: {type: integer}}}
                empty: {type: object}
                anyValues: {type: object, additionalProperties: true}
                resource: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                typedResource:
                  type: object
                  x-kubernetes-embedded-resource: true
                  properties:
                    apiVersion: {type: string}
                    kind: {type: string}
                    metadata:
                      type: object
                      properties:
                        name: {type: string}
                        namespace: {type: string}
                        labels: {type: object, additionalProperties: {type: string}}
                    size: {type: integer, minimum: 1}
                oneOf:
                  type: object
                  properties: {a: {type: string}, b: {type: integer}, c: {type: boolean}}
                  oneOf: [{required: [a]}, {required: [b], properties: {b: {minimum: 2}}}]
                anyOf: {type: string, anyOf: [{format: ipv4}, {format: ipv6}, {maxLength: 1}], example: "::1"}
                allOf: {type: integer, allOf: [{minimum: 1}, {maximum: 3}]}
                not: {type: string, not: {enum: [a, web]}}
            status:
              type: object
              properties:
                phase: {type: string, enum: [Up, Down], default: Down}
                replicas: {type: integer, minimum: 1}
                ports: *ports
