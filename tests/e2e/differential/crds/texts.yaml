# Go's patterns, and every string format.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: texts.differential.crdgate.dev
spec:
  group: differential.crdgate.dev
  scope: Cluster
  names: {plural: texts, kind: Text}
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
                asciiClasses: {type: string, pattern: '^\d\w+\s?$'}
                boundary: {type: string, pattern: '\bcat\b', example: écat}
                hyphens: {type: string, pattern: '^[\w-.][+--]$', example: "-,"}
                braces: {type: string, pattern: '^{a{,2}}$', example: "{a{,2}}"}
                plainInClass: {type: string, pattern: '^[[a&&b~~]+$', example: "[&~"}
                escapes: {type: string, pattern: '\A\Qa.\E\<\101\x42\z', example: a.<AB}
                unicode: {type: string, pattern: '^[\p{L}\p{N}]{1,1000}\P{Greek}$'}
                flags: {type: string, pattern: '(?i)^k(?s:.)(?-i)[[:upper:]].$'}
                optionalRepeat: {type: string, pattern: '^(?P<n>a+)?b$'}
                bsonobjectid: {type: string, format: bsonobjectid}
                byte: {type: string, format: byte}
                cidr: {type: string, format: cidr}
                creditcard: {type: string, format: creditcard}
                date: {type: string, format: date}
                date-time: {type: string, format: date-time}
                duration: {type: string, format: duration}
                email: {type: string, format: email}
                hexcolor: {type: string, format: hexcolor}
                hostname: {type: string, format: hostname}
                ipv4: {type: string, format: ipv4}
                ipv6: {type: string, format: ipv6}
                isbn: {type: string, format: isbn}
                isbn10: {type: string, format: isbn10}
                isbn13: {type: string, format: isbn13}
                k8s-long-name: {type: string, format: k8s-long-name}
                k8s-short-name: {type: string, format: k8s-short-name}
                mac: {type: string, format: mac}
                password: {type: string, format: password}
                rgbcolor: {type: string, format: rgbcolor}
                ssn: {type: string, format: ssn}
                unknown: {type: string, format: unknown}
                uri: {type: string, format: uri}
                uuid: {type: string, format: uuid}
                uuid3: {type: string, format: uuid3}
                uuid4: {type: string, format: uuid4}
                uuid5: {type: string, format: uuid5}
