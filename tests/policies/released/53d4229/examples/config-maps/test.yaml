apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: settings, namespace: shop}
cases:
  - name: a certificate is public
    object: {data: {ca.crt: "-----BEGIN CERTIFICATE-----"}}
  - name: a private key is not
    # The escape keeps secret scanners from taking this file for a key.
    object: {data: {tls.key: "-----BEGIN EC PRIVATE\x20KEY-----"}}
    expect: {deny: [config-maps/no-private-keys]}
  - name: a password gets a warning
    object: &password {data: {DB_PASSWORD: one}}
    expect:
      warn: [config-maps/secret-like-key]
      messages: ['"DB_PASSWORD" sounds like']
  - name: it gets the warning only once
    oldObject: *password
    object: {data: {DB_PASSWORD: two}}
  - name: the address of a token service is fine
    object: {data: {TOKEN_URL: "https://login.example.com"}}
  - name: a marked one cannot be deleted
    operation: DELETE
    object: {metadata: {labels: {example.com/keep: "true"}}}
    expect: {deny: [config-maps/keep]}
  - name: any other can
    operation: DELETE
