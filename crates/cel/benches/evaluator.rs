//! `cargo bench --package crdgate-cel`: our evaluator beside the `cel` crate's interpreter, and how soon runaway rules end.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bumpalo::Bump;
use crdgate_cel::{Dialect, Evaluator, Program, REVIEW_BUDGET, Shape, Val, json};
use rustix::time::{ClockId, clock_gettime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STACK_SPEC: &str = r#"{
    "deletionPolicy": "Delete",
    "forProvider": {
        "description": "Dashboards and alerts for the web shop",
        "labels": {"cost-center": "4711", "env": "prod", "team": "shop"},
        "name": "Shop", "regionSlug": "eu", "slug": "shop", "waitForReadinessTimeout": "10m"
    },
    "managementPolicies": ["*"],
    "providerConfigRef": {"name": "default"},
    "writeConnectionSecretToRef": {"name": "shop-grafana", "namespace": "team-a"}
}"#;

/// The Stack's two CRD rules, then six like its guardrails.
const RULES: [&str; 8] = [
    "!('*' in self.managementPolicies || 'Create' in self.managementPolicies || 'Update' in self.managementPolicies) \
     || has(self.forProvider.name) || (has(self.initProvider) && has(self.initProvider.name))",
    "!('*' in self.managementPolicies || 'Create' in self.managementPolicies || 'Update' in self.managementPolicies) \
     || has(self.forProvider.slug) || (has(self.initProvider) && has(self.initProvider.slug))",
    "self.forProvider.?name.or(self.?initProvider.?name).orValue('x') != ''",
    "size(self.forProvider.labels) <= 10",
    "!(self.?deletionPolicy.orValue('') == 'Orphan' && 'Delete' in self.managementPolicies)",
    "self.managementPolicies.exists(p, p in ['*', 'Create', 'Update'])",
    "self.forProvider.labels.all(k, size(k) > 0 && self.forProvider.labels[k] != '')",
    "self.forProvider.?url.orValue('') == '' || self.forProvider.url.startsWith('https://')",
];

/// Each of these is repeated without end, with `i` counting up.
const RUNAWAYS: [&str; 32] = [
    "true",
    "self.missing",
    "self.numbers[i + 1000]",
    "i + 1 > i * 2 % 7",
    "self.map[self.words[i % 1000]]",
    "self.map == self.map",
    "self.words == self.words",
    "'none' in self.words",
    "{'a': i, 'b': [i]}",
    "self.words.map(w, w + w)",
    "self.words.sort()",
    "self.words.distinct()",
    "self.map.transformMap(k, v, v)",
    "self.numbers.sum() + self.numbers.max()",
    "self.text.contains('abababababababababc')",
    "self.text.lastIndexOf('aaaaaaaaaaaaaaaaaac')",
    "self.text.split('a')",
    "self.text.replace('', '')",
    "'%s %f'.format([self.words, 1e300])",
    "string(double(i) / 3.0)",
    "self.words[i % 1000].matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')",
    "self.text.substring(i % 1000, i % 1000 + 1000).matches('[ab]*a[ab]{30}[c-z]')",
    "self.text.substring(0, 2000).findAll('.*[c-z]|[ab]')",
    "'a'.matches('^[a-z]+' + string(i))",
    r"'a'.matches(r'(?i)[\pL\x00-\x{10ffff}]\pN' + string(i))",
    "url('https://example.com/a?b=1&c=2').getQuery()",
    "quantity(string(i) + '.5Gi').add(quantity('1e300')).asApproximateFloat()",
    "self.words.overlapping('10.0.0.0/8') == [] && string(cidr('fd00:1:2::/' + string(i % 128))) == ''",
    "timestamp(i).getHours('Europe/Paris') + duration(string(i) + 's').getHours()",
    "timestamp(i).getHours('Europe/' + string(i))",
    "format.qualifiedName().validate('-/-')",
    "semver('v1.2.3-a.b', true).isLessThan(semver('1.2.3'))",
];

fn main() -> Result<()> {
    println!("{:<44}{:>10}{:>10}", "µs for a Stack's spec", "cel crate", "ours");
    for (name, count) in [("binding `self`", 0), ("and the 2 CRD rules", 2), ("and 6 rules like guardrails", 8)] {
        println!("{name:<44}{:>10.2}{:>10.2}", interpreter(&RULES[..count])?, evaluator(&RULES[..count])?);
    }
    println!("\nms until a runaway ends: one rule, a whole review; MiB of arena");
    let object = large_object()?;
    for body in RUNAWAYS {
        let (rule, review, bytes) = runaway(body, &object)?;
        println!("{:>6}{:>6}{:>6}  {body}", rule.as_millis(), review.as_millis(), bytes >> 20);
    }
    Ok(())
}

/// Unlike the time of day, it does not count what else the machine is doing.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// The microseconds of one call, in the fastest of 200 batches.
fn fastest(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut best = Duration::MAX;
    for _ in 0..200 {
        let start = cpu_time();
        (0..100).try_for_each(|_| work())?;
        best = best.min(cpu_time() - start);
    }
    Ok(best.as_secs_f64() * 1e6 / 100.0)
}

fn interpreter(rules: &[&str]) -> Result<f64> {
    let spec: serde_json::Value = serde_json::from_str(STACK_SPEC)?;
    let env = Arc::new(::cel::Env::stdlib());
    let programs: Result<Vec<_>> = rules.iter().map(|rule| env.compile(rule).map_err(|e| anyhow!("{e}"))).collect();
    let programs = programs?;
    fastest(|| {
        let mut context = ::cel::Context::with_env(Arc::clone(&env));
        context.add_variable("self", black_box(&spec))?;
        for program in &programs {
            ensure!(program.execute(&context) == Ok(::cel::Value::Bool(true)));
        }
        Ok(())
    })
}

fn compile(source: &str) -> Result<Program> {
    Program::compile(source, &["self"], Dialect::Policy).map_err(|problem| anyhow!("{source}: {problem}"))
}

fn evaluator(rules: &[&str]) -> Result<f64> {
    let spec = json::Value::from_json(STACK_SPEC.as_bytes())?;
    let programs = rules.iter().map(|rule| compile(rule)).collect::<Result<Vec<_>>>()?;
    fastest(|| {
        let arena = Bump::new();
        let evaluator = Evaluator::new(&arena, REVIEW_BUDGET);
        let variables = [Val::json(black_box(&spec), Shape::ANY, &arena).map_err(|error| anyhow!("{error}"))?];
        for program in &programs {
            ensure!(matches!(evaluator.run(program, &variables), Ok(Val::Bool(true))));
        }
        Ok(())
    })
}

fn large_object() -> Result<json::Value> {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..1000).map(|_| (0..12).map(|_| random.lowercase()).collect()).collect();
    let text: String = (0..20_000).map(|_| if random.bool() { 'a' } else { 'b' }).collect();
    let map: serde_json::Map<_, _> = words.iter().map(|word| (word.clone(), word.as_str().into())).collect();
    let object = serde_json::json!({"numbers": Vec::from_iter(0..1000), "words": words, "text": text, "map": map});
    Ok(json::Value::from_json(object.to_string().as_bytes())?)
}

/// How long the first rule ran, how long the review did, and the size of its arena.
fn runaway(body: &str, object: &json::Value) -> Result<(Duration, Duration, usize)> {
    let looped = format!("self.numbers.all(a, self.numbers.all(b, self.numbers.all(i, type({body}) != type)))");
    let program = compile(&looped)?;
    let arena = Bump::new();
    let evaluator = Evaluator::new(&arena, REVIEW_BUDGET);
    let variables = [Val::json(object, Shape::ANY, &arena).map_err(|error| anyhow!("{error}"))?];
    let start = cpu_time();
    let mut first = None;
    while !evaluator.is_spent() {
        ensure!(evaluator.run(&program, &variables).is_err_and(|error| error.is_cost_limit()), "{body} ended");
        first.get_or_insert(cpu_time() - start);
    }
    Ok((first.unwrap_or_default(), cpu_time() - start, arena.allocated_bytes() - arena.chunk_capacity()))
}
