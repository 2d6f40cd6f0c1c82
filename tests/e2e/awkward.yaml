# Scalars and shapes on which YAML readers disagree.
---
apiVersion: example.com/v1
kind: Scalars
metadata: {name: values, labels: {a: b}}
booleans: [y, Y, yes, Yes, YES, yEs, on, On, ON, oN, n, N, no, No, off, OFF, true, True, tRue, "yes", 'no']
nulls: [~, null, Null, NULL, nULL, "", '~', nil, None]
integers: [0777, 089, 00, 0o17, 0x1F, 0X1f, -0x1f, 0b101, 0b-1, 1_000, 1__0, 1_, _1, +1, -0, 0x, 0x_f]
large: [9007199254740993, 9223372036854775807, 9223372036854775808, -9223372036854775809, 0xffffffffffffffff]
floats: [1.0, 1., .5, -.5, .5_0, ._5, 1_0.5, 1e3, 1E+3, 1e-7, 1e20, 1e21, -0.0, 08.5, 1234567890123456789.0, 1e-400]
text: [123e4567, 1e, .e3, 1.2.3, 0x1p3, +inf, .Nan, 12:30, 190:20:30, =, <<, +, 10.0.0.0/8, 500m, 1Gi]
times: [2001-12-14, 2001-1-2, 2001-12-14T21:59:43.10-05:00, 2001-12-14 21:59:43]
tags: [!!str 1, !!int "3", !!float 3, !!bool yes, !!null "", !!binary aGk=, !!timestamp 2001-01-01, !own 3, ! 3]
escapes: "\e\0\_\N\L\x41\u00e9\U0001F600 it\'s"#a comment
empty:
---

---
apiVersion: example.com/v1
kind: Scalars
metadata: {name: keys, labels: {a: b}}
keys: {on: 1, N: 2, 010: 3, 0x10: 4, 1.50: 5, 1e6: 6, 3.14159265358979: 7, .inf: 8, 2001-12-14: 9, "<<": 10, "": 11}
one: &one {a: 1, b: &word yes}
two: &two {a: 2, c: *word}
merged:
  - {<<: *one, a: 0}
  - {a: 0, <<: *one}
  - {<<: [*two, *one]}
  - {<<: *two, <<: *one}
...
--- # blocks
apiVersion: v1
kind: List
items:
  - apiVersion: example.com/v1
    kind: Scalars
    metadata: {name: blocks, labels: {a: b}}
    literal: |
      one
        two

      --- three
    folded: >-
      one
      two

        three
    kept: |+
      one

    indented: |2
        one
    plain: one
      two
    quoted: 'one

      it''s'
---
{
	"apiVersion": "example.com/v1", "kind": "Scalars",
	"metadata": {"name": "json", "labels": {"a": "b"}},
	"numbers": [1.0, 1e2, -0, 0.1]
}
