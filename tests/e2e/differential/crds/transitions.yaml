# Rules on old values, and ratcheting around them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: transitions.differential.crdgate.dev
spec:
  group: differential.crdgate.dev
  scope: Namespaced
  names: {plural: transitions, kind: Transition}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: self.?status.?ready.orValue(0) <= self.?spec.?rising.orValue(3)
            - rule: has(self.spec) || !has(oldSelf.spec)
              fieldPath: .spec
          properties:
            spec:
              type: object
              properties:
                fixed: {type: string, maxLength: 8, x-kubernetes-validations: &fixed [{rule: self == oldSelf}]}
                fixedNullable: {type: integer, nullable: true, x-kubernetes-validations: *fixed}
                fixedTime: {type: string, format: date-time, x-kubernetes-validations: *fixed}
                fixedList: {type: array, maxItems: 4, items: {type: integer}, x-kubernetes-validations: *fixed}
                fixedSet:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: set
                  items: {type: integer}
                  x-kubernetes-validations: *fixed
                fixedOpen:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {a: {type: number, default: 1}}
                  x-kubernetes-validations: *fixed
                rising: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
                grandfathered:
                  type: integer
                  x-kubernetes-validations:
                    - {rule: self < 2 || oldSelf.orValue(0) >= 2, optionalOldSelf: true}
                byKey:
                  type: object
                  maxProperties: 4
                  additionalProperties: &counter
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 3}
                      count: {type: integer, maximum: 3, x-kubernetes-validations: [{rule: self >= oldSelf}]}
                      even: {type: integer, x-kubernetes-validations: [{rule: self % 2 == 0}]}
                    x-kubernetes-validations:
                      - {rule: has(self.count) || !has(oldSelf.count), reason: FieldValueForbidden}
                byName: &counters
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: *counter
                fixedByName:
                  <<: *counters
                  x-kubernetes-validations: *fixed
                unkeyed:
                  type: array
                  maxItems: 4
                  items:
                    type: object
                    properties:
                      even: {type: integer, x-kubernetes-validations: [{rule: self % 2 == 0}]}
                      small: {type: integer, maximum: 2}
            status:
              type: object
              properties:
                ready: {type: integer, minimum: 0}
                counters: *counters
