//! Kubernetes' own kinds: their decoding, their defaults, and the versions that serve them.

use crate::*;

/// The container's own fields begin at 9:5.
fn pod(container: &str) -> String {
    format!(
        "apiVersion: v1
kind: Pod
metadata:
  name: mailer
spec:
  containers:
  - name: mailer
    image: mailer:3
    {container}
"
    )
}

fn policy(kind: &str, body: &str) -> String {
    config_map_policy(body).replace("ConfigMap", kind)
}

#[test]
fn an_unknown_field_or_a_wrong_type_is_denied_where_it_is_written() {
    for (container, position, words) in [
        ("securityContxt: {}", "9:5", "did you mean \"securityContext\"?"),
        ("env: [{name: A, value: 1}]", "9:28", "must be a string, not a number: put it in quotes"),
        ("env: [{name: A, value: yes}]", "9:28", "YAML reads this as true or false"),
        ("ports: [{containerPort: '80'}]", "9:29", "must be a whole number, without quotes"),
        ("ports: [{containerPort: 4294967376}]", "9:29", "to 2147483647"),
        ("resources: {limits: {memory: 1GB}}", "9:34", "must be a quantity"),
        ("args: run", "9:11", "must be a list"),
    ] {
        check(&pod(container), "").gives(1, &[&format!("-:1 denied schema@{position}")]).says(words);
    }
}

#[test]
fn what_go_decodes_is_allowed_whatever_the_published_schema_says() {
    for container in
        ["args:", "resources: {limits: {cpu: 0.5}}", "ports: [{containerPort: 80.0}]", "env: [{name: A, value: }]"]
    {
        check(&pod(container), "--fail-on warn").gives(0, &["-:1 allowed"]);
    }
}

#[test]
fn a_secrets_bad_value_is_denied_and_not_shown() {
    for data in ["data: {a: 'hunter2!'}", "stringData: {a: 20240131}"] {
        let run = check(&format!("{}{data}", CONFIG_MAP.replace("ConfigMap", "Secret")), "");
        assert_eq!(run.code, 1, "{run:?}");
        assert!(!run.stdout.contains("hunter2") && !run.stdout.contains("20240131"), "{run:?}");
    }
}

#[test]
fn a_version_that_is_not_served_is_denied_with_the_one_to_use() {
    for (api_version, kind, flags, words) in [
        ("extensions/v1beta1", "Ingress", "", "1.22 removed extensions/v1beta1 Ingress: use \"networking.k8s.io/v1\""),
        ("autoscaling/v2beta2", "HorizontalPodAutoscaler", "", "use \"autoscaling/v2\""),
        ("policy/v1beta1", "PodSecurityPolicy", "", "nothing takes its place"),
        ("v1", "Deployment", "", "did you mean \"apps/v1\"?"),
        ("app/v1", "Deployment", "", "did you mean \"apps/v1\"?"),
        (
            "resource.k8s.io/v1",
            "DeviceClass",
            "--kubernetes 1.33",
            "only from 1.34 on: use \"resource.k8s.io/v1beta2\"",
        ),
    ] {
        let object = format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: a}}");
        check(&object, flags).gives(1, &["-:1 denied schema@1:13"]).says(words);
    }
    check(&CONFIG_MAP.replace("Map", "map"), "").gives(1, &["-:1 denied schema@2:7"]).says("\"ConfigMap\"?");
}

#[test]
fn without_a_version_only_what_every_version_refuses_is_denied() {
    let newer = pod("lifecycle: {stopSignal: SIGTERM}") + "  os: {name: linux}";
    check(&newer, "").gives(0, &["-:1 allowed"]);
    check(&newer, "--kubernetes 1.32").gives(1, &["-:1 denied schema@9:17"]).says("has it from 1.33 on");
    let older = "apiVersion: resource.k8s.io/v1alpha3\nkind: DeviceClass\nmetadata: {name: a}";
    check(older, "").gives(0, &["-:1 allowed schema@1:13"]).says("1.34 removed");
    check(older, "--kubernetes 1.33").gives(0, &["-:1 allowed"]);
    check(older, "--kubernetes v1.34.3").gives(1, &["-:1 denied schema@1:13"]);
}

#[test]
fn for_a_version_newer_than_any_known_an_unknown_field_or_kind_only_warns() {
    check(&pod("sandbox: {}"), "--kubernetes 1.99").gives(0, &["-:1 allowed schema@9:5"]);
    check(&CONFIG_MAP.replace("ConfigMap", "Vault"), "--kubernetes 1.99").gives(0, &["-:1 allowed schema@2:7"]);
    check(&pod("args: run"), "--kubernetes 1.99").gives(1, &["-:1 denied schema@9:11"]);
    assert_eq!(check(CONFIG_MAP, "--kubernetes 1.20").says("too old").code, 2);
}

#[test]
fn a_clusters_openapi_document_wins() {
    let openapi = "openapi: 3.0.0
components:
  schemas:
    io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta: {properties: {name: {type: string}}}
    io.k8s.api.core.v1.ConfigMap:
      x-kubernetes-group-version-kind: [{group: '', version: v1, kind: ConfigMap}]
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        metadata: {allOf: [{$ref: '#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta'}]}
        sealed: {type: boolean}
";
    let objects = format!("{CONFIG_MAP}sealed: true\n---\n{}immutable: true", CONFIG_MAP.replace("settings", "b"));
    let repo = Repo::with(&[("openapi/v1.yaml", openapi), ("a.yaml", &objects)]);
    repo.check("a.yaml").gives(1, &["a.yaml:1 denied schema@4:1", "a.yaml:6 allowed"]);
    repo.check("a.yaml --schema openapi").gives(1, &["a.yaml:1 allowed", "a.yaml:6 denied schema@9:1"]);
}

#[test]
fn a_policy_sees_the_defaults_and_its_finding_points_at_what_was_written() {
    let rules = "rules:
  - {id: pull, field: 'spec.containers[*]', rule: self.imagePullPolicy == 'IfNotPresent'}
  - {id: memory, field: 'spec.containers[*].resources.requests.memory', required: true, rule: self == '1Gi'}";
    let [good, bad] = ["1024Mi", "2Gi"].map(|memory| pod(&format!("resources: {{limits: {{memory: {memory}}}}}")));
    let repo = Repo::with(&[("p.yaml", &policy("Pod", rules)), ("good.yaml", &good), ("bad.yaml", &bad)]);
    repo.check("good.yaml --policy p.yaml").gives(0, &["good.yaml:1 allowed"]);
    repo.check("bad.yaml --policy p.yaml").gives(1, &["bad.yaml:1 denied house/memory@9:34"]);
}

#[test]
fn the_old_object_gets_the_same_conversions() {
    let secret = |data: &str| format!("{}{data}", CONFIG_MAP.replace("ConfigMap", "Secret"));
    let repo = Repo::with(&[
        ("p.yaml", &policy("Secret", "rules: [{id: kept, field: [type, 'data[*]'], fixed: true}]")),
        ("old.yaml", &secret("stringData: {a: hi}")),
        ("same.yaml", &secret("type: Opaque\ndata: {a: aGk=}")),
        ("other.yaml", &secret("stringData: {a: ho}")),
    ]);
    repo.check("same.yaml --old old.yaml --policy p.yaml").gives(0, &["same.yaml:1 allowed"]);
    repo.check("other.yaml --old old.yaml --policy p.yaml").gives(1, &["other.yaml:1 denied house/kept@4:17"]);
}

#[test]
fn render_prints_a_policys_defaults_and_not_those_that_it_saw() {
    let default = "defaults:
  - id: memory
    field: spec.containers[*].resources.limits.memory
    when: item.imagePullPolicy == 'IfNotPresent'
    value: 1Gi";
    let repo = Repo::with(&[("p.yaml", &policy("Pod", default)), ("a.yaml", &pod("tty: false"))]);
    let expected: Value = serde_saphyr::from_str(&pod("tty: false\n    resources: {limits: {memory: 1Gi}}")).unwrap();
    assert_eq!(repo.run("render a.yaml --policy p.yaml --format json").json(), expected);
}

#[test]
fn a_test_case_gets_defaults_and_is_validated_only_on_request() {
    let test = "apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
cases:
  - name: partial
    object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostname: 1}}
    expect: {defaults: {spec.dnsPolicy: ClusterFirst}}
";
    let repo = Repo::with(&[("test.yaml", test)]);
    assert_eq!(repo.run("test test.yaml").says("1 passed").code, 0);
    assert_eq!(repo.run("test test.yaml --kubernetes 1.34").says("unexpected denial: spec.hostname").code, 1);
}

#[test]
fn a_kustomizations_resource_may_hold_placeholders_and_its_patch_is_not_judged() {
    let resource = pod("resources: {limits: {memory: '${MEMORY}'}}").replace("name: mailer\nspec", "name: NAME\nspec");
    let repo = Repo::with(&[
        ("app/kustomization.yaml", "resources: [pod.yaml, typo.yaml]\npatches: [{path: patches/a.yaml}]"),
        ("app/pod.yaml", &resource),
        ("app/typo.yaml", &pod("securityContxt: {}")),
        ("app/patches/a.yaml", &pod("$patch: delete")),
        ("other/kustomization.yaml", "resources: [pod.yaml]"),
        ("other/pod.yaml", &resource),
        ("loose.yaml", &resource),
    ]);
    repo.check("app").gives(1, &["app/pod.yaml:1 allowed", "app/typo.yaml:1 denied schema@9:5"]).says("--build");
    repo.check("app/pod.yaml other").gives(0, &["app/pod.yaml:1 allowed", "other/pod.yaml:1 allowed"]);
    repo.check("app/patches/a.yaml").gives(0, &[]);
    repo.check("loose.yaml").gives(1, &["loose.yaml:1 denied schema@9:34"]);
}

#[test]
fn of_a_sops_file_only_what_is_not_encrypted_is_judged() {
    let (cipher, sops) = ("'ENC[AES256_GCM,data:AA,iv:AA,tag:AA,type:str]'", "sops: {mac: x, version: 3.9.0}");
    let secret = format!("{}data: {{a: {cipher}}}\n{sops}\n", CONFIG_MAP.replace("ConfigMap", "Secret"));
    check(&secret, "").gives(0, &["-:1 allowed"]);
    check(&format!("{secret}typ: Opaque"), "").gives(1, &["-:1 denied schema@6:1"]);
    check(&(stack("a", cipher) + sops), "").gives(0, &["-:1 allowed"]);
    assert_eq!(check(&secret.replace(sops, ""), "").code, 1);
}

#[test]
fn the_version_picks_the_formats_of_a_crd() {
    let crd = dial_crd(0).replace("maximum: 0", "format: int32").replace("pattern: m", "format: k8s-short-name");
    let dial = DIAL.replace("size: 7", "size: 2147483648\nunit: Inch");
    let repo = Repo::with(&[("crd.yaml", &crd), ("a.yaml", &dial), ("old.yaml", &dial)]);
    for (flags, code, expected) in [
        ("", 0, "allowed"),
        ("--kubernetes 1.34", 0, "allowed"),
        ("--kubernetes 1.35", 1, "denied schema@5:7"),
        ("--kubernetes 1.36", 1, "denied schema@4:7 schema@5:7"),
        ("--kubernetes 1.36 --old old.yaml", 0, "allowed"),
    ] {
        repo.check(&format!("a.yaml --schema crd.yaml {flags}")).gives(code, &[&format!("a.yaml:1 {expected}")]);
    }
}

#[test]
fn a_crds_rule_may_call_includes_from_1_37() {
    let crd = dial_crd(9).replace("maximum: 9", "x-kubernetes-validations: [{rule: '[1, 2].includes(self)'}]");
    let repo = Repo::with(&[("crd.yaml", &crd), ("a.yaml", DIAL), ("b.yaml", &DIAL.replace('7', "2"))]);
    assert_eq!(repo.check("crd.yaml --kubernetes 1.36").says("only from 1.37 on").code, 1);
    repo.check("crd.yaml b.yaml --kubernetes 1.37").gives(0, &["crd.yaml:1 allowed", "b.yaml:1 allowed"]);
    repo.check("a.yaml --schema crd.yaml").gives(1, &["a.yaml:1 denied schema@4:7"]);
}

#[test]
fn a_part_that_needs_another_is_denied_without_it() {
    for (container, words) in [
        ("securityContext: {windowsOptions: {hostProcess: true}}", "spec.hostNetwork"),
        ("resizePolicy: [{resourceName: cpu}]", "resizePolicy[0].restartPolicy"),
        ("args: []\n  volumes: [{name: a, csi: {driver: a, nodePublishSecretRef: {}}}]", "nodePublishSecretRef.name"),
    ] {
        assert_eq!(check(&pod(container), "--kubernetes 1.34").says(words).code, 1);
    }
    assert_eq!(
        check("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}}", "").says("handler").code,
        1
    );
    let service = |spec| {
        format!("{{apiVersion: v1, kind: Service, metadata: {{name: a}}, spec: {{{spec}, ports: [{{port: 80}}]}}}}")
    };
    let repo = Repo::with(&[("old.yaml", &service("clusterIP: None")), ("new.yaml", &service("type: LoadBalancer"))]);
    assert_eq!(repo.check("new.yaml --old old.yaml").says("headless").code, 1);
}
