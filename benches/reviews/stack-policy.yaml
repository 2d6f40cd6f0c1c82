# The API server's own side of the benchmark: four of the guardrails, on forProvider alone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stack
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [cloud.grafana.crossplane.io], apiVersions: ["*"], resources: [stacks], operations: [CREATE, UPDATE]}
  variables:
    - {name: given, expression: object.spec.forProvider}
    - {name: labels, expression: "variables.given.?labels.orValue({})"}
  validations:
    - expression: "!has(variables.given.slug) || variables.given.slug.matches('^[a-z][a-z0-9]{1,28}$')"
      message: not a Grafana Cloud slug
    - expression: size(variables.labels) <= 10
      message: more than 10 labels
    - expression: variables.labels.all(key, value, [key, value].all(text, text.matches('^[a-zA-Z0-9/._-]+$')))
      message: a label has other characters than Grafana Cloud takes
    - expression: "!(object.spec.deletionPolicy == 'Orphan' && 'Delete' in object.spec.managementPolicies)"
      message: the stack would be deleted despite Orphan
