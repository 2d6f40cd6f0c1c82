use crdgate_core::engine::Engine;

use crate::support::*;

const SPEC: &str = r#"
type: object
required: [size]
properties:
  size: {type: integer, description: "Changing this forces\n  a new one."}
  tier: {type: string, enum: [gold]}
  tags: {type: object, additionalProperties: {type: string}}
  extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
  disks: {type: array, items: {type: object, properties: {name: {type: string, description: forces a new disk}}}}"#;

fn says(expression: &str) -> Vec<String> {
    let policy = policy("p", &format!("rules: [{{id: r, rule: \"{expression}\"}}]"));
    Engine::new(schemas_with_spec(SPEC), vec![policy]).says(create("spec: {size: 1, tier: gold, disks: [{name: a}]}"))
}

#[test]
fn a_rule_can_ask_about_a_schema() {
    let embedded = "{'apiVersion': object.apiVersion, 'kind': 'Widget', 'metadata': {'x': 1}, \
                    'spec': {'tier': 'tin', 'tags': {'a': 1}, 'disks': null, 'sise': 1}}";
    for holds in [
        "schemas.known(object) && !schemas.known({'apiVersion': 'example.com/v1', 'kind': 'Other'})",
        "schemas.isNamespaced(object) && !schemas.isNamespaced({'apiVersion': 'v1', 'kind': 'Namespace'})",
        "['spec.size', 'spec.tags[a.b]', 'spec.extra.a.b', 'spec.disks[0].name', 'metadata.x'].all(p, schemas.has(object, p))",
        "!['spec.sise', 'spec.size.a', 'spec.disks.name', 'spec.disks[*].nam'].exists(p, schemas.has(object, p))",
        "schemas.has({'apiVersion': 'apps/v1', 'kind': 'Deployment'}, ['spec', 'template', 'spec', 'containers', 0])",
        "schemas.field(object, 'spec.size').value().description == 'Changing this forces a new one.'",
        "schemas.field(object, 'spec.disks[0]').value().fields == ['name'] && !schemas.field(object, 'x').hasValue()",
        "schemas.walk(object, 'spec', 'forces a new').map(f, f.path) == ['spec.size', 'spec.disks[0].name']",
        "schemas.walk(object, 'spec.disks').map(f, [f.name, f.type, f.value, f.parent.name, f.keys[2]]) == [['name', 'string', 'a', 'a', 0]]",
        "schemas.validate(object) == []",
        &format!(
            "schemas.validate({embedded}).map(p, p.reason + ' ' + p.path).sort() == \
             ['enum spec.tier', 'required spec.size', 'type spec.tags.a', 'unknown spec.sise']"
        ),
    ] {
        assert_eq!(says(holds), NOTHING);
    }
}

#[test]
fn a_rule_that_needs_a_schema_that_is_not_loaded_is_not_run() {
    let said = says("schemas.has({'apiVersion': 'example.com/v1', 'kind': 'Other'}, 'spec')");
    assert!(said[0].contains("not run, because the schema of example.com/v1 Other is not loaded"), "{said:?}");
}
