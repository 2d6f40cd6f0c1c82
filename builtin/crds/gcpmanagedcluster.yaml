# The structure and rules of the CRD in kubernetes-sigs/cluster-api-provider-gcp, without its descriptions.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gcpmanagedclusters.infrastructure.cluster.x-k8s.io}
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories: [cluster-api]
    kind: GCPManagedCluster
    listKind: GCPManagedClusterList
    plural: gcpmanagedclusters
    shortNames: [gcpmc]
    singular: gcpmanagedcluster
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [project, region]
            properties:
              additionalLabels:
                type: object
                additionalProperties: {type: string}
              controlPlaneEndpoint:
                type: object
                required: [host, port]
                properties:
                  host: {type: string}
                  port: {type: integer, format: int32}
              credentialsRef:
                type: object
                required: [name, namespace]
                properties:
                  name: {type: string}
                  namespace: {type: string}
              loadBalancer:
                type: object
                properties:
                  apiServerInstanceGroupTagOverride: {type: string, maxLength: 16, pattern: '(^[1-9][0-9]{0,31}$)|(^[a-z][a-z0-9-]{4,28}[a-z0-9]$)'}
                  internalLoadBalancer:
                    type: object
                    properties:
                      name: {type: string, pattern: '(^[1-9][0-9]{0,31}$)|(^[a-z][a-z0-9-]{4,28}[a-z0-9]$)'}
                      subnet: {type: string}
                      internalAccess:
                        enum: [Regional, Global]
                        type: string
                      ipAddress: {type: string}
                  loadBalancerType: {type: string}
              network:
                type: object
                properties:
                  autoCreateSubnetworks: {type: boolean}
                  hostProject: {type: string}
                  loadBalancerBackendPort: {type: integer, format: int32}
                  mtu: {type: integer, format: int64, default: 1460, minimum: 1300, maximum: 8896}
                  name: {type: string}
                  subnets:
                    type: array
                    items:
                      type: object
                      properties:
                        cidrBlock: {type: string}
                        description: {type: string}
                        enableFlowLogs: {type: boolean}
                        name: {type: string}
                        privateGoogleAccess: {type: boolean}
                        purpose:
                          type: string
                          default: PRIVATE_RFC_1918
                          enum: [INTERNAL_HTTPS_LOAD_BALANCER, PRIVATE_RFC_1918, PRIVATE, PRIVATE_SERVICE_CONNECT, REGIONAL_MANAGED_PROXY]
                        region: {type: string}
                        secondaryCidrBlocks:
                          type: object
                          additionalProperties: {type: string}
                        stackType:
                          enum: [IPV4_ONLY, IPV4_IPV6, IPV6_ONLY]
                          type: string
                  firewall:
                    properties:
                      defaultRulesManagement:
                        enum: [Managed, Unmanaged]
                        type: string
                      firewallRules:
                        items:
                          properties:
                            allowed:
                              items:
                                properties:
                                  IPProtocol:
                                    enum: [TCP, UDP, ICMP, ESP, AH, IPIP, SCTP]
                                    type: string
                                  ports:
                                    items: {pattern: '^[0-9]+(-[0-9]+)?$', type: string}
                                    maxItems: 500
                                    type: array
                                required: [IPProtocol]
                                type: object
                              maxItems: 1024
                              minItems: 0
                              type: array
                            denied:
                              items:
                                properties:
                                  IPProtocol:
                                    enum: [TCP, UDP, ICMP, ESP, AH, IPIP, SCTP]
                                    type: string
                                  ports:
                                    items: {pattern: '^[0-9]+(-[0-9]+)?$', type: string}
                                    maxItems: 500
                                    type: array
                                required: [IPProtocol]
                                type: object
                              maxItems: 1024
                              minItems: 0
                              type: array
                            description: {maxLength: 2000, minLength: 0, type: string}
                            destinationRanges:
                              items: {maxLength: 43, minLength: 1, type: string}
                              maxItems: 1024
                              minItems: 0
                              type: array
                              x-kubernetes-validations:
                              - {message: must be a valid IPv4/IPv6 address or CIDR/Prefix, rule: 'self.all(i, isIP(i) || isCIDR(i))'}
                            direction:
                              allOf:
                              - enum: [Ingress, Egress]
                              - enum: [Ingress, Egress]
                              type: string
                            name: {type: string}
                            priority: {maximum: 65535, minimum: 1, type: integer}
                            sourceRanges:
                              items: {maxLength: 43, minLength: 1, type: string}
                              maxItems: 1024
                              minItems: 0
                              type: array
                              x-kubernetes-validations:
                              - {message: must be a valid IPv4/IPv6 address or CIDR/Prefix, rule: 'self.all(i, isIP(i) || isCIDR(i))'}
                            sourceTags:
                              items: {maxLength: 63, minLength: 1, pattern: '^([a-z0-9]+-)*[a-z0-9]+$', type: string}
                              maxItems: 30
                              minItems: 0
                              type: array
                            targetTags:
                              items: {maxLength: 63, minLength: 1, pattern: '^([a-z0-9]+-)*[a-z0-9]+$', type: string}
                              maxItems: 70
                              minItems: 0
                              type: array
                          type: object
                        maxItems: 50
                        type: array
                    type: object
                  minPortsPerVm: {format: int64, maximum: 65536, minimum: 2, type: integer}
              project: {type: string}
              region: {type: string}
              resourceManagerTags:
                type: array
                items:
                  type: object
                  required: [key, parentID, value]
                  properties:
                    key: {type: string, minLength: 1, maxLength: 63, pattern: '^[a-zA-Z0-9]([0-9A-Za-z_.-]{0,61}[a-zA-Z0-9])?$'}
                    parentID: {type: string, minLength: 1, maxLength: 32, pattern: '(^[1-9][0-9]{0,31}$)|(^[a-z][a-z0-9-]{4,28}[a-z0-9]$)'}
                    value: {type: string, minLength: 1, maxLength: 63, pattern: '^[a-zA-Z0-9]([0-9A-Za-z_.@%=+:,*#&()\[\]{}\-\s]{0,61}[a-zA-Z0-9])?$'}
              serviceEndpoints:
                properties:
                  compute: {format: uri, pattern: '^https://', type: string}
                  container: {format: uri, pattern: '^https://', type: string}
                  iam: {format: uri, pattern: '^https://', type: string}
                  resourceManager: {format: uri, pattern: '^https://', type: string}
                type: object
          status:
            type: object
            required: [ready]
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required: [lastTransitionTime, status, type]
                  properties:
                    lastTransitionTime: {type: string, format: date-time}
                    message: {type: string}
                    reason: {type: string}
                    severity: {type: string}
                    status: {type: string}
                    type: {type: string}
              failureDomains:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    attributes:
                      type: object
                      additionalProperties: {type: string}
                    controlPlane: {type: boolean}
              network:
                type: object
                properties:
                  apiInternalBackendService: {type: string}
                  apiInternalForwardingRule: {type: string}
                  apiInternalHealthCheck: {type: string}
                  apiInternalIpAddress: {type: string}
                  apiServerBackendService: {type: string}
                  apiServerForwardingRule: {type: string}
                  apiServerHealthCheck: {type: string}
                  apiServerInstanceGroups:
                    type: object
                    additionalProperties: {type: string}
                  apiServerIpAddress: {type: string}
                  apiServerTargetProxy: {type: string}
                  firewallRules:
                    type: object
                    additionalProperties: {type: string}
                  router: {type: string}
                  selfLink: {type: string}
              ready: {type: boolean}
