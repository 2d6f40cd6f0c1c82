//! What is refused before anything runs.

use super::*;

/// True if the expression compiles and checks as a condition.
fn accept(source: &str, dialect: Dialect) -> Result<Value, String> {
    let shape = shape();
    let program = Program::compile(source, &["self", "oldSelf", "variables.prod"], dialect)?;
    let slots = [Declared::Value(&shape), Declared::Optional(&shape), Declared::Value(Shape::ANY)];
    program.check(&slots, Expect::Bool).map(|()| Value::Bool(true)).map_err(|error| error.to_string())
}

#[test]
fn a_mistake_in_the_text_is_named() {
    let table = r#"
        self.name == => syntax error at column 13: mismatched input '<EOF>' expecting expression
        has(self.labels['a/b']) => syntax error at column 16: invalid argument to has() macro; has() takes only a field, as in has(m.k): for a key, write 'k' in m
        has(self) => syntax error at column 5: invalid argument to has() macro
        slef.name == '' => undeclared reference to "slef"; did you mean "self"?
        True => undeclared reference to "True"; did you mean "true"?
        [1].all(x, true) && x => undeclared reference to "x"
        variables.prd => undeclared reference to "variables.prd"; did you mean "variables.prod"?
        self.name.startswith('a') => undeclared reference to function "startswith"; did you mean "startsWith"?
        sets.contain([], []) => undeclared reference to function "sets.contain"; did you mean "sets.contains"?
        self.tags.exist(x, x == 'a') => undeclared reference to function "exist"; did you mean "exists"?
        startsWith(self.name, 'a') => wrong call of startsWith: write string.startsWith(string)
        self.name.split() == [] => wrong call of split: write string.split(string) or string.split(string, int)
        self.tags.filter(x) == [] => wrong call of filter: write list.filter(x, condition)
        self.tags.all(i, i, true) => duplicate variable name "i"
        self.tags.all(i, 1, true) => a variable of all must be a simple name
        Object{a: 1} == self => objects cannot be built: write a map, as {'a': 1}
        self.name.matches('(') => invalid pattern "(": error parsing regexp: missing closing ): `(`
        self.wait > duration('1d') => invalid duration argument "1d"
        self.at > timestamp('2026-01-01') => invalid timestamp argument "2026-01-01"
        cidr('10.0.0.0/8').overlaps('') => undeclared reference to function "overlaps"
    "#;
    assert_table(table, |source| accept(source, Dialect::Kubernetes));
    assert_eq!(accept(" ", Dialect::Kubernetes), Err("the expression is empty".into()));
    assert!(accept("true &&\n)", Dialect::Kubernetes).unwrap_err().starts_with("syntax error at line 2, column 1:"));
}

#[test]
fn a_bad_literal_range_is_refused_only_in_a_policy() {
    let source = "cidr('10.0.0/8').containsIP('10.0.0.1')";
    assert_eq!(accept(source, Dialect::Kubernetes), Ok(Value::Bool(true)));
    assert_eq!(accept(source, Dialect::Policy), Err("invalid cidr argument \"10.0.0/8\"".into()));
}

#[test]
fn a_sure_mistake_of_type_is_named() {
    let table = r#"
        has(self.nmae) => undefined field "nmae"; did you mean "name"?
        self.routes.all(r, r.prot > 0) => undefined field "prot"; did you mean "port"?
        oldSelf.?cuont.hasValue() => undefined field "cuont"; did you mean "count"?
        self.routes.filter(r, true)[0].nme == '' => undefined field "nme"; did you mean "name"?
        self.name.length > 0 => string has no fields, so none named "length"
        self.count => must evaluate to a bool, not int
        self.count == '3' => cannot compare int with string: they are never equal
        self.tags != [1] => cannot compare list(string) with list(int): they are never equal
        self.?count == 1 => cannot compare optional(int) with int: they are never equal; an optional gives its value with .orValue(default)
        self.count && true => '&&' needs a bool, not int
        self.tags.all(t, t) => 'all' needs a bool, not string
        self.count.all(x, true) => can only loop over a list or a map, not int
        self.count.orValue(0) > 0 => 'orValue' needs an optional, such as a.?b, not int
        self.count + self.ratio > 0 => found no matching overload for '+' applied to (int, double)
        self.at < '2026' => found no matching overload for '<' applied to (timestamp, string)
        1 in self.tags => found no matching overload for 'in' applied to (int, list(string))
        self.tags['a'] == '' => found no matching overload for '[]' applied to (list(string), string)
        self.tags.contains('a') => found no matching overload for 'contains' applied to (list(string), string); write string.contains(string)
    "#;
    assert_table(table, |source| accept(source, Dialect::Kubernetes));
}

#[test]
fn what_may_work_passes_the_check() {
    let table = "
        self.ports[0] == 1 || self.ports[0].endsWith('%') || dyn(self.count) == 'a'
        self.name != null && self.labels.anything == '' && self.ratio == 2
        oldSelf.hasValue() && oldSelf.value().count == 1 && oldSelf.?name.orValue('') == '' && has(oldSelf.name)
        variables.prod.a[0] + 1 > 2 && variables.?prod.hasValue() && has(variables.prod)
        [1, 'a'].exists(x, x == 'a') && (self.count > 0 ? 1 : 'a') == 'a' && ([] + self.tags)[0] == 'a'
    ";
    assert_table(table, |source| accept(source, Dialect::Policy));
}

#[test]
fn the_longest_name_wins_and_a_loop_variable_hides_it() {
    let uses = |source| {
        let program = Program::compile(source, &["request", "request.name"], Dialect::Policy).unwrap();
        [program.uses(0), program.uses(1)]
    };
    assert_eq!(uses("request.name.size()"), [false, true]);
    assert_eq!(uses("request.namespace"), [true, false]);
    assert_eq!(uses("[{}].map(request, request.name)"), [false, false]);
}

#[test]
fn no_cut_or_spliced_expression_panics() {
    let tables = [include_str!("language.cel"), include_str!("libraries.cel"), include_str!("lists.cel")];
    let sources: Vec<_> = tables.into_iter().flat_map(cases).map(|(source, _)| source).collect();
    let (object, shape) = (json(OBJECT), shape());
    let mut random = fastrand::Rng::with_seed(11);
    let mut cut = || {
        let source = sources[random.usize(..sources.len())];
        source.split_at(source.floor_char_boundary(random.usize(..=source.len())))
    };
    let mut evaluated = 0;
    for _ in 0..3000 {
        let (start, end) = (cut().0, cut().1);
        for source in [start.to_owned(), format!("{start}{end}")] {
            match evaluate_on(&source, &object, &shape) {
                Ok(_) => evaluated += 1,
                Err(message) => assert!(!message.is_empty() && !message.contains('\n'), "{source}: {message}"),
            }
        }
    }
    assert!(evaluated > 100, "only {evaluated} ran");
}
