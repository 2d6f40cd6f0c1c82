# Built into crdgate. docs/policies.md explains the format, and tests/comp.yaml beside this file holds the cases.
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: comp
  labels: {crdgate.dev/pack: crossplane}
spec:
  description: |
    Rules for Crossplane's `Composition`, and for the patches that it gives to function-patch-and-transform. Nothing
    checks a function's input when the Composition is stored, so a mistake fails every composite that uses it.

    - An **input** is the input of a pipeline step that has the kind `Resources` in `pt.fn.crossplane.io`. An **entry**
      is an item of its `resources`.
    - The **XRD** is the one that defines the kind in `compositeTypeRef`.

    The rules on fields need the schemas of the composite and of the bases, and pass over those that are not loaded.

  targets:
    - {group: apiextensions.crossplane.io, kind: Composition}

  lookups:
    - name: xrd
      targets: [{group: apiextensions.crossplane.io, kind: CompositeResourceDefinition}]
      key: object.spec.group + '/' + object.spec.names.kind
      value: >-
        {
          'isNamespaced': object.spec.?scope.orValue(object.apiVersion.endsWith('/v1') ? '' : 'Namespaced') == 'Namespaced',
          'referenceable': object.spec.versions.filter(v, v.?referenceable.orValue(false)).map(v, v.name)
        }
    - name: function
      targets: [{group: pkg.crossplane.io, kind: Function}]

  # A part of the Composition is a map with its `value`, and in `at` the keys that lead to it.
  variables:
    - name: composite
      expression: object.spec.compositeTypeRef
    - name: xrdKey
      expression: variables.composite.apiVersion.split('/')[0] + '/' + variables.composite.kind
    - name: anyInputs
      expression: fields.select(object, 'spec.pipeline[*].input')
    - name: ownInputs
      expression: >-
        variables.anyInputs.filter(input,
          input.value.?kind.orValue('') == 'Resources' && input.value.?apiVersion.orValue('').startsWith('pt.fn.crossplane.io/')
        ).map(input, {
          'at': input.at,
          'value': input.value,
          'problems': schemas.known(input.value) ? schemas.validate(input.value) : [],
          'isFirst': input.at[2] == 0,
          'isFinal': input.at == variables.anyInputs.last().value().at
        })
    - name: inputs # those that the function can decode
      expression: variables.ownInputs.filter(input, !input.problems.exists(problem, problem.reason == 'type'))
    - name: entries
      expression: >-
        variables.inputs.map(input, crossplane.patchPaths(input.value).transformList(index, paths, {
          'at': input.at + ['resources', index],
          'value': input.value.resources[index],
          'name': input.value.resources[index].?name.orValue(''),
          'input': input,
          'paths': paths
        })).flatten()
    - name: names # in the order of `entries`
      expression: variables.entries.map(entry, entry.name)
    - name: repeats # the entries whose name an earlier one of their input has
      expression: >-
        variables.entries.transformList(index, entry,
          variables.names.indexOf(entry.name) < index &&
          entry.input.value.resources.slice(0, entry.at.last().value()).exists(earlier, earlier.?name == entry.value.?name), entry)
    - name: baseWrites # the keys that the entries of each name write in their base
      expression: >-
        variables.names.distinct().transformMapEntry(index, name, {
          name: variables.entries.filter(entry, entry.name == name).map(entry, entry.paths).flatten()
            .filter(use, use.writes && use.side == 'base').map(use, use.keys)
        })
    - name: typedEntries # those whose base is sure to keep its kind
      expression: >-
        variables.entries.filter(entry,
          entry.value.?base.?kind.orValue('') != '' && entry.value.base.?apiVersion.orValue('') != '' &&
          !variables.baseWrites[entry.name].exists(keys, keys in [['kind'], ['apiVersion']]))
    - name: baseProblems
      expression: >-
        variables.typedEntries.filter(entry, schemas.known(entry.value.base)).map(entry,
          schemas.validate(entry.value.base).filter(problem, problem.keys.first() == optional.of('spec')).map(problem,
            {'at': entry.at + ['base'] + problem.keys, 'entry': entry, 'problem': problem})).flatten()
    - name: pathPattern
      expression: r'^([^.\[\]]+|\[[^\[\]]+\])(\.?[^.\[\]]+|\[[^\[\]]+\])*$'

    # What each part of an input needs: `always`, and `byType` for the part's own type. `under` is the type that the
    # map around it must have.
    - name: patchPlaces
      expression: "['resources[*].patches[*]', 'patchSets[*].patches[*]', 'environment.patches[*]']"
    - name: combineNeeds
      expression: "['toFieldPath', 'combine.strategy', 'combine.string', 'combine.variables[*]']"
    - name: needs
      expression: >-
        [
          {'name': 'a patch set', 'places': ['patchSets[*]'], 'always': ['name']},
          {'name': 'a resource', 'places': ['resources[*]'], 'always': ['name']},
          {'name': 'this connection detail', 'places': ['resources[*].connectionDetails[*]'], 'always': ['name', 'type'], 'byType': {
            'FromValue': ['value'], 'FromFieldPath': ['fromFieldPath'], 'FromConnectionSecretKey': ['fromConnectionSecretKey']
          }},
          {'name': 'this patch', 'places': variables.patchPlaces, 'byType': {
            '': ['fromFieldPath'], 'PatchSet': ['patchSetName'],
            'FromCompositeFieldPath': ['fromFieldPath'], 'ToCompositeFieldPath': ['fromFieldPath'],
            'FromEnvironmentFieldPath': ['fromFieldPath'], 'ToEnvironmentFieldPath': ['fromFieldPath'],
            'CombineFromComposite': variables.combineNeeds, 'CombineToComposite': variables.combineNeeds,
            'CombineFromEnvironment': variables.combineNeeds, 'CombineToEnvironment': variables.combineNeeds
          }},
          {'name': 'a variable', 'places': variables.patchPlaces.map(it, it + '.combine.variables[*]'), 'always': ['fromFieldPath']},
          {'name': 'this transform', 'places': variables.patchPlaces.map(it, it + '.transforms[*]'), 'always': ['type'], 'byType': {
            'map': ['map[*]'], 'match': ['match.patterns[*]'], 'convert': ['convert.toType'],
            'math': ['math.type'], 'string': ['string.type']
          }},
          {'name': 'this transform', 'places': variables.patchPlaces.map(it, it + '.transforms[*].math'), 'under': 'math', 'byType': {
            'Multiply': ['multiply'], 'ClampMin': ['clampMin'], 'ClampMax': ['clampMax']
          }},
          {'name': 'this transform', 'places': variables.patchPlaces.map(it, it + '.transforms[*].string'), 'under': 'string', 'byType': {
            'Format': ['fmt'], 'Convert': ['convert'], 'TrimPrefix': ['trim'], 'TrimSuffix': ['trim'],
            'Regexp': ['regexp.match'], 'Join': ['join'], 'Replace': ['replace.search']
          }}
        ]
    - name: mayBeEmpty
      expression: "['fmt', 'trim', 'value', 'map[*]', 'fromConnectionSecretKey']"

  rules:
    - id: input-incomplete
      description: >-
        A part of an input lacks a key that the function needs, or has a value of the wrong type, so the step fails for
        every composite. The defaults in the function's CRD are never applied, so a `string` or `math` transform needs
        its own `type`, and so does a connection detail.
      findings: >-
        variables.ownInputs.map(input, input.problems.filter(problem, problem.reason == 'type').map(problem,
          {'at': input.at + problem.keys, 'message': 'the step would fail: ' + problem.message})).flatten() +
        variables.inputs.filter(input,
          size(input.value.?resources.orValue([])) + size(input.value.?environment.?patches.orValue([])) == 0
        ).map(input, {'at': input.at, 'message': 'the step would fail with nothing to do: add resources, or an environment patch'}) +
        variables.entries.filter(entry,
          entry.input.isFirst && !has(entry.value.base) && !variables.repeats.exists(repeat, repeat.at == entry.at)
        ).map(entry, {'at': entry.at, 'message': 'a resource needs "base" in the first step, or that fails for every composite'}) +
        variables.inputs.map(input, variables.needs.map(need,
          need.places.map(place, fields.select(input.value, place)).flatten()
          .filter(part, !has(need.under) || part.parent.?type == need.?under).map(part,
            (need.?always.orValue([]) + need.?byType[?part.value.?type.orValue('')].orValue([]))
            .filter(key, !fields.select(part.value, key).exists(found, found.value != '' || key in variables.mayBeEmpty))
            .first().optMap(key, [{
              'at': input.at + part.at,
              'message': '%s needs "%s", or the step fails for every composite'.format([need.name, key.replace('[*]', '')])
            }]).orValue([])))).flatten(3)

    - id: patch-set
      description: >-
        An entry names a patch set that its input does not define, or a patch set holds a `PatchSet` patch. The step
        fails for every composite.
      findings: >-
        variables.inputs.map(input,
          fields.select(input.value, 'resources[*].patches[*].patchSetName').filter(name,
            name.parent.?type.orValue('') == 'PatchSet' && name.value != '' &&
            !input.value.?patchSets.orValue([]).exists(set, set.?name.orValue('') == name.value)
          ).map(name, {
            'at': input.at + name.at,
            'message': 'this input has no patch set %s, so the step would fail: define it under patchSets'
              .format([strings.quote(name.value)])
          }) +
          fields.select(input.value, 'patchSets[*].patches[*].type').filter(part, part.value == 'PatchSet').map(part, {
            'at': input.at + part.at,
            'message': 'a patch set cannot use another, so the step would fail: name both in the resource'
          })).flatten()

    - id: path-syntax
      description: >-
        A field path is keys that are joined by dots or stand in brackets, as in `metadata.labels[example.com/team]`.
        With a stray dot or bracket, the step fails when the patch runs.
      findings: >-
        (
          variables.entries.map(entry, entry.paths.filter(use, !use.path.matches(variables.pathPattern))
            .map(use, {'at': entry.input.at + use.at, 'path': use.path})).flatten() +
          variables.inputs.map(input, ['fromFieldPath', 'toFieldPath', 'combine.variables[*].fromFieldPath']
            .map(key, fields.select(input.value, 'environment.patches[*].' + key)).flatten()
            .filter(part, part.value != '' && !part.value.matches(variables.pathPattern))
            .map(part, {'at': input.at + part.at, 'path': part.value})).flatten()
        ).map(use, {
          'at': use.at,
          'message': strings.quote(use.path) + ' is no field path, so the step would fail: write it as in a.b[0].c[d.e]'
        })

    - id: base-schema
      description: >-
        A value under a base's `spec` has the wrong type or is outside an enum, so the API server refuses the composed
        resource. It does not apply where a patch writes that field or one above it, or where a later step has an
        input. A required field may be missing, as it may be patched in.
      findings: >-
        variables.baseProblems.filter(it,
          it.problem.reason in ['type', 'enum'] && it.entry.input.isFinal &&
          !variables.baseWrites[it.entry.name].exists(keys,
            size(keys) <= size(it.problem.keys) && keys.all(index, key, key in ['*', string(it.problem.keys[index])]))
        ).map(it, {'at': it.at, 'message': 'the %s would be refused: %s'.format([it.entry.value.base.kind, it.problem.message])})

    - id: scope
      description: >-
        A namespaced composite cannot compose a cluster-scoped resource. It does not apply where the base has a
        namespace or gets one from a patch, or where a later step has an input.
      field: spec.pipeline[*].input.resources[*].base
      when: >-
        (schemas.isNamespaced(variables.composite) || lookups.xrd(variables.xrdKey).optMap(xrd, xrd.isNamespaced).orValue(false)) &&
        self.?metadata.?namespace.orValue('') == '' &&
        variables.typedEntries.exists(entry,
          entry.input.isFinal && path == 'spec.pipeline[%d].input.resources[%d].base'.format([entry.at[2], entry.at[5]]) &&
          !variables.baseWrites[entry.name].exists(keys, keys in [['metadata'], ['metadata', 'namespace']]))
      rule: schemas.isNamespaced(self)
      identity: "[self.apiVersion, self.kind]"
      messageExpression: >-
        '%s of %s is cluster-scoped, so the namespaced %s cannot compose it: use a namespaced kind, or give the XRD
        scope: Cluster'.format([self.kind, self.apiVersion, variables.composite.kind])

    - id: input-unknown
      description: >-
        An input has a key or a value that function-patch-and-transform does not know, such as `policy.mergeOptions`.
        That is fatal, unless the function is newer than crdgate.
      action: warn
      findings: >-
        variables.ownInputs.map(input, input.problems.filter(problem,
          problem.reason == 'unknown' ||
          problem.reason == 'enum' && !input.problems.exists(other, other.reason == 'type' && other.path == problem.path)
        ).map(problem, {'at': input.at + problem.keys, 'message': 'the step would fail: ' + problem.message})).flatten()

    - id: field-unknown
      description: >-
        A patch's path, or a field under a base's `spec`, is not in the schema. A patch that reads it is skipped in
        silence, and a write fails, unless the loaded schema is older than the cluster's.
      action: warn
      findings: >-
        variables.baseProblems.filter(it, it.problem.reason == 'unknown').map(it,
          {'at': it.at, 'message': 'in a %s: %s'.format([it.entry.value.base.kind, it.problem.message])}) +
        (
          (schemas.known(variables.composite) ? variables.entries : [])
          .map(entry, {'entry': entry, 'side': 'composite', 'object': variables.composite}) +
          variables.typedEntries.filter(entry, schemas.known(entry.value.base))
          .map(entry, {'entry': entry, 'side': 'base', 'object': entry.value.base})
        ).map(target, target.entry.paths.filter(use,
          use.side == target.side && !schemas.has(target.object, use.keys) && use.path.matches(variables.pathPattern)
        ).map(use, {
          'at': target.entry.input.at + use.at,
          'message': '%s has no %s, so this patch %s'.format([
            target.object.kind, strings.quote(use.path), use.writes ? 'cannot write it' : 'never runs'])
        })).flatten()

    - id: resource-duplicate
      description: Two entries of one input have the same name, and the later has a base. The earlier one is lost.
      action: warn
      findings: >-
        variables.repeats.filter(entry, entry.name != '' && has(entry.value.base)).map(entry, {
          'at': entry.at + ['name'],
          'message': 'an earlier resource is named %s too, and would be lost: rename one'.format([strings.quote(entry.name)])
        })

    - id: resource-removed
      description: >-
        The name of an old entry is in no input. Each composite that moves to the new revision deletes that resource,
        also when the entry was only renamed.
      action: warn
      operations: [UPDATE]
      when: size(variables.inputs) == size(variables.ownInputs)
      findings: >-
        oldObject.?spec.?pipeline.orValue([])
        .filter(step, step.?input.?kind.orValue('') == 'Resources' && step.input.?apiVersion.orValue('').startsWith('pt.fn.crossplane.io/'))
        .map(step, step.input.?resources.orValue([])).flatten()
        .filter(old, has(old.name) && !(old.name in variables.names)).map(old, {
          'at': ['spec', 'pipeline'],
          'message': 'the resource %s is gone, so every composite destroys it: keep the name to keep it'
            .format([strings.quote(old.name)])
        })

    - id: ref-missing
      description: >-
        The XRD or a step's Function does not exist, or `compositeTypeRef` names a version that is not the
        referenceable one. The Composition is then never selected, or never runs.
      action: warn
      field: [spec.compositeTypeRef, "spec.pipeline[*].functionRef.name"]
      rule: >-
        path != 'spec.compositeTypeRef' ? !lookups.function.lacks(self) :
        lookups.xrd(variables.xrdKey).optMap(xrd,
          size(xrd.referenceable) != 1 || self.apiVersion.endsWith('/' + xrd.referenceable[0])).orValue(false)
      messageExpression: >-
        path != 'spec.compositeTypeRef' ? 'there is no Function %s, so this step would never run'.format([strings.quote(self)]) :
        lookups.xrd(variables.xrdKey).optMap(xrd,
          'only version %s of %s can be composed: use it in apiVersion'.format([xrd.referenceable[0], self.kind])
        ).orValue('no XRD defines %s in %s, so this Composition would never be selected'.format([self.kind, self.apiVersion]))
