# Every CEL library. Each example passes its rules, and the generator starts from it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: expressions.differential.crdgate.dev
spec:
  group: differential.crdgate.dev
  scope: Cluster
  names: {plural: expressions, kind: Expression}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                arithmetic:
                  type: object
                  properties: {a: {type: integer}, b: {type: integer, nullable: true}}
                  example: {a: 7, b: 3}
                  x-kubernetes-validations:
                    - rule: self.a / self.b == 2 && self.a % self.b < 2 || self.a * self.b < 0
                overflow:
                  type: integer
                  example: 1
                  x-kubernetes-validations:
                    - rule: self + 1 > 0 && uint(self) < 9u && self < 7.5
                double:
                  type: number
                  example: 2
                  x-kubernetes-validations:
                    - rule: self * 2.0 <= 5.0 && int(self) > 0 && string(self).size() < 4
                conversions:
                  type: string
                  maxLength: 64
                  example: "10"
                  x-kubernetes-validations:
                    - rule: int(self) > 5 || double(self) < 1.0 || bool(self)
                text:
                  type: string
                  maxLength: 64
                  example: é-b
                  x-kubernetes-validations:
                    - rule: size(self) == 3 && self > 'b' && self.endsWith('b') && !self.contains('.')
                cases:
                  type: string
                  maxLength: 64
                  example: aé
                  x-kubernetes-validations:
                    - rule: self.lowerAscii() == self.trim() && self.upperAscii().startsWith('A')
                pieces:
                  type: string
                  maxLength: 64
                  example: é/b/c
                  x-kubernetes-validations:
                    - rule: self.split('/', 2)[1].replace('/', '').size() == 2 && self.charAt(0) == 'é'
                indexes:
                  type: string
                  maxLength: 64
                  example: ébcb
                  x-kubernetes-validations:
                    - rule: self.indexOf('b') == 1 && self.lastIndexOf('b') < 4 && self.substring(1, 3) == 'bc'
                formatting:
                  type: string
                  maxLength: 64
                  example: a
                  x-kubernetes-validations:
                    - rule: "'%s=%d'.format([strings.quote(self), 1]).size() < 7"
                regex:
                  type: string
                  maxLength: 64
                  example: a12b3
                  x-kubernetes-validations:
                    - rule: self.matches(r'^\w+$') && self.find('[0-9]+') == '12' && self.findAll('[0-9]+').size() == 2
                ownPattern:
                  type: string
                  maxLength: 64
                  example: a+
                  x-kubernetes-validations:
                    - rule: "'aa'.matches(self)"
                macros:
                  type: array
                  maxItems: 16
                  items: {type: integer}
                  example: [1, 2]
                  x-kubernetes-validations:
                    - rule: self.all(x, x > 0) && self.exists(x, 6 / (x - 1) > 2) && self.exists_one(x, x == 1)
                mapping:
                  type: array
                  maxItems: 16
                  items: {type: integer}
                  example: [1, 2]
                  x-kubernetes-validations:
                    - rule: self.filter(x, x > 1).map(x, x * 2) + [0] == [4, 0] || self[2] == 2
                aggregates:
                  type: array
                  maxItems: 16
                  items: {type: integer}
                  example: [1, 2]
                  x-kubernetes-validations:
                    - rule: self.isSorted() && self.sum() < 6 && self.min() < self.max() && self.indexOf(3) < 0
                joining:
                  type: array
                  maxItems: 16
                  items: {type: string, maxLength: 64}
                  example: [a, web]
                  x-kubernetes-validations:
                    - rule: self.join(',').size() < 8 && self.join() != '' && size(self) in [1, 2]
                sets:
                  type: array
                  maxItems: 16
                  items: {type: string, maxLength: 64}
                  example: [a]
                  x-kubernetes-validations:
                    - rule: sets.contains(['a', 'b', 'c'], self) && sets.intersects(self, ['a']) && !sets.equivalent(self, ['a', 'b'])
                twoVariables:
                  type: array
                  maxItems: 16
                  items: {type: integer}
                  example: [0, 1]
                  x-kubernetes-validations:
                    - rule: self.all(i, v, v >= i) && self.transformList(i, v, v > 0, i + v).size() < 3
                maps:
                  type: object
                  maxProperties: 16
                  additionalProperties: {type: integer}
                  example: {a: 1}
                  x-kubernetes-validations:
                    - rule: "'a' in self && !has(self.b) && self.all(k, self[k] < 4)"
                mapTransforms:
                  type: object
                  maxProperties: 16
                  additionalProperties: {type: integer}
                  example: {a: 1}
                  x-kubernetes-validations:
                    - rule: self.transformMap(k, v, v + 1).existsOne(k, v, v == 2)
                    - rule: "self.transformMapEntry(k, v, {v: k}).size() < 3"
                optionals:
                  type: object
                  properties: {a: {type: integer}, b: {type: integer, nullable: true}}
                  example: {a: 2}
                  x-kubernetes-validations:
                    - rule: self.?a.optMap(v, v > 1).orValue(true) && self.?a.or(self.?b).hasValue()
                    - rule: "[?self.?a, ?self.?b].size() == 1"
                optionalItems:
                  type: array
                  maxItems: 16
                  items: {type: integer}
                  example: [1]
                  x-kubernetes-validations:
                    - rule: self.first() == self.last() || self[?1].orValue(0) == 2
                presence:
                  type: object
                  properties: {a: {type: integer}, b: {type: integer, nullable: true}}
                  example: {a: 1}
                  x-kubernetes-validations:
                    - rule: has(self.a) != has(self.b)
                intOrString:
                  x-kubernetes-int-or-string: true
                  example: 50%
                  x-kubernetes-validations:
                    - rule: "type(self) == string ? self.endsWith('%') : self < 3"
                escapedNames:
                  type: object
                  properties: {namespace: {type: integer}, a-b.c/d__e: {type: integer}}
                  example: {namespace: 1, a-b.c/d__e: 2}
                  x-kubernetes-validations:
                    - rule: self.__namespace__ < self.a__dash__b__dot__c__slash__d__underscores__e
                timestamp:
                  type: string
                  format: date-time
                  example: "2026-03-29T01:30:00Z"
                  x-kubernetes-validations:
                    - rule: self > timestamp('2025-01-01T00:00:00Z') && self.getHours('Europe/Paris') != self.getHours() + 1
                date:
                  type: string
                  format: date
                  example: "2024-02-29"
                  x-kubernetes-validations:
                    - rule: self.getDayOfWeek() > 2 && (self + duration('24h')).getMonth() == 2
                duration:
                  type: string
                  format: duration
                  example: 90s
                  x-kubernetes-validations:
                    - rule: self.getSeconds() >= 90 && self < duration('48h')
                goDuration:
                  type: string
                  maxLength: 64
                  example: 1m30s
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1m')
                bytes:
                  type: string
                  format: byte
                  maxLength: 64
                  example: aGk=
                  x-kubernetes-validations:
                    - rule: size(self) < 6 || self == b'hello!'
                url:
                  type: string
                  maxLength: 64
                  example: "https://example.com:1/a%20b?k=1&k=2"
                  x-kubernetes-validations:
                    - rule: isURL(self) && url(self).getScheme() == 'https' && url(self).getHostname().endsWith('.com')
                    - rule: url(self).getPort() == '1' && url(self).getEscapedPath().size() == 6 && size(url(self).getQuery()['k']) == 2
                quantity:
                  type: string
                  maxLength: 64
                  example: 1.5Gi
                  x-kubernetes-validations:
                    - rule: isQuantity(self)
                    - rule: quantity(self).isGreaterThan(quantity('1Gi')) && quantity(self).asApproximateFloat() < 1e10
                quantitySums:
                  type: string
                  maxLength: 64
                  example: 2000m
                  x-kubernetes-validations:
                    - rule: quantity(self).add(quantity('500m')).sub(1).compareTo(quantity('1.5')) >= 0
                wholeQuantity:
                  type: string
                  maxLength: 64
                  example: 1k
                  x-kubernetes-validations:
                    - rule: quantity(self).isInteger() && quantity(self).asInteger() > 999
                ip:
                  type: string
                  maxLength: 64
                  example: 192.0.2.1
                  x-kubernetes-validations:
                    - rule: isIP(self)
                    - rule: ip(self).family() == 4 && ip(self).isGlobalUnicast() && cidr('192.0.0.0/16').containsIP(self)
                ipv6:
                  type: string
                  maxLength: 64
                  example: "fe80::1"
                  x-kubernetes-validations:
                    - rule: ip.isCanonical(self) && ip(self).isLinkLocalUnicast() && !ip(self).isLoopback()
                cidr:
                  type: string
                  maxLength: 64
                  example: 10.1.0.0/16
                  x-kubernetes-validations:
                    - rule: isCIDR(self)
                    - rule: cidr(self) == cidr(self).masked() && cidr(self).prefixLength() < 25 && cidr('10.0.0.0/8').containsCIDR(self)
                names:
                  type: string
                  maxLength: 64
                  example: a-b
                  x-kubernetes-validations:
                    - rule: "!format.dns1123Label().validate(self).hasValue()"
                    - rule: "!format.named('qualifiedName').value().validate(self).hasValue()"
                      reason: FieldValueForbidden
                    - rule: "!format.dns1035LabelPrefix().validate(self).hasValue()"
                      reason: FieldValueRequired
                semver:
                  type: string
                  maxLength: 64
                  example: 1.2.3-rc.1+b
                  x-kubernetes-validations:
                    - rule: isSemver(self) && semver(self).isGreaterThan(semver('1.2.3-rc.0')) && semver(self).minor() == 2
                looseSemver:
                  type: string
                  maxLength: 64
                  example: v01.2
                  x-kubernetes-validations:
                    - rule: isSemver(self, true) && semver(self, true).major() == 1
                reporting:
                  type: object
                  properties: {a: {type: integer}, b: {type: integer, nullable: true}}
                  example: {a: 1}
                  x-kubernetes-validations:
                    - rule: has(self.a)
                      reason: FieldValueRequired
                      fieldPath: .a
                      message: a is needed
                    - rule: "!has(self.b)"
                      reason: FieldValueDuplicate
                      fieldPath: "['b']"
                      messageExpression: "'b is beside %d'.format([self.a])"
                listEquality:
                  type: object
                  properties:
                    a: {type: array, maxItems: 8, x-kubernetes-list-type: set, items: {type: integer}}
                    b: {type: array, maxItems: 8, x-kubernetes-list-type: set, items: {type: integer}}
                  example: {a: [1, 2], b: [2, 1]}
                  x-kubernetes-validations:
                    - rule: self.a == self.b || size(self.a + self.b) == 3
                resource:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
                  example: {apiVersion: v1, kind: Pod, metadata: {name: a}}
                  x-kubernetes-validations:
                    - rule: self.kind == 'Pod' && self.metadata.name == 'a'
