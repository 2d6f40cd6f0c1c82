# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: GCPManagedCluster
  metadata: {name: shop, namespace: team-a}
  spec:
    project: shop-prod-1
    region: us-east1
    network:
      name: shop
      subnets:
        - &nodes {name: nodes, region: us-east1, cidrBlock: 10.10.0.0/20, secondaryCidrBlocks: {pods: 10.20.0.0/16}}
cases:
  - name: a plain cluster passes
  - name: no rule fails on an object with no spec
    object: {spec: null}
    expect: {defaults: {spec: null}}
  - name: no rule is about a delete
    operation: DELETE
    object: {spec: {network: {name: Bad}}}

  - name: "network-name: filled in, with its parent"
    object: &no-network {spec: {network: null}}
    expect: {defaults: {spec.network.name: default, spec.network.mtu: 1460}}
  - name: "network-name: put back when an update drops it"
    oldObject: &ready {status: {ready: true}}
    object: {spec: {network: {name: null}}}
    expect: {defaults: {spec.network.name: shop}}
  - name: "network-name: not added by an update"
    oldObject: *no-network
    object: *no-network
    expect: {defaults: {spec.network: null}}

  - name: "project-format: a display name"
    object: {spec: {project: Shop Prod}}
    expect: {deny: [gcp/project-format], messages: ['"Shop Prod"']}
  - name: "project-format: an empty host project"
    object: {spec: {network: {hostProject: ""}}}
    expect: {deny: [gcp/project-format]}
  - name: "project-format: a domain, and a number"
    object: {spec: {project: "example.com:shop", network: {hostProject: "415104041262"}}}

  - name: "network-name-format: a self link"
    object: {spec: {network: {name: projects/shop-prod-1/global/networks/shop}}}
    expect: {deny: [gcp/network-name-format]}
  - name: "network-name-format: one letter"
    object: {spec: {network: {name: s}}}

  - name: "region-format: a zone"
    object: {spec: {region: us-east1-b}}
    expect: {deny: [gcp/region-format], messages: ['write "us-east1"']}
  - name: "region-format: empty"
    object: {spec: {region: ""}}
    expect: {deny: [gcp/region-format]}
  - name: "region-format: capitals in a subnet"
    object: {spec: {network: {subnets: [{<<: *nodes, region: US}]}}}
    expect: {deny: [gcp/region-format]}
  - name: "region-format: one that does not exist yet"
    object: {spec: {region: antarctica-south12}}

  - name: "subnet-name: unset"
    object: {spec: {network: {subnets: [{region: us-east1, cidrBlock: 10.10.0.0/20}]}}}
    expect: {deny: [gcp/subnet-name], messages: [no name]}
  - name: "subnet-name: ends in a dash"
    object: {spec: {network: {subnets: [{<<: *nodes, name: nodes-}]}}}
    expect: {deny: [gcp/subnet-name], messages: ['"nodes-"']}
  - name: "subnet-name: a dash inside"
    object: {spec: {network: {subnets: [{<<: *nodes, name: nodes-1}]}}}

  - name: "secondary-name: an underscore"
    object: {spec: {network: {subnets: [{<<: *nodes, secondaryCidrBlocks: {pod_range: 10.20.0.0/16}}]}}}
    expect: {deny: [gcp/secondary-name], messages: ['"pod_range"']}
  - name: "secondary-name: a dash"
    object: {spec: {network: {subnets: [{<<: *nodes, secondaryCidrBlocks: {pod-range: 10.20.0.0/16}}]}}}

  - name: "custom-needs-subnet: no subnets"
    object: &custom-and-empty {spec: {network: {autoCreateSubnetworks: false, subnets: null}}}
    expect: {deny: [gcp/custom-needs-subnet], messages: ["region: us-east1"]}
  - name: "custom-needs-subnet: the region is only implied"
    object: {spec: {network: {autoCreateSubnetworks: false, subnets: [&regionless {name: nodes, cidrBlock: 10.30.0.0/24}]}}}
    expect: {deny: [gcp/custom-needs-subnet], warn: [gcp/subnet-region-empty]}
  - name: "custom-needs-subnet: one in the region"
    object: {spec: {network: {autoCreateSubnetworks: false}}}
  - name: "custom-needs-subnet: on an update"
    oldObject: {}
    object: *custom-and-empty

  - name: "subnet-duplicate: one leaves the region out"
    object: &twice {spec: {network: {subnets: [*nodes, *regionless]}}}
    expect: {deny: [gcp/subnet-duplicate], warn: [gcp/subnet-region-empty]}
  - name: "subnet-duplicate: one name in two regions"
    object: {spec: {network: {subnets: [*nodes, {<<: *regionless, region: us-west1}]}}}
  - name: "subnet-duplicate: stored before the rule, and edited"
    oldObject: *twice
    object: {spec: {network: {subnets: [*nodes, {<<: *regionless, description: spare}]}}}

  - name: "proxy-flow-logs: on a proxy subnet"
    object: &logged-proxy {spec: {network: {subnets: [&proxy {<<: *nodes, purpose: REGIONAL_MANAGED_PROXY, enableFlowLogs: true}]}}}
    expect: {deny: [gcp/proxy-flow-logs], messages: [REGIONAL_MANAGED_PROXY]}
  - name: "proxy-flow-logs: a stored one excuses no other subnet"
    oldObject: *logged-proxy
    object: {spec: {network: {subnets: [{<<: *proxy, name: proxy}]}}}
    expect: {deny: [gcp/proxy-flow-logs]}
  - name: "proxy-flow-logs: turned off"
    object: {spec: {network: {subnets: [{<<: *proxy, enableFlowLogs: false}]}}}
  - name: "proxy-flow-logs: on an ordinary subnet"
    object: {spec: {network: {subnets: [{<<: *nodes, enableFlowLogs: true}]}}}

  - name: "cidr-missing: empty, and the host project is its own"
    object: &rangeless {spec: {network: {hostProject: shop-prod-1, subnets: [{<<: *nodes, cidrBlock: ""}]}}}
    expect: {warn: [gcp/cidr-missing], messages: ['"nodes"']}
  - name: "cidr-missing: in a shared VPC"
    object: {spec: {network: {hostProject: shop-host-1, subnets: [{name: nodes, region: us-east1}]}}}
  - name: "cidr-missing: stored before the rule, and edited"
    oldObject: *rangeless
    object: {spec: {network: {subnets: [{name: nodes, region: us-east1}]}}}

  - name: "subnet-region-empty: empty"
    object: {spec: {network: {subnets: [{<<: *nodes, region: ""}]}}}
    expect: {warn: [gcp/subnet-region-empty]}
  - name: "subnet-region-empty: another region"
    object: {spec: {network: {subnets: [{<<: *nodes, region: us-west1}]}}}

  - name: "cidr-syntax: IPv6, which no later rule looks at"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: "fd00::1/64", secondaryCidrBlocks: {pods: "fd00::/64"}}]}}}
    expect: {deny: [gcp/cidr-syntax]}
  - name: "cidr-syntax: an address, and an empty secondary range"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 10.10.0.0, secondaryCidrBlocks: {pods: ""}}]}}}
    expect: {deny: [gcp/cidr-syntax], messages: ['"10.10.0.0" is not', '[pods]: "" is not']}
  - name: "cidr-syntax: a public range"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 100.64.0.0/10}]}}}

  - name: "cidr-size: /3 and /30"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 32.0.0.0/3, secondaryCidrBlocks: {pods: 10.0.0.0/30}}]}}}
    expect: {deny: [gcp/cidr-size], messages: [/3 is too large, /30 is too small]}
  - name: "cidr-size: /4 and /29"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 32.0.0.0/4, secondaryCidrBlocks: {pods: 10.0.0.0/29}}]}}}

  - name: "cidr-reserved: it holds a reserved range"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 199.36.153.0/29}]}}}
    expect: {deny: [gcp/cidr-reserved], messages: [199.36.153.4/30]}
  - name: "cidr-reserved: just after one"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 199.36.153.16/29}]}}}

  - name: "cidr-overlap: a secondary range, from another region"
    object: &overlapping
      spec: {network: {subnets: [*nodes, &inside {name: extra, region: us-west1, cidrBlock: 10.20.255.0/24}]}}
    expect:
      deny: [gcp/cidr-overlap]
      messages:
        - 10.20.0.0/16 overlaps 10.20.255.0/24 (cidrBlock of subnet "extra")
        - 10.20.255.0/24 overlaps 10.20.0.0/16 (range "pods" of subnet "nodes")
  - name: "cidr-overlap: one range twice in one subnet"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 10.20.0.0/16}]}}}
    expect:
      deny: [gcp/cidr-overlap]
      messages: ['cidrBlock: 10.20.0.0/16 overlaps 10.20.0.0/16 (range "pods"', '[pods]: 10.20.0.0/16 overlaps 10.20.0.0/16 (cidrBlock']
  - name: "cidr-overlap: adjacent"
    object: {spec: {network: {subnets: [*nodes, &adjacent {name: next, region: us-east1, cidrBlock: 10.10.16.0/20}]}}}
  - name: "cidr-overlap: stored before the rule, and moved down the list"
    oldObject: *overlapping
    object: {spec: {network: {subnets: [*adjacent, *inside, *nodes]}}}
  - name: "cidr-overlap: stored before the rule, and once more"
    oldObject: *overlapping
    object: {spec: {network: {subnets: [*nodes, *inside, {<<: *inside, name: more}]}}}
    expect: {deny: [gcp/cidr-overlap]}

  - name: "vpc-overlap: another subnet of the VPC"
    peers: [&neighbour {metadata: {name: blog}, spec: {network: {subnets: [*inside]}}}]
    expect: {deny: [gcp/vpc-overlap], messages: ['overlaps 10.20.255.0/24 of subnet "extra" in team-a/blog']}
  - name: "vpc-overlap: one name in another region, from a service project"
    peers:
      - metadata: {namespace: team-b}
        spec: {project: blog-prod-1, region: us-west1, network: {hostProject: shop-prod-1, subnets: [{name: nodes, cidrBlock: 10.10.0.0/24}]}}
    expect: {deny: [gcp/vpc-overlap]}
  - name: "vpc-overlap: the default network, which the peer leaves unnamed"
    object: {spec: {network: {name: null}}}
    peers: [{metadata: {name: blog}, spec: {network: {name: null, subnets: [*inside]}}}]
    expect: {deny: [gcp/vpc-overlap]}
  - name: "vpc-overlap: a subnet that both use"
    peers: [{metadata: {name: blog}, spec: {network: {subnets: [{<<: *nodes, region: ""}]}}}]
  - name: "vpc-overlap: other VPCs, and a range that does not parse"
    peers:
      - &elsewhere {metadata: {name: wiki}, spec: {network: {name: wiki, subnets: [*inside]}}}
      - {metadata: {name: mail}, spec: {project: mail-prod-1, network: {subnets: [*inside]}}}
      - {metadata: {name: blog}, spec: {network: {subnets: [{name: broken, cidrBlock: 10.10.0.0/33}]}}}
  - name: "vpc-overlap: stored before the rule"
    oldObject: {}
    object: {spec: {additionalLabels: {team: shop}}}
    peers: [*neighbour]
  - name: "vpc-overlap: a stored overlap excuses none on another VPC"
    oldObject: {}
    object: {spec: {network: {name: wiki}}}
    peers: [*neighbour, *elsewhere]
    expect: {deny: [gcp/vpc-overlap]}

  - name: "cidr-host-bits: set"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 10.10.8.0/20}]}}}
    expect: {warn: [gcp/cidr-host-bits], messages: [write 10.10.0.0/20]}
  - name: "cidr-host-bits: the same address with a longer prefix"
    object: {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 10.10.8.0/21}]}}}

  - name: "auto-mode-range: auto mode is the default"
    object: {spec: {network: {subnets: &high [{<<: *nodes, cidrBlock: 10.128.0.0/20}]}}}
    expect: {warn: [gcp/auto-mode-range]}
  - name: "auto-mode-range: custom mode"
    object: {spec: {network: {autoCreateSubnetworks: false, subnets: *high}}}
  - name: "auto-mode-range: a shared VPC"
    object: {spec: {network: {hostProject: shop-host-1, subnets: *high}}}

  - name: "fixed-fields: project and region change"
    oldObject: {}
    object: {spec: {project: shop-prod-2, region: us-west1}}
    expect: {deny: [gcp/fixed-fields], messages: ['from "shop-prod-1" to "shop-prod-2"', 'from "us-east1" to "us-west1"']}
  - name: "fixed-fields: credentialsRef is removed"
    oldObject: &credentials {spec: {credentialsRef: {name: key, namespace: team-a}}}
    expect: {deny: [gcp/fixed-fields], messages: ['from "team-a/key" to unset']}
  - name: "fixed-fields: credentialsRef stays"
    oldObject: *credentials
    object: *credentials

  - name: "network-change: the name, once ready"
    oldObject: *ready
    object: &renamed {spec: {network: {name: other}}}
    expect: {deny: [gcp/network-change], messages: ['from "shop-prod-1/shop" to "shop-prod-1/other"']}
  - name: "network-change: the host project goes with the whole network, once there is a self link"
    oldObject:
      spec: {network: {name: null, hostProject: shop-host-1}}
      status: {ready: false, network: {selfLink: "https://example.com/networks/default"}}
    object: *no-network
    expect: {deny: [gcp/network-change]}
  - name: "network-change: before anything is made"
    oldObject: {status: {ready: false, network: {}}}
    object: *renamed
  - name: "network-change: what was implied is spelled out"
    oldObject: {spec: {network: {name: null}}, status: {ready: true}}
    object: {spec: {network: {name: default, hostProject: shop-prod-1}}}
  - name: "network-change: a new project is one finding"
    oldObject: *ready
    object: {spec: {project: shop-prod-2}}
    expect: {deny: [gcp/fixed-fields]}

  - name: "subnet-edit-ignored: a wider range"
    oldObject: *ready
    object: &widened {spec: {network: {subnets: [{<<: *nodes, cidrBlock: 10.10.0.0/19}]}}}
    expect: {warn: [gcp/subnet-edit-ignored], messages: ['"nodes"']}
  - name: "subnet-edit-ignored: not ready yet"
    oldObject: {}
    object: *widened
  - name: "subnet-edit-ignored: the region is spelled out, and a subnet is added"
    oldObject: {spec: {network: {subnets: [*regionless]}}, status: {ready: true}}
    object: {spec: {network: {subnets: [*adjacent, {<<: *regionless, region: us-east1}]}}}

  - name: "subnet-removed: all of them"
    oldObject: &two-ready {spec: {network: {subnets: [*nodes, *adjacent]}}, status: {ready: true}}
    object: {spec: {network: {subnets: null}}}
    expect: {warn: [gcp/subnet-removed], messages: ['"us-east1/nodes" (and 1 more)']}
  - name: "subnet-removed: moved to another region"
    oldObject: *ready
    object: {spec: {network: {subnets: [{<<: *nodes, region: us-west1}]}}}
    expect: {warn: [gcp/subnet-removed]}
  - name: "subnet-removed: only reordered"
    oldObject: *two-ready
    object: {spec: {network: {subnets: [*adjacent, *nodes]}}}

  - name: a trial may change anything
    dryRun: true
    oldObject: *two-ready
    object: &tried
      metadata: {annotations: {topology.cluster.x-k8s.io/dry-run: ""}}
      spec: &changed {project: shop-prod-2, network: {name: other, subnets: [{<<: *nodes, description: new}]}}
  - name: the annotation alone makes no trial
    oldObject: *two-ready
    object: *tried
    expect: &every-change
      deny: [gcp/fixed-fields, gcp/network-change]
      warn: [gcp/subnet-edit-ignored, gcp/subnet-removed]
  - name: a dry run alone makes no trial
    dryRun: true
    oldObject: *two-ready
    object: {spec: *changed}
    expect: *every-change

  - name: "tags-duplicate: two values for one key"
    object: {spec: {resourceManagerTags: [&tag {parentID: shop-prod-1, key: env, value: prod}, {<<: *tag, value: test}]}}
    expect: {warn: [gcp/tags-duplicate], messages: [shop-prod-1/env]}
  - name: "tags-duplicate: one key under two parents"
    object: {spec: {resourceManagerTags: [*tag, {<<: *tag, parentID: "415104041262"}]}}

  - name: "tags-count: 51"
    object: &too-many-tags
      spec:
        resourceManagerTags: [
          *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag,
          *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag,
          *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag,
        ]
    expect: {deny: [gcp/tags-count], warn: [gcp/tags-duplicate], messages: [51 tags]}
  - name: "tags-count: 50"
    object: &most-tags
      spec:
        resourceManagerTags: [
          *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag,
          *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag,
          *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag, *tag,
        ]
    expect: {warn: [gcp/tags-duplicate]}
  - name: "tags-count: from 50 to 51"
    oldObject: *most-tags
    object: *too-many-tags
    expect: {deny: [gcp/tags-count], warn: [gcp/tags-duplicate]}
  - name: "tags-count: stored before the rule"
    oldObject: *too-many-tags
    object: *too-many-tags

  - name: "labels-format: a capital in a value, and a key that starts with a digit"
    object: {spec: {additionalLabels: {team: Shop, 1st: x}}}
    expect: {warn: [gcp/labels-format], messages: ['"team=Shop"', '"1st=x"']}
  - name: "labels-format: other scripts, and an empty value"
    object: {spec: {additionalLabels: {équipe: "", 部門: 1_a-b}}}

  - name: "load-balancer-type: lower case"
    object: {spec: {loadBalancer: {loadBalancerType: internal}}}
    expect: {warn: [gcp/load-balancer-type]}
  - name: "load-balancer-type: both"
    object: {spec: {loadBalancer: {loadBalancerType: InternalExternal}}}

  - name: "credentials-namespace: another team's"
    object: {spec: {credentialsRef: &borrowed {name: key, namespace: team-b}}}
    expect: {warn: [gcp/credentials-namespace], messages: ['"team-b"']}
  - name: "credentials-namespace: the object's own is unknown"
    object: {metadata: {namespace: null}, spec: {credentialsRef: *borrowed}}
