# The keys and values that crossplane-contrib/function-patch-and-transform accepts in its input, for comp/input-unknown.
# What is required is left to comp/input-incomplete.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: resources.pt.fn.crossplane.io}
spec:
  group: pt.fn.crossplane.io
  names: {kind: Resources, plural: resources}
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion: &string {type: string}
          kind: *string
          metadata: {type: object}
          patchSets:
            type: array
            items:
              type: object
              properties:
                name: *string
                patches: &patches
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum: [FromCompositeFieldPath, ToCompositeFieldPath, CombineFromComposite, CombineToComposite,
                          FromEnvironmentFieldPath, ToEnvironmentFieldPath, CombineFromEnvironment, CombineToEnvironment, PatchSet]
                      fromFieldPath: *string
                      toFieldPath: *string
                      patchSetName: *string
                      combine:
                        type: object
                        properties:
                          strategy: {type: string, enum: [string]}
                          string: {type: object, properties: {fmt: *string}}
                          variables: {type: array, items: {type: object, properties: {fromFieldPath: *string}}}
                      policy:
                        type: object
                        properties:
                          fromFieldPath: {type: string, enum: [Optional, Required]}
                          toFieldPath:
                            type: string
                            enum: [Replace, MergeObjects, MergeObjectsAppendArrays, ForceMergeObjects,
                              ForceMergeObjectsAppendArrays, MergeObject, AppendArray]
                      transforms:
                        type: array
                        items:
                          type: object
                          properties:
                            type: {type: string, enum: [map, match, math, string, convert]}
                            convert:
                              type: object
                              properties:
                                format: {type: string, enum: [none, quantity, json]}
                                toType: {type: string, enum: [string, int, int64, bool, float64, object, array]}
                            map: &any-map {type: object, x-kubernetes-preserve-unknown-fields: true}
                            match:
                              type: object
                              properties:
                                fallbackTo: {type: string, enum: [Value, Input]}
                                fallbackValue: &any {x-kubernetes-preserve-unknown-fields: true}
                                patterns:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      type: {type: string, enum: [literal, regexp]}
                                      literal: *string
                                      regexp: *string
                                      result: *any
                            math:
                              type: object
                              properties:
                                type: {type: string, enum: [Multiply, ClampMin, ClampMax]}
                                multiply: &integer {type: integer}
                                clampMin: *integer
                                clampMax: *integer
                            string:
                              type: object
                              properties:
                                type: {type: string, enum: [Format, Convert, TrimPrefix, TrimSuffix, Regexp, Join, Replace]}
                                fmt: *string
                                convert:
                                  type: string
                                  enum: [ToUpper, ToLower, ToBase64, FromBase64, ToJson, ToSha1, ToSha256, ToSha512, ToAdler32]
                                trim: *string
                                regexp: {type: object, properties: {match: *string, group: *integer}}
                                join: {type: object, properties: {separator: *string}}
                                replace: {type: object, properties: {search: *string, replace: *string}}
          environment: {type: object, properties: {patches: *patches}}
          writeConnectionSecretToRef: {type: object, properties: {name: *string, namespace: *string, patches: *patches}}
          resources:
            type: array
            items:
              type: object
              properties:
                name: *string
                base: *any-map
                patches: *patches
                connectionDetails:
                  type: array
                  items:
                    type: object
                    properties:
                      name: *string
                      type: {type: string, enum: [FromConnectionSecretKey, FromFieldPath, FromValue]}
                      fromConnectionSecretKey: *string
                      fromFieldPath: *string
                      value: *string
                readinessChecks:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string, enum: [MatchString, MatchInteger, NonEmpty, MatchCondition, MatchTrue, MatchFalse, None]}
                      fieldPath: *string
                      matchString: *string
                      matchInteger: *integer
                      matchCondition: {type: object, properties: {type: *string, status: *string}}
