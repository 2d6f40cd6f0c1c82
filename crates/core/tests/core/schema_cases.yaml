# Each group has the schema of a Widget's `spec`, and writes with the findings that they must get.
# A write has the new `spec`, and for an update the `old` one.

- schema: {type: integer, minimum: 1, maximum: 9, exclusiveMaximum: true, multipleOf: 2}
  writes:
    - {spec: 8}
    - {spec: 10, says: ["spec: Invalid value: 10: spec in body should be less than 9"]}
    - spec: -1
      says:
        - "spec: Invalid value: -1: spec in body should be a multiple of 2"
        - "spec: Invalid value: -1: spec in body should be greater than or equal to 1"
    - {spec: "2", says: ['spec: Invalid value: "string": spec in body must be of type integer: "string"']}

- schema: {type: integer, maximum: 9007199254740992}
  writes:
    - {spec: 9007199254740992}
    - spec: 9007199254740993
      says: ["spec: Invalid value: 9007199254740993: spec in body should be less than or equal to 9007199254740992"]

- schema: {type: string, minLength: 2, maxLength: 3, pattern: '^\w+$|é'}
  writes:
    - {spec: ééé}
    - {spec: abcd, says: ["spec: Too long: may not be more than 3 bytes"]}
    - {spec: é, says: ['spec: Invalid value: "é": spec in body should be at least 2 chars long']}
    - {spec: "ü\n", says: ['spec: Invalid value: "ü\n": spec in body should match ''^\w+$|é''']}

- schema: {type: string, format: date-time, nullable: true}
  writes:
    - {spec: "2027-01-01T00:00:00Z"}
    - {spec: null}
    - {spec: soon, says: ['spec: Invalid value: "soon": spec in body must be of type date-time: "soon"']}

- schema: {x-kubernetes-int-or-string: true, enum: [1, a]}
  writes:
    - {spec: 1}
    - {spec: b, says: ['spec: Unsupported value: "b": supported values: "1", "a"']}

- schema:
    type: object
    properties: {a: {type: string}, b: {type: string}}
    oneOf: [{required: [a]}, {required: [b]}]
  writes:
    - {spec: {a: x}}
    - spec: {a: x, b: x}
      says: ['spec: Invalid value: "": "spec" must validate one and only one schema (oneOf). Found 2 valid alternatives']
    - spec: {}
      says:
        - 'spec: Invalid value: "": "spec" must validate one and only one schema (oneOf). Found none valid'
        - "spec.a: Required value"

# An invalid value may stay. In a plain list it may only if the whole list stays; a map list is matched by key.
- schema:
    type: object
    properties:
      a: &small {type: integer, maximum: 5}
      b: *small
      plain: {type: array, items: *small}
      keyed:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [name]
        items: {type: object, properties: {name: {type: string}, size: *small}}
  writes:
    - {old: {a: 9, b: 1}, spec: {a: 9, b: 2}}
    - {old: {a: 9}, spec: {a: 8}, says: ["spec.a: Invalid value: 8: spec.a in body should be less than or equal to 5"]}
    - {old: {plain: [9]}, spec: {plain: [9], b: 1}}
    - old: {plain: [9]}
      spec: {plain: [9, 1]}
      says: ["spec.plain[0]: Invalid value: 9: spec.plain[0] in body should be less than or equal to 5"]
    - {old: {keyed: [{name: x, size: 9}]}, spec: {keyed: [{name: z}, {name: x, size: 9}]}}
    - {spec: {keyed: [{name: x}, {name: x}, {name: x}]}, says: ['spec.keyed[1]: Duplicate value: {"name":"x"}']}
    - {old: {keyed: [{name: x}, {name: x}]}, spec: {keyed: [{name: z}, {name: z}]}}

# An unknown field is not counted, and one that an update leaves alone is no finding, even if its item moves.
- schema:
    type: object
    maxProperties: 1
    properties:
      items: {type: array, items: {type: object, properties: {size: {type: integer}}}}
      free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: object}}}
  writes:
    - {spec: {items: [], itmes: []}, says: ['spec.itmes: unknown field "spec.itmes"; did you mean "items"?']}
    - {spec: {free: {any: {thing: 1}}}}
    - {spec: {free: {known: {thing: 1}}}, says: ['spec.free.known.thing: unknown field "spec.free.known.thing"']}
    - {old: {items: [{extra: 1}]}, spec: {items: [{size: 1}, {extra: 1}]}}
    - {old: {items: [{extra: 1}]}, spec: {items: [{extra: 2}]}, says: ['spec.items[0].extra: unknown field "spec.items[0].extra"']}

- schema: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  writes:
    - {spec: {apiVersion: v1, kind: Pod, metadata: {name: "a:b"}, anything: 1}}
    - {spec: {kind: Pod}, says: ["spec.apiVersion: Required value"]}
    - spec: {apiVersion: v1, kind: Pod, metadata: {name: a/b, lables: {}}}
      says:
        - 'spec.metadata.lables: unknown field "spec.metadata.lables"; did you mean "labels"?'
        - 'spec.metadata.name: Invalid value: "a/b": may not contain ''/'''

- schema:
    type: object
    properties:
      size: {type: number, x-kubernetes-validations: [{rule: self * 2.0 < 10.0, messageExpression: "'%s is big'.format([self])"}]}
      mode: {type: string, enum: [a, b], x-kubernetes-validations: [{rule: self == oldSelf, message: is set once}]}
      note: {type: string}
    x-kubernetes-validations:
      - {rule: "!has(self.note) || has(self.size)", reason: FieldValueRequired, fieldPath: .size, message: a note needs it}
  writes:
    - {spec: {size: 2, mode: a}}
    - {spec: {size: 5.5}, says: ['spec.size: Invalid value: "number": 5.5 is big']}
    - {spec: {note: x}, says: ["spec.size: Required value: a note needs it"]}
    - {old: {size: 6}, spec: {size: 6, note: x}}
    - {old: {mode: a}, spec: {mode: b}, says: ['spec.mode: Invalid value: "string": is set once']}
    - {spec: {size: 6, mode: c}, says: ['spec.mode: Unsupported value: "c": supported values: "a", "b"']}

- schema:
    type: integer
    x-kubernetes-validations: [{rule: "oldSelf.hasValue() ? self >= oldSelf.value() : self == 1", optionalOldSelf: true, message: counts up}]
  writes:
    - {spec: 1}
    - {old: 1, spec: 2}
    - {spec: 2, says: ['spec: Invalid value: "integer": counts up']}
