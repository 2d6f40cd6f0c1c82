//! `--admission` in `check` and `test`.

use crate::Repo;

const POLICY: &str = "\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
  validations:
    - expression: object.spec.replicas <= int(params.data.most)
      message: too many
    - expression: object.metadata.name != 'web'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas}
spec:
  policyName: replicas
  validationActions: [Deny]
  paramRef: {name: replicas, namespace: platform, parameterNotFoundAction: Deny}
";

const PARAM: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: replicas, namespace: platform}, data: {most: '3'}}";

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 5
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: shop, resources: {limits: {cpu: 0.5}}}]}
";

const FIRST: &str = "object.spec.replicas <= int(params.data.most)";

fn repo(policy: &str) -> Repo {
    Repo::with(&[("vap/policy.yaml", policy), ("vap/param.yaml", PARAM), ("shop.yaml", DEPLOYMENT)])
}

#[test]
fn a_denial_points_at_the_field_that_the_expression_read() {
    let repo = repo(POLICY);
    repo.check("shop.yaml --admission vap").gives(1, &["shop.yaml:1 denied vap/replicas@5:13"]).says("too many");
    repo.check("shop.yaml").gives(0, &["shop.yaml:1 allowed"]);
}

#[test]
fn an_empty_dump_stops_the_run_but_an_empty_list_does_not() {
    let repo = repo("\n");
    assert_eq!(repo.check("shop.yaml --admission vap").says("policy.yaml: it is empty").code, 2);
    repo.write("vap/policy.yaml", b"{apiVersion: v1, kind: List, items: []}");
    repo.check("shop.yaml --admission vap").gives(0, &["shop.yaml:1 allowed"]);
}

#[test]
fn a_param_among_the_inputs_wins() {
    let repo = repo(POLICY);
    repo.write("more.yaml", PARAM.replace('3', "9").as_bytes());
    repo.check("shop.yaml more.yaml --admission vap").gives(0, &["shop.yaml:1 allowed", "more.yaml:1 allowed"]);
}

#[test]
fn a_policy_sees_defaults_and_canonical_quantities() {
    let sees = "object.spec.template.spec.containers.all(c, c.resources.limits.cpu == '500m' && c.imagePullPolicy == 'Always')";
    repo(&POLICY.replace(FIRST, sees)).check("shop.yaml --admission vap").gives(0, &["shop.yaml:1 allowed"]);
}

#[test]
fn what_only_a_cluster_knows_gives_a_warning_with_the_cause() {
    for (expression, cause) in [
        ("authorizer.group('').resource('pods').check('get').allowed()", "authorizer"),
        ("request.userInfo.username == 'admin'", "--as"),
        ("namespaceObject.metadata.labels.tier == 'gold'", "Namespace"),
    ] {
        let run = repo(&POLICY.replace(FIRST, expression)).check("shop.yaml --admission vap");
        run.gives(0, &["shop.yaml:1 allowed vap/replicas@1:1"]).says(cause);
    }
}

#[test]
fn a_mistake_in_a_policy_is_told_with_its_line() {
    for (part, slip, code, words) in [
        (FIRST, "object.spec.replicas <", 2, "vap/policy.yaml:9:"),
        ("spec.replicas <=", "spec.replcas <=", 1, "vap/policy.yaml:9:"),
        ("policyName: replicas", "policyName: replica", 0, "vap/policy.yaml:17:"),
        ("policyName: replicas", "policyName: other", 0, "no binding names this policy"),
        ("  validations:", "  validatons:", 2, "vap/policy.yaml:8:"),
        ("[deployments]", "[Deployment]", 0, "\"deployments\""),
    ] {
        let run = repo(&POLICY.replace(part, slip)).check("shop.yaml --admission vap");
        assert!(run.code == code && run.stderr.contains(words), "{slip}: {run:#?}");
    }
}

#[test]
fn a_runaway_expression_ends_at_the_cost_limit() {
    let runaway = "lists.range(9000).all(a, lists.range(9000).all(b, a + b >= 0))";
    let run = repo(&POLICY.replace(FIRST, runaway)).check("shop.yaml --admission vap");
    assert_eq!(run.says("cost").code, 1);
}

#[test]
fn a_test_can_expect_a_policy_and_lists_the_validations_that_never_failed() {
    let (repo, base) = (repo(POLICY), DEPLOYMENT.replace('\n', "\n  "));
    let cases = format!(
        "apiVersion: crdgate.dev/v1alpha1\nkind: PolicyTest\nbase:\n  {base}\ncases:
  - {{name: five, expect: {{deny: vap/replicas, messages: too many}}}}
  - {{name: raised, params: [{}]}}",
        PARAM.replace('3', "9")
    );
    repo.write("cases.yaml", cases.as_bytes());
    let run = repo.run("test cases.yaml --admission vap");
    assert!(run.code == 0 && !run.stdout.contains("validations[0]"), "{run:#?}");
    run.says("vap/replicas validations[1]").says("2 passed");
    assert_eq!(repo.run("test cases.yaml").says("--admission").code, 2);
}

#[test]
fn a_variable_or_an_encrypted_value_decides_no_denial() {
    let repo = repo(POLICY);
    repo.write("app/kustomization.yaml", b"resources: [shop.yaml]");
    repo.write("app/shop.yaml", DEPLOYMENT.replace("replicas: 5", "replicas: ${COUNT}").as_bytes());
    assert_eq!(repo.check("app --admission vap").says("depends on a variable").code, 0);

    let repo = self::repo(&POLICY.replace(FIRST, "object.spec.replicas <= 3 || object.metadata.name == 'big'"));
    let encrypted = DEPLOYMENT.replace("replicas: 5", "replicas: ENC[AES256_GCM,data:a,type:int]");
    repo.write("shop.yaml", format!("{encrypted}sops: {{mac: a}}").as_bytes());
    assert_eq!(repo.check("shop.yaml --admission vap").says("an encrypted value").code, 0);
}

#[test]
fn a_field_that_another_object_has_a_plugin_fill_decides_no_denial() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: a},
        spec: {limits: [{type: Container, default: {memory: 1Gi}}]}}";
    let class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk,
        metadata: {name: a, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}";
    for (resource, expression, object, filler, other) in [
        ("pods", "object.spec.containers.all(c, has(c.resources.limits))", pod, range, class),
        ("persistentvolumeclaims", "has(object.spec.storageClassName)", claim, class, range),
    ] {
        let repo = repo(&POLICY.replace("[apps]", "['']").replace("deployments", resource).replace(FIRST, expression));
        [("a.yaml", object), ("filler.yaml", filler), ("other.yaml", other)]
            .iter()
            .for_each(|(name, text)| repo.write(name, text.as_bytes()));
        assert_eq!(repo.check("a.yaml other.yaml --admission vap").code, 1);
        assert_eq!(repo.check("a.yaml filler.yaml --admission vap").says("changes the object first").code, 0);
        assert_eq!(repo.check("a.yaml --admission vap --admission filler.yaml").code, 0);
    }
}
