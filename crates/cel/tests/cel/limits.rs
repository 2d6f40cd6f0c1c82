//! Cost, memory and depth.

use super::*;

const RULE_COST: &str = "operation cancelled: actual cost limit exceeded";

fn compile(source: &str) -> Program {
    Program::compile(source, &["self"], Dialect::Policy).unwrap()
}

/// Runs on the smallest stack that the product has.
fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

/// `[start]`, with `step` applied to its item `x` this many times.
fn iterated(start: &str, step: &str, times: usize) -> String {
    format!("[{start}]{}", format!(".map(x, {step})").repeat(times))
}

#[test]
fn a_runaway_rule_ends_in_a_cost_error_that_nothing_absorbs() {
    let doubled = iterated("1", "[x, x]", 60);
    let text = "self.text";
    let object = json(&format!(r#"{{"text": "{}", "list": {:?}}}"#, "ab".repeat(50_000), [7; 1000]));
    for source in [
        "self.list.all(a, self.list.all(b, self.list.all(c, true)))".to_owned(),
        "lists.range(9223372036854775807) == []".to_owned(),
        format!("{} == []", iterated("'ab'", "x + x", 60)),
        format!("{} == []", iterated("[1]", "x + x", 60)),
        format!("{doubled} == {doubled}"),
        format!("'%s'.format({doubled}) == ''"),
        format!("{doubled}.flatten(100) == []"),
        format!("{text}.replace('a', {text}) == ''"),
        format!("self.list.map(x, {text}).join() == ''"),
        format!("self.list.all(x, !{text}.contains('c'))"),
        format!("{text}.matches('[ab]*a[ab]{{900}}c')"),
        "self.list.all(i, x, !'a'.matches('b{900}' + string(i)))".to_owned(),
        "quantity('1e999999999').add(1).isInteger()".to_owned(),
    ] {
        let absorbing = format!("[1, 2].exists(n, n == 2 || {source}) || true");
        assert_eq!(evaluate_on(&absorbing, &object, Shape::ANY), Err(RULE_COST.into()), "{source}");
    }
    assert_eq!(evaluate(&doubled), Err(RULE_COST.into()));
}

#[test]
fn what_the_api_server_can_afford_passes() {
    let strings = |count: usize| (0..count).map(|n| format!("item-{n}")).collect::<Vec<_>>();
    let reversed: Vec<_> = strings(30_000).into_iter().rev().collect();
    let ranges: Vec<_> = (0..300).map(|n| format!("10.{}.{}.0/24", n / 256, n % 256)).collect();
    let object = json(&format!(
        r#"{{"few": {:?}, "set": {:?}, "reversed": {reversed:?}, "zeros": {:?}, "ranges": {ranges:?}, "text": "{}"}}"#,
        strings(400),
        strings(30_000),
        vec![0; 1_000_000],
        "a".repeat(1_000_000),
    ));
    let table = r"
        self.few.all(a, self.few.exists_one(b, a == b))
        self.set == self.reversed && self.set.all(x, size(x) < 20 && x.startsWith('item'))
        self.zeros == self.zeros
        self.set.all(x, x.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$'))
        self.text.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
        self.ranges.all(range, size(self.ranges.overlapping(range)) == 1)
    ";
    let shape = object_of([("set", list_of(Shape::String, ListKind::Set))], true);
    assert_table(table, |source| evaluate_on(source, &object, &shape));
}

#[test]
fn a_review_outlives_a_runaway_rule_but_not_many() {
    let (runaway, cheap) = (compile("lists.range(1000000000)"), compile("true"));
    let arena = Bump::new();
    let evaluator = Evaluator::new(&arena, REVIEW_BUDGET);
    assert!(evaluator.run(&runaway, &[]).unwrap_err().is_cost_limit());
    assert!(!evaluator.is_spent() && evaluator.remaining() < REVIEW_BUDGET && evaluator.run(&cheap, &[]).is_ok());
    for _ in 0..10 {
        assert!(evaluator.run(&runaway, &[]).is_err());
    }
    assert!(evaluator.is_spent() && evaluator.charge(1).is_err());
    assert!(evaluator.run(&cheap, &[]).unwrap_err().is_cost_limit());
}

#[test]
fn a_reviews_memory_is_bounded_whatever_its_budget() {
    let (program, text) = (compile("self + self"), "a".repeat(1 << 20));
    let arena = Bump::new();
    let evaluator = Evaluator::new(&arena, u64::MAX);
    let runs = (0..100).take_while(|_| evaluator.run(&program, &[Val::Str(&text)]).is_ok()).count();
    assert_eq!(runs, 16);
    assert!(evaluator.is_spent());
}

/// A variable whose value is that of a program, which may name it again.
struct Lazy<'e, 'a>(&'e Evaluator<'a>, &'a Program);

impl<'a> Activation<'a> for Lazy<'_, 'a> {
    fn get(&self, _: usize) -> Result<Val<'a>, Error<'a>> {
        self.0.run(self.1, self)
    }
}

#[test]
fn a_variable_draws_on_the_limit_of_the_rule_that_reads_it() {
    let (variable, rule) = (compile("size(lists.range(400000))"), compile("self + self + self"));
    let arena = Bump::new();
    let evaluator = Evaluator::new(&arena, REVIEW_BUDGET);
    assert_eq!(evaluator.run(&rule, &Lazy(&evaluator, &variable)).unwrap_err().to_string(), RULE_COST);
}

/// Expressions that nest one level for each repeat of their first and last part.
const NESTINGS: [(&str, &str, &str); 17] = [
    ("(", "self", ")"),
    ("[", "self", "]"),
    ("{1: ", "self", "}"),
    ("dyn(", "self", ")"),
    ("[0][", "self", "]"),
    ("!-", "self", ""),
    ("", "self", " + 1"),
    ("", "self", " in [true]"),
    ("", "self", ".a"),
    ("", "self", ".?a"),
    ("", "self", "[0]"),
    ("", "self", ".trim()"),
    ("", "self", ".map(x, x)"),
    ("false ? 1 : ", "self", ""),
    ("[1].map(x, true, ", "self", ")"),
    ("[1].transformMap(k, v, ", "self", ")"),
    ("(false || true && 1 == 1 + 1 * -", "self", ")"),
];

#[test]
fn no_nesting_overflows_the_stack() {
    on_small_stack(|| {
        for (before, middle, after) in NESTINGS {
            let nested = |depth: usize| format!("{}{middle}{}", before.repeat(depth), after.repeat(depth));
            let compiled = |depth| Program::compile(&nested(depth), &["self"], Dialect::Policy);
            let too_deep = (1..3000).collect::<Vec<_>>().partition_point(|depth| compiled(*depth).is_ok()) + 1;
            assert!(too_deep > 20, "{}", nested(too_deep));
            assert_eq!(compiled(too_deep).unwrap_err(), "the expression is nested too deeply");
            assert!(Program::compile(&before.repeat(3000), &[], Dialect::Policy).is_err());

            for depth in [1, too_deep / 4, too_deep - 1] {
                let program = compiled(depth).unwrap();
                let _ = program.check(&[], Expect::Any);
                let arena = Bump::new();
                let evaluator = Evaluator::new(&arena, REVIEW_BUDGET);
                let error = evaluator.run(&program, &Lazy(&evaluator, &program)).unwrap_err();
                assert_eq!(error.to_string(), "variables depend on each other too deeply");
            }
        }
    });
}

#[test]
fn long_flat_expressions_are_fine_up_to_the_length_limit() {
    on_small_stack(|| {
        let chain = |terms| "self.count == 1 || ".repeat(terms) + "true";
        assert_eq!(evaluate(&chain(5000)), Ok(Value::Bool(true)));
        assert_eq!(evaluate(&chain(6000)), Err("the expression is longer than 100000 characters".into()));
        let sum = "(has(self.name) ? 1 : 0) + ".repeat(240) + "0";
        assert_eq!(evaluate(&sum), Ok(Value::Int(240)));
        let quoted = format!("size(r'\\' + '\\'{0}' + '''\n'{0}''') // {0}", "(".repeat(500));
        assert_eq!(evaluate(&quoted), Ok(Value::Int(1004)));
    });
}

#[test]
fn a_value_that_a_rule_nests_ever_deeper_is_an_error() {
    on_small_stack(|| {
        let deep = iterated("1", "[[[[{'a': [[[[optional.of(x)]]]]}]]]]", 60);
        let lists = iterated("1", "[[[[[[[[x]]]]]]]]", 60);
        for source in
            [format!("{deep} == {deep}"), format!("'%s'.format({lists})"), format!("{lists}.flatten(999)"), deep]
        {
            assert_eq!(evaluate(&source), Err("a value is nested too deeply".into()), "{source}");
        }
        let deepest_json = json(&format!("{}{}", "[".repeat(128), "]".repeat(128)));
        assert_eq!(evaluate_on("[self] == [self] ? self : 0", &deepest_json, Shape::ANY), Ok(deepest_json));
    });
}
