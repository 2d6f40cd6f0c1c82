# The structure and rules of the CRD in grafana/crossplane-provider-grafana, without its descriptions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stacks.cloud.grafana.crossplane.io}
spec:
  group: cloud.grafana.crossplane.io
  names:
    categories: [crossplane, managed, grafana]
    kind: Stack
    listKind: StackList
    plural: stacks
    singular: stack
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [forProvider]
            x-kubernetes-validations:
            - {message: spec.forProvider.name is a required parameter, rule: '!(''*'' in self.managementPolicies || ''Create'' in self.managementPolicies || ''Update'' in self.managementPolicies) || has(self.forProvider.name) || (has(self.initProvider) && has(self.initProvider.name))'}
            - {message: spec.forProvider.slug is a required parameter, rule: '!(''*'' in self.managementPolicies || ''Create'' in self.managementPolicies || ''Update'' in self.managementPolicies) || has(self.forProvider.slug) || (has(self.initProvider) && has(self.initProvider.slug))'}
            properties:
              deletionPolicy:
                type: string
                default: Delete
                enum: [Orphan, Delete]
              forProvider:
                type: object
                properties:
                  deleteProtection: {type: boolean}
                  description: {type: string}
                  labels:
                    type: object
                    x-kubernetes-map-type: granular
                    additionalProperties: {type: string}
                  name: {type: string}
                  regionSlug: {type: string}
                  slug: {type: string}
                  url: {type: string}
                  waitForReadiness: {type: boolean}
                  waitForReadinessTimeout: {type: string}
              initProvider:
                type: object
                properties:
                  deleteProtection: {type: boolean}
                  description: {type: string}
                  labels:
                    type: object
                    x-kubernetes-map-type: granular
                    additionalProperties: {type: string}
                  name: {type: string}
                  regionSlug: {type: string}
                  slug: {type: string}
                  url: {type: string}
                  waitForReadiness: {type: boolean}
                  waitForReadinessTimeout: {type: string}
              managementPolicies:
                type: array
                default: ['*']
                items:
                  type: string
                  enum: [Observe, Create, Update, Delete, LateInitialize, '*']
              providerConfigRef:
                type: object
                default: {name: default}
                required: [name]
                properties:
                  name: {type: string}
                  policy:
                    type: object
                    properties:
                      resolution:
                        type: string
                        default: Required
                        enum: [Required, Optional]
                      resolve:
                        type: string
                        enum: [Always, IfNotPresent]
              publishConnectionDetailsTo:
                type: object
                required: [name]
                properties:
                  configRef:
                    type: object
                    default: {name: default}
                    required: [name]
                    properties:
                      name: {type: string}
                      policy:
                        type: object
                        properties:
                          resolution:
                            type: string
                            default: Required
                            enum: [Required, Optional]
                          resolve:
                            type: string
                            enum: [Always, IfNotPresent]
                  metadata:
                    type: object
                    properties:
                      annotations:
                        type: object
                        additionalProperties: {type: string}
                      labels:
                        type: object
                        additionalProperties: {type: string}
                      type: {type: string}
                  name: {type: string}
              writeConnectionSecretToRef:
                type: object
                required: [name, namespace]
                properties:
                  name: {type: string}
                  namespace: {type: string}
          status:
            type: object
            properties:
              atProvider:
                type: object
                properties:
                  alertmanagerIpAllowListCname: {type: string}
                  alertmanagerName: {type: string}
                  alertmanagerStatus: {type: string}
                  alertmanagerUrl: {type: string}
                  alertmanagerUserId: {type: number}
                  clusterSlug: {type: string}
                  deleteProtection: {type: boolean}
                  description: {type: string}
                  fleetManagementName: {type: string}
                  fleetManagementPrivateConnectivityInfoPrivateDns: {type: string}
                  fleetManagementPrivateConnectivityInfoServiceName: {type: string}
                  fleetManagementStatus: {type: string}
                  fleetManagementUrl: {type: string}
                  fleetManagementUserId: {type: number}
                  grafanasIpAllowListCname: {type: string}
                  graphiteIpAllowListCname: {type: string}
                  graphiteName: {type: string}
                  graphitePrivateConnectivityInfoPrivateDns: {type: string}
                  graphitePrivateConnectivityInfoServiceName: {type: string}
                  graphiteStatus: {type: string}
                  graphiteUrl: {type: string}
                  graphiteUserId: {type: number}
                  id: {type: string}
                  influxUrl: {type: string}
                  labels:
                    type: object
                    x-kubernetes-map-type: granular
                    additionalProperties: {type: string}
                  logsIpAllowListCname: {type: string}
                  logsName: {type: string}
                  logsPrivateConnectivityInfoPrivateDns: {type: string}
                  logsPrivateConnectivityInfoServiceName: {type: string}
                  logsStatus: {type: string}
                  logsUrl: {type: string}
                  logsUserId: {type: number}
                  name: {type: string}
                  oncallApiUrl: {type: string}
                  orgId: {type: number}
                  orgName: {type: string}
                  orgSlug: {type: string}
                  otlpPrivateConnectivityInfoPrivateDns: {type: string}
                  otlpPrivateConnectivityInfoServiceName: {type: string}
                  otlpUrl: {type: string}
                  pdcApiPrivateConnectivityInfoPrivateDns: {type: string}
                  pdcApiPrivateConnectivityInfoServiceName: {type: string}
                  pdcGatewayPrivateConnectivityInfoPrivateDns: {type: string}
                  pdcGatewayPrivateConnectivityInfoServiceName: {type: string}
                  profilesIpAllowListCname: {type: string}
                  profilesName: {type: string}
                  profilesPrivateConnectivityInfoPrivateDns: {type: string}
                  profilesPrivateConnectivityInfoServiceName: {type: string}
                  profilesStatus: {type: string}
                  profilesUrl: {type: string}
                  profilesUserId: {type: number}
                  prometheusIpAllowListCname: {type: string}
                  prometheusName: {type: string}
                  prometheusPrivateConnectivityInfoPrivateDns: {type: string}
                  prometheusPrivateConnectivityInfoServiceName: {type: string}
                  prometheusRemoteEndpoint: {type: string}
                  prometheusRemoteWriteEndpoint: {type: string}
                  prometheusStatus: {type: string}
                  prometheusUrl: {type: string}
                  prometheusUserId: {type: number}
                  regionSlug: {type: string}
                  slug: {type: string}
                  status: {type: string}
                  tracesIpAllowListCname: {type: string}
                  tracesName: {type: string}
                  tracesPrivateConnectivityInfoPrivateDns: {type: string}
                  tracesPrivateConnectivityInfoServiceName: {type: string}
                  tracesStatus: {type: string}
                  tracesUrl: {type: string}
                  tracesUserId: {type: number}
                  url: {type: string}
                  waitForReadiness: {type: boolean}
                  waitForReadinessTimeout: {type: string}
                  cloudProviderUrl: {type: string}
                  clusterName: {type: string}
                  connectionsApiUrl: {type: string}
                  fleetManagementPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  fleetManagementPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  fleetManagementPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  graphitePrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  graphitePrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  graphitePrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  logsPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  logsPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  logsPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  otlpPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  otlpPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  otlpPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  pdcApiPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  pdcApiPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  pdcApiPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  pdcGatewayPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  pdcGatewayPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  pdcGatewayPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  profilesPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  profilesPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  profilesPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  prometheusPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  prometheusPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  prometheusPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  smUrl: {type: string}
                  tracesPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  tracesPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  tracesPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [lastTransitionTime, reason, status, type]
                  properties:
                    lastTransitionTime: {type: string, format: date-time}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    reason: {type: string}
                    status: {type: string}
                    type: {type: string}
              observedGeneration: {type: integer, format: int64}
