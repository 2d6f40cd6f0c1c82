# Built into crdgate. docs/policies.md explains the format, and tests/stack.yaml beside this file holds the cases.
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: stack
spec:
  description: |
    Guardrails for the Grafana Cloud `Stack` of Crossplane's Grafana provider. The namespaced kind has no
    `deletionPolicy`.

    - The **effective** value of a field is that of `spec.forProvider` if it is set, else that of `spec.initProvider`.
    - A Stack **may** Create or Update if `spec.managementPolicies` holds that word or `*`. Unset, it is `["*"]`.
    - It **will delete** if `managementPolicies` holds `Delete`, or holds `*` while `deletionPolicy` is not `Orphan`.
    - The **external name** is the annotation `crossplane.io/external-name`, if that is not empty.
    - **Observed** values are those in the stored object's `status.atProvider`.
    - A **late fill** is an update that sets an unset `forProvider` field of a Stack with an external name, by one
      of the accounts in `--provider-service-account`, or by any service account with `provider` in its name. The
      provider is then copying a value from the cloud, and to refuse it would stall every later change.

    There are no defaults. The provider has its own for `deleteProtection`, `waitForReadiness` and the timeout, and a
    value patched into `forProvider` would beat `initProvider`. There is no list of regions, which would go stale, and
    no freeze on the external name, which the provider rewrites.

  targets:
    - {group: cloud.grafana.crossplane.io, kind: Stack}
    - {group: cloud.grafana.m.crossplane.io, kind: Stack}

  # Each is evaluated at most once, and only if a rule gets as far as using it.
  variables:
    - name: policies
      expression: object.?spec.?managementPolicies.orValue(['*'])
    - name: mayCreate
      expression: "'*' in variables.policies || 'Create' in variables.policies"
    - name: mayUpdate
      expression: "'*' in variables.policies || 'Update' in variables.policies"
    - name: willDelete
      expression: >-
        'Delete' in variables.policies ||
        '*' in variables.policies && object.?spec.?deletionPolicy.orValue('') != 'Orphan'
    - name: slug # the effective one, or null
      expression: object.?spec.?forProvider.?slug.or(object.?spec.?initProvider.?slug).orValue(null)
    - name: waits
      expression: object.spec.?forProvider.?waitForReadiness.or(object.spec.?initProvider.?waitForReadiness).orValue(true)
    - name: externalName
      expression: object.?metadata.?annotations[?'crossplane.io/external-name'].orValue('')
    - name: before
      expression: oldObject.?spec.?forProvider.orValue({})
    - name: observed
      expression: oldObject.?status.?atProvider.orValue({})
    - name: observedRegion
      expression: variables.observed.?regionSlug.orValue('')
    - name: deletesStack
      expression: variables.willDelete && !has(object.metadata.deletionTimestamp)
    - name: providerUpdates # a late fill, wherever the field was unset
      expression: >-
        oldObject != null && variables.externalName != '' &&
        (request.byProvider || request.userInfo.username.matches('^system:serviceaccount:[^:]+:[^:]*provider'))

  rules:
    # What Grafana Cloud or Crossplane is sure to refuse, hours later.

    - id: slug-format
      description: >-
        A slug must be 2 to 29 lower-case letters and digits, starting with a letter. Grafana Cloud refuses any other,
        often with the misleading answer that it is already taken. It does not apply to a late fill, or to a Stack that
        may neither Create nor Update.
      field: [spec.forProvider.slug, spec.initProvider.slug]
      rule: >-
        self.matches('^[a-z][a-z0-9]{1,28}$') ||
        !(variables.mayCreate || variables.mayUpdate) ||
        variables.providerUpdates && path.startsWith('spec.forProvider') && !has(variables.before.slug)
      messageExpression: >-
        strings.quote(self) + ' is not a slug that Grafana Cloud accepts: use 2 to 29 lower-case letters and digits,
        starting with a letter'

    - id: name-empty
      description: >-
        The effective name of a Stack that may Create or Update must not be empty. The schema only asks that the field
        be there.
      field: [spec.forProvider.name, spec.initProvider.name]
      rule: >-
        self != '' ||
        !(variables.mayCreate || variables.mayUpdate) ||
        path.startsWith('spec.initProvider') && object.spec.?forProvider.?name.hasValue()
      message: '"" is not a name that Grafana Cloud accepts: write the name to show for the stack'

    - id: labels-count
      description: >-
        A stack has at most 10 labels. The Terraform provider has a validator for this, which Crossplane never runs.
        It does not apply to a late fill, or to an update that leaves no more than there were.
      field: [spec.forProvider.labels, spec.initProvider.labels]
      rule: >-
        size(self) <= 10 ||
        variables.providerUpdates && path.startsWith('spec.forProvider') && !has(variables.before.labels)
      # Only more than before is worse.
      identity: "oldSelf == null ? size(self) : [size(self), size(oldSelf)].max()"
      messageExpression: >-
        '%d labels are more than the 10 that Grafana Cloud accepts: remove %d'.format([size(self), size(self) - 10])

    - id: labels-format
      description: >-
        A label's key and value must each be one or more ASCII letters, digits, `/`, `-`, `.` and `_`. The Terraform
        provider has a validator for this, which Crossplane never runs. It does not apply to a late fill.
      field: ["spec.forProvider.labels[*]", "spec.initProvider.labels[*]"]
      rule: >-
        key.matches('^[a-zA-Z0-9/._-]+$') && self.matches('^[a-zA-Z0-9/._-]+$') ||
        variables.providerUpdates && path.startsWith('spec.forProvider') && !has(variables.before.labels)
      messageExpression: >-
        (key.matches('^[a-zA-Z0-9/._-]+$') ? 'the value ' + strings.quote(self) : 'the key ' + strings.quote(key)) +
        ' would be refused by Grafana Cloud: use one or more letters, digits, "/", "-", "." and "_"'

    - id: timeout-format
      description: >-
        `waitForReadinessTimeout` must be empty or a Go duration, such as `5m`, and above zero unless the effective
        `waitForReadiness` is false. The provider reads anything else as 0, stops waiting at once, and reports the
        create as failed.
      field: [spec.forProvider.waitForReadinessTimeout, spec.initProvider.waitForReadinessTimeout]
      when: self != ''
      rule: >-
        self.matches(r'^[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$') &&
        (duration(self) > duration('0s') ? true : !variables.waits)
      messageExpression: >-
        strings.quote(self) + ' leaves the stack no time to start, so its create would be reported as failed: write a
        duration above zero in h, m or s, such as "5m" or "1h30m"'
      # For a duration of over 292 years, on which duration() fails.
      message: write a duration such as "5m" or "1h30m"

    - id: policies-supported
      description: >-
        Crossplane supports only some sets of `managementPolicies`: none; `*` alone; `Observe` and `Create` with any of
        `Update`, `Delete` and `LateInitialize`; `Observe` with `Update`, `LateInitialize`, both or neither; and
        `Observe` with `Delete`. With any other set it reconciles nothing, not even a deletion.
      field: spec.managementPolicies
      rule: >-
        self.all(p, p == '*') ||
        'Observe' in self && (
          'Create' in self ? sets.contains(['Observe', 'Create', 'Update', 'Delete', 'LateInitialize'], self) :
          'Delete' in self ? sets.contains(['Observe', 'Delete'], self) :
          sets.contains(['Observe', 'Update', 'LateInitialize'], self))
      identity: self.distinct().sort()
      messageExpression: >-
        'Crossplane does not support [%s] and would reconcile nothing, not even a deletion: %s'.format([
          self.join(', '),
          '*' in self ? 'write "*" alone, or list the actions without it' :
          !('Observe' in self) ? 'add Observe' :
          'Delete' in self && !('Create' in self) ? 'add Create, or remove Delete' :
          'use only Observe, Create, Update, Delete and LateInitialize'])

    - id: orphan-overridden
      description: >-
        `deletionPolicy: Orphan` does nothing while `managementPolicies` holds `Delete`. The stack that was meant to be
        kept is deleted with the object.
      field: spec.deletionPolicy
      rule: self != 'Orphan' || !('Delete' in variables.policies)
      message: >-
        "Orphan" is overridden by Delete in spec.managementPolicies, so the stack would be deleted all the same: remove
        Delete there to keep it

    - id: secret-ref-format
      description: >-
        The connection Secret's name must be a DNS subdomain, and its namespace a DNS label. Crossplane writes the
        Secret before it makes the stack, so with a bad name the stack is never made.
      field: [spec.writeConnectionSecretToRef.name, spec.writeConnectionSecretToRef.namespace]
      rule: >-
        !format.dns1123Label().validate(self).hasValue() ||
        path.endsWith('.name') && !format.dns1123Subdomain().validate(self).hasValue()
      messageExpression: >-
        '%s cannot name a %s, so the stack would never be made: use at most %s, starting and ending with a letter or
        digit'.format([strings.quote(self)] + (path.endsWith('.name') ?
          ['Secret', '253 lower-case letters, digits, "-" and "."'] :
          ['namespace', '63 lower-case letters, digits and "-"']))

    - id: region-change
      description: >-
        A Stack that may Update cannot be moved from its observed region. The provider would have to replace the stack,
        refuses to, and stalls all other changes too. Going back to the observed region, or leaving the field out, is
        fine.
      operations: [UPDATE]
      field: spec.forProvider.regionSlug
      when: variables.mayUpdate && variables.observedRegion != ''
      rule: self in ['', variables.observedRegion, variables.before.?regionSlug.orValue('')]
      messageExpression: >-
        'cannot be changed from %s to %s, and the provider would stall on every later change: create a second Stack and
        migrate to it'.format([strings.quote(variables.observedRegion), strings.quote(self)])

    - id: delete-protected
      description: >-
        A Stack that will delete cannot be deleted while its observed `deleteProtection` is true. It would hang in
        Terminating, where the provider no longer applies a change that turns the protection off. It does not apply to
        a Stack that is terminating already.
      operations: [DELETE]
      when: variables.deletesStack
      rule: "!variables.observed.?deleteProtection.orValue(false)"
      message: >-
        the stack has delete protection, so this object would hang in Terminating: set spec.forProvider.deleteProtection
        to false and wait until status.atProvider shows it, or keep the stack by taking Delete and "*" out of
        spec.managementPolicies

    # What another Stack has taken. These need peers, which a standalone server does not have.

    - id: duplicate-slug
      description: >-
        Slugs are global, so a Stack that may Create and has no external name cannot have the effective slug of another.
        To manage a stack that exists, give its slug as the external name. A Stack that may not Create and has observed
        nothing holds no slug.
      field: [spec.forProvider.slug, spec.initProvider.slug]
      peers:
        key: "variables.mayCreate || size(object.?status.?atProvider.orValue({})) > 0 ? variables.slug : null"
      rule: >-
        size(peers) == 0 ||
        !variables.mayCreate || variables.externalName != '' ||
        path.startsWith('spec.initProvider') && object.spec.?forProvider.?slug.hasValue()
      message: another Stack already has this slug, so Grafana Cloud would refuse this one; choose another slug
      messageExpression: >-
        '%s is already the slug of Stack %s%s, so Grafana Cloud would refuse this one: choose another slug'.format([
          strings.quote(self), peers[0].namespace == '' ? '' : peers[0].namespace + '/', peers[0].name])

    - id: secret-collision
      description: >-
        Two Stacks cannot write one connection Secret: the first owns it, and the second stack is never created. A
        reference with no namespace means the Stack's own.
      field: spec.writeConnectionSecretToRef
      when: has(self.name)
      peers:
        key: "[self.?namespace.orValue('') != '' ? self.namespace : request.namespace, self.name]"
      rule: size(peers) == 0
      message: another Stack already writes this Secret, so this stack would never be created; choose another name
      messageExpression: >-
        'Stack %s%s already writes the Secret %s, so this stack would never be created: choose another name'.format([
          peers[0].namespace == '' ? '' : peers[0].namespace + '/', peers[0].name, strings.quote(self.name)])

    # What may be meant, and is costly if it is not.

    - id: region-edit
      description: >-
        The region of a Stack that may Update changes, and none is observed. That is fine before the stack exists, and
        stalls it afterwards. Files in Git have no status, so this is what they show in place of `stack/region-change`.
      action: warn
      operations: [UPDATE]
      field: spec.forProvider.regionSlug
      when: variables.mayUpdate && variables.observedRegion == ''
      rule: oldSelf == '' || self in ['', oldSelf]
      messageExpression: >-
        'changes from %s to %s, which stalls the provider if the stack exists: in that case create a second Stack and
        migrate to it'.format([strings.quote(oldSelf), strings.quote(self)])

    - id: slug-change
      description: >-
        A new `forProvider.slug` on a Stack that may Update renames the stack, and its URLs with it. Going back to the
        observed slug is fine.
      action: warn
      operations: [UPDATE]
      field: spec.forProvider.slug
      when: self != oldSelf && variables.mayUpdate
      rule: oldSelf == '' || self in ['', variables.observed.?slug.orValue('')]
      messageExpression: >-
        'changing %s to %s renames the stack and its URLs: update whatever links to it, or keep the slug and change the
        name'.format([strings.quote(oldSelf), strings.quote(self)])

    - id: protection-off
      description: >-
        `forProvider.deleteProtection` becomes false on a Stack that will delete. From then on, deleting the object
        deletes the stack and its data.
      action: warn
      operations: [UPDATE]
      field: spec.forProvider.deleteProtection
      when: self == false && variables.willDelete
      rule: "!variables.before.?deleteProtection.orValue(true)"
      message: false lets a delete of this object destroy the stack and its data; write true unless that is the plan

    - id: delete-destroys
      description: >-
        The Stack will delete, has an external name and is not observed to be protected, so the stack and its data go
        with the object. A Stack on a base branch that may Create is taken to exist, with or without an external name.
        It does not apply to a Stack that is terminating already.
      action: warn
      operations: [DELETE]
      when: variables.deletesStack && (variables.externalName != '' || request.oldFromFile && variables.mayCreate)
      rule: variables.observed.?deleteProtection.orValue(false)
      messageExpression: >-
        'this also deletes the Grafana Cloud stack %s and all its data; to keep a stack, first take Delete and "*" out
        of spec.managementPolicies'.format([strings.quote(variables.externalName != '' ? variables.externalName :
          variables.slug != null ? variables.slug : request.name)])

    - id: external-name-mismatch
      description: >-
        A new Stack that may Update has an external name that is neither a numeric id nor its effective slug. It adopts
        the stack of that name and renames it, which is what a copied manifest does by accident.
      action: warn
      operations: [CREATE]
      field: metadata.annotations['crossplane.io/external-name']
      when: variables.mayUpdate && variables.slug != null
      rule: self == variables.slug || self.matches('^[0-9]*$')
      messageExpression: >-
        'adopts the stack %s and renames it to %s: remove the annotation to make a new stack, or make the two
        agree'.format([strings.quote(self), strings.quote(variables.slug)])

    - id: observe-needs-name
      description: >-
        A Stack that may not Create and has no external name has nothing to observe. An empty `managementPolicies`
        pauses it, and is fine.
      action: warn
      field: spec.managementPolicies
      rule: variables.mayCreate || size(self) == 0 || variables.externalName != ''
      identity: "'no external name'" # other policies that still lack Create make nothing worse
      messageExpression: >-
        '[%s] cannot create a stack, and none is named to observe: set the annotation crossplane.io/external-name to its
        slug, or add Create'.format([self.join(', ')])

    - id: url-format
      description: A `url` that is not empty should be `http://` or `https://` and a host.
      action: warn
      field: [spec.forProvider.url, spec.initProvider.url]
      schema: {pattern: '^$|^https?://[^\s/?#:][^\s/?#]*([/?#]|$)'}
      messageExpression: >-
        strings.quote(self) + ' is not a URL, so Grafana Cloud may refuse it: write the scheme and the host, as in
        "https://grafana.example.com"'

    - id: paused-value
      description: Only the exact value `true` of the annotation `crossplane.io/paused` pauses a Stack.
      action: warn
      field: metadata.annotations['crossplane.io/paused']
      schema: {enum: ["true", "false"]}
      messageExpression: >-
        strings.quote(self) + ' does not pause the Stack, so the provider goes on changing it: write "true" or "false"'
