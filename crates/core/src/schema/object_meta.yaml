# The fields of ObjectMeta. Go reads a null as the zero value, so all of them are nullable.
type: object
nullable: true
properties:
  name: &string {type: string, nullable: true}
  generateName: *string
  namespace: *string
  selfLink: *string
  uid: *string
  resourceVersion: *string
  generation: &integer {type: integer, nullable: true}
  creationTimestamp: &time {type: string, format: date-time, nullable: true}
  deletionTimestamp: *time
  deletionGracePeriodSeconds: *integer
  labels: &strings {type: object, nullable: true, additionalProperties: *string}
  annotations: *strings
  finalizers: {type: array, nullable: true, items: *string}
  ownerReferences:
    type: array
    nullable: true
    items:
      type: object
      nullable: true
      properties:
        apiVersion: *string
        kind: *string
        name: *string
        uid: *string
        controller: &boolean {type: boolean, nullable: true}
        blockOwnerDeletion: *boolean
  managedFields: {type: array, nullable: true, x-kubernetes-preserve-unknown-fields: true}
