# The structure and rules of the CRD in grafana/crossplane-provider-grafana, without its descriptions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stacks.cloud.grafana.m.crossplane.io}
spec:
  group: cloud.grafana.m.crossplane.io
  names:
    categories: [crossplane, managed, grafana]
    kind: Stack
    listKind: StackList
    plural: stacks
    singular: stack
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            properties:
              forProvider:
                properties:
                  deleteProtection: {type: boolean}
                  description: {type: string}
                  labels:
                    additionalProperties: {type: string}
                    type: object
                    x-kubernetes-map-type: granular
                  name: {type: string}
                  regionSlug: {type: string}
                  slug: {type: string}
                  url: {type: string}
                  waitForReadiness: {type: boolean}
                  waitForReadinessTimeout: {type: string}
                type: object
              initProvider:
                properties:
                  deleteProtection: {type: boolean}
                  description: {type: string}
                  labels:
                    additionalProperties: {type: string}
                    type: object
                    x-kubernetes-map-type: granular
                  name: {type: string}
                  regionSlug: {type: string}
                  slug: {type: string}
                  url: {type: string}
                  waitForReadiness: {type: boolean}
                  waitForReadinessTimeout: {type: string}
                type: object
              managementPolicies:
                default: ['*']
                items:
                  enum: [Observe, Create, Update, Delete, LateInitialize, '*']
                  type: string
                type: array
              providerConfigRef:
                default: {kind: ClusterProviderConfig, name: default}
                properties:
                  kind: {type: string}
                  name: {type: string}
                required: [kind, name]
                type: object
              writeConnectionSecretToRef:
                properties:
                  name: {type: string}
                required: [name]
                type: object
            required: [forProvider]
            type: object
            x-kubernetes-validations:
            - {message: spec.forProvider.name is a required parameter, rule: '!(''*'' in self.managementPolicies || ''Create'' in self.managementPolicies || ''Update'' in self.managementPolicies) || has(self.forProvider.name) || (has(self.initProvider) && has(self.initProvider.name))'}
            - {message: spec.forProvider.slug is a required parameter, rule: '!(''*'' in self.managementPolicies || ''Create'' in self.managementPolicies || ''Update'' in self.managementPolicies) || has(self.forProvider.slug) || (has(self.initProvider) && has(self.initProvider.slug))'}
          status:
            properties:
              atProvider:
                properties:
                  alertmanagerIpAllowListCname: {type: string}
                  alertmanagerName: {type: string}
                  alertmanagerStatus: {type: string}
                  alertmanagerUrl: {type: string}
                  alertmanagerUserId: {type: number}
                  cloudProviderUrl: {type: string}
                  clusterName: {type: string}
                  clusterSlug: {type: string}
                  connectionsApiUrl: {type: string}
                  deleteProtection: {type: boolean}
                  description: {type: string}
                  fleetManagementName: {type: string}
                  fleetManagementPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  fleetManagementPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  fleetManagementPrivateConnectivityInfoPrivateDns: {type: string}
                  fleetManagementPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  fleetManagementPrivateConnectivityInfoServiceName: {type: string}
                  fleetManagementStatus: {type: string}
                  fleetManagementUrl: {type: string}
                  fleetManagementUserId: {type: number}
                  grafanasIpAllowListCname: {type: string}
                  graphiteIpAllowListCname: {type: string}
                  graphiteName: {type: string}
                  graphitePrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  graphitePrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  graphitePrivateConnectivityInfoPrivateDns: {type: string}
                  graphitePrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  graphitePrivateConnectivityInfoServiceName: {type: string}
                  graphiteStatus: {type: string}
                  graphiteUrl: {type: string}
                  graphiteUserId: {type: number}
                  id: {type: string}
                  influxUrl: {type: string}
                  labels:
                    additionalProperties: {type: string}
                    type: object
                    x-kubernetes-map-type: granular
                  logsIpAllowListCname: {type: string}
                  logsName: {type: string}
                  logsPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  logsPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  logsPrivateConnectivityInfoPrivateDns: {type: string}
                  logsPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  logsPrivateConnectivityInfoServiceName: {type: string}
                  logsStatus: {type: string}
                  logsUrl: {type: string}
                  logsUserId: {type: number}
                  name: {type: string}
                  oncallApiUrl: {type: string}
                  orgId: {type: number}
                  orgName: {type: string}
                  orgSlug: {type: string}
                  otlpPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  otlpPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  otlpPrivateConnectivityInfoPrivateDns: {type: string}
                  otlpPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  otlpPrivateConnectivityInfoServiceName: {type: string}
                  otlpUrl: {type: string}
                  pdcApiPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  pdcApiPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  pdcApiPrivateConnectivityInfoPrivateDns: {type: string}
                  pdcApiPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  pdcApiPrivateConnectivityInfoServiceName: {type: string}
                  pdcGatewayPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  pdcGatewayPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  pdcGatewayPrivateConnectivityInfoPrivateDns: {type: string}
                  pdcGatewayPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  pdcGatewayPrivateConnectivityInfoServiceName: {type: string}
                  profilesIpAllowListCname: {type: string}
                  profilesName: {type: string}
                  profilesPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  profilesPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  profilesPrivateConnectivityInfoPrivateDns: {type: string}
                  profilesPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  profilesPrivateConnectivityInfoServiceName: {type: string}
                  profilesStatus: {type: string}
                  profilesUrl: {type: string}
                  profilesUserId: {type: number}
                  prometheusIpAllowListCname: {type: string}
                  prometheusName: {type: string}
                  prometheusPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  prometheusPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  prometheusPrivateConnectivityInfoPrivateDns: {type: string}
                  prometheusPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  prometheusPrivateConnectivityInfoServiceName: {type: string}
                  prometheusRemoteEndpoint: {type: string}
                  prometheusRemoteWriteEndpoint: {type: string}
                  prometheusStatus: {type: string}
                  prometheusUrl: {type: string}
                  prometheusUserId: {type: number}
                  regionSlug: {type: string}
                  slug: {type: string}
                  smUrl: {type: string}
                  status: {type: string}
                  tracesIpAllowListCname: {type: string}
                  tracesName: {type: string}
                  tracesPrivateConnectivityInfoAvailabilityZoneIds:
                    items: {type: string}
                    type: array
                  tracesPrivateConnectivityInfoAvailabilityZones:
                    items: {type: string}
                    type: array
                  tracesPrivateConnectivityInfoPrivateDns: {type: string}
                  tracesPrivateConnectivityInfoRegions:
                    items: {type: string}
                    type: array
                  tracesPrivateConnectivityInfoServiceName: {type: string}
                  tracesStatus: {type: string}
                  tracesUrl: {type: string}
                  tracesUserId: {type: number}
                  url: {type: string}
                  waitForReadiness: {type: boolean}
                  waitForReadinessTimeout: {type: string}
                type: object
              conditions:
                items:
                  properties:
                    lastTransitionTime: {format: date-time, type: string}
                    message: {type: string}
                    observedGeneration: {format: int64, type: integer}
                    reason: {type: string}
                    status: {type: string}
                    type: {type: string}
                  required: [lastTransitionTime, reason, status, type]
                  type: object
                type: array
                x-kubernetes-list-map-keys: [type]
                x-kubernetes-list-type: map
              observedGeneration: {format: int64, type: integer}
            type: object
        required: [spec]
        type: object
    served: true
    storage: true
    subresources:
      status: {}
