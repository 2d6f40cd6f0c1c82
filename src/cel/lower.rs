//! Lowers the parser's tree to ours, and refuses names and calls that cannot work.

use ::cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, ListExpr, LiteralValue, MapExpr, operators,
};
use bumpalo::Bump;

use super::library::{self, Function, Quantity, Search};
use super::shape::unescape;
use super::tree::{Constant, Element, Field, LiteralSearch, Loop, LoopKind, Node, Path, Selector, Step};
use super::value::Kind;
use super::{Dialect, Evaluator, Program, QUICK_BUDGET, Val};
use crate::json::Value;
use crate::pattern::Pattern;
use crate::text::{closest, did_you_mean, quote};

type Lowered<T = Node> = Result<T, String>;

/// The calls that are not functions, and how each is written.
const MACROS: [(&str, &str); 16] = [
    ("has", "has(a.b)"),
    ("all", "list.all(x, condition) or list.all(key, value, condition)"),
    ("exists", "list.exists(x, condition) or list.exists(key, value, condition)"),
    ("exists_one", "list.exists_one(x, condition) or list.exists_one(key, value, condition)"),
    ("existsOne", "list.existsOne(x, condition) or list.existsOne(key, value, condition)"),
    ("map", "list.map(x, result) or list.map(x, condition, result)"),
    ("filter", "list.filter(x, condition)"),
    ("transformList", "list.transformList(key, value, result), perhaps with a condition before the result"),
    ("transformMap", "map.transformMap(key, value, result), perhaps with a condition before the result"),
    ("transformMapEntry", "map.transformMapEntry(key, value, entries), perhaps with a condition before the entries"),
    ("sortBy", "list.sortBy(x, key)"),
    ("optMap", "optional.optMap(x, result)"),
    ("optFlatMap", "optional.optFlatMap(x, optional)"),
    ("or", "optional.or(optional)"),
    ("orValue", "optional.orValue(value)"),
    ("hasValue", "optional.hasValue()"),
];

pub fn lower(tree: &IdedExpr, names: &[&str], dialect: Dialect) -> Lowered<Program> {
    let mut lowering = Lowering { names, dialect, locals: Vec::new(), used_slots: Vec::new(), depth: 0, deepest: 0 };
    let root = lowering.node(tree)?;
    Ok(Program { root, used_slots: lowering.used_slots, depth: lowering.deepest })
}

struct Lowering<'t> {
    names: &'t [&'t str],
    dialect: Dialect,
    locals: Vec<&'t str>,
    used_slots: Vec<usize>,
    depth: usize,
    deepest: usize,
}

impl<'t> Lowering<'t> {
    fn node(&mut self, tree: &'t IdedExpr) -> Lowered {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let node = match &tree.expr {
            Expr::Literal(literal) => Ok(Node::Constant(constant(literal))),
            Expr::Ident(name) => self.identifier(name),
            Expr::Select(select) if select.test => self.has(&select.operand, &select.field),
            Expr::Select(select) => self.select(&select.operand, &select.field, false),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Struct(_) | Expr::Unspecified => Err("objects cannot be built: write a map, as {'a': 1}".into()),
        };
        self.depth -= 1;
        node
    }

    fn nodes(&mut self, trees: impl IntoIterator<Item = &'t IdedExpr>) -> Lowered<Vec<Node>> {
        let mut nodes = Vec::new();
        for tree in trees {
            nodes.push(self.node(tree)?);
        }
        Ok(nodes)
    }

    fn pair(&mut self, first: &'t IdedExpr, second: &'t IdedExpr) -> Lowered<Box<[Node; 2]>> {
        Ok(Box::new([self.node(first)?, self.node(second)?]))
    }

    fn identifier(&mut self, name: &str) -> Lowered {
        if let Some(distance) = self.locals.iter().rev().position(|local| *local == name) {
            return Ok(Node::Local(distance));
        }
        self.global(name).ok_or_else(|| self.undeclared(name))
    }

    /// The variable or the type with this whole name.
    fn global(&mut self, name: &str) -> Option<Node> {
        let name = name.trim_start_matches('.');
        let Some(slot) = self.names.iter().position(|declared| *declared == name) else {
            return Kind::named(name).map(|kind| Node::Constant(Constant::Type(kind)));
        };
        if !self.used_slots.contains(&slot) {
            self.used_slots.push(slot);
        }
        Some(Node::Variable(slot))
    }

    fn undeclared(&self, name: &str) -> String {
        let roots = self.names.iter().filter_map(|name| name.split('.').next()).filter(|root| *root != name);
        let known = self.names.iter().chain(&self.locals).copied().chain(roots).chain(["true", "false", "null"]);
        format!("undeclared reference to {}{}", quote(name), did_you_mean(name, known))
    }

    /// `a.b.c`, if the tree is only names and does not start with a loop's variable.
    fn dotted_name(&self, tree: &IdedExpr) -> Option<String> {
        match &tree.expr {
            Expr::Ident(name) if !self.locals.contains(&name.as_str()) => Some(name.clone()),
            Expr::Select(select) if !select.test => Some(self.dotted_name(&select.operand)? + "." + &select.field),
            _ => None,
        }
    }

    /// The variable or type that `operand.field` names as a whole, if any.
    fn qualified(&mut self, operand: &IdedExpr, field: &str) -> Lowered<Option<Node>> {
        let Some(prefix) = self.dotted_name(operand) else { return Ok(None) };
        let name = format!("{prefix}.{field}");
        if let Some(node) = self.global(&name) {
            return Ok(Some(node));
        }
        // With `variables.a` declared and `variables` not, the mistake in `variables.b` is the `b`.
        let members = || self.names.iter().filter_map(|known| known.strip_prefix(&prefix)?.strip_prefix('.'));
        if members().next().is_none() || self.names.contains(&prefix.as_str()) {
            return Ok(None);
        }
        let near = closest(field, members()).map(|member| format!("; did you mean \"{prefix}.{member}\"?"));
        Err(format!("undeclared reference to {}{}", quote(&name), near.unwrap_or_default()))
    }

    fn select(&mut self, operand: &'t IdedExpr, field: &str, optional: bool) -> Lowered {
        match self.qualified(operand, field)? {
            Some(variable) if optional => self.function("optional.of", false, vec![variable]),
            Some(variable) => Ok(variable),
            None => Ok(Node::Path(path(self.node(operand)?, field_selector(field), optional))),
        }
    }

    fn has(&mut self, operand: &'t IdedExpr, field: &str) -> Lowered {
        match self.qualified(operand, field)? {
            Some(_) => Ok(Node::Constant(Constant::Json(Value::Bool(true)))),
            None => Ok(Node::Has(path(self.node(operand)?, field_selector(field), false))),
        }
    }

    fn list(&mut self, list: &'t ListExpr) -> Lowered {
        let items = self.nodes(&list.elements)?;
        if list.optional_indices.is_empty() && items.iter().all(|item| json(item).is_some()) {
            return Ok(Node::Constant(Constant::Json(Value::List(items.iter().filter_map(json).cloned().collect()))));
        }
        let element = |(at, value)| Element { value, optional: list.optional_indices.binary_search(&at).is_ok() };
        Ok(Node::List(items.into_iter().enumerate().map(element).collect()))
    }

    fn map(&mut self, map: &'t MapExpr) -> Lowered {
        let mut entries = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                let key = self.node(&entry.key)?;
                entries.push((key, Element { value: self.node(&entry.value)?, optional: entry.optional }));
            }
        }
        // In JSON, `has` takes a null for absent.
        let as_json = |(key, element): &(Node, Element)| {
            let value = json(&element.value).filter(|value| !element.optional && !value.is_null())?;
            Some((json(key)?.as_str()?.to_owned(), value.clone()))
        };
        let folded: Option<Value> = entries.iter().map(as_json).collect();
        Ok(folded.map_or(Node::Map(entries), |value| Node::Constant(Constant::Json(value))))
    }

    fn call(&mut self, call: &'t CallExpr) -> Lowered {
        match &call.target {
            Some(target) => self.method(target, &call.func_name, &call.args),
            None => match self.operator(&call.func_name, &call.args) {
                Some(node) => node,
                None => self.nodes(&call.args).and_then(|nodes| self.function(&call.func_name, false, nodes)),
            },
        }
    }

    /// The operators that have a node of their own.
    fn operator(&mut self, name: &str, arguments: &'t [IdedExpr]) -> Option<Lowered> {
        Some(match (name, arguments) {
            (operators::LOGICAL_AND, _) => self.nodes(arguments).map(Node::And),
            (operators::LOGICAL_OR, _) => self.nodes(arguments).map(Node::Or),
            (operators::LOGICAL_NOT, [operand]) => self.node(operand).map(not),
            (operators::EQUALS, [a, b]) => self.pair(a, b).map(Node::Equals),
            (operators::NOT_EQUALS, [a, b]) => self.pair(a, b).map(Node::Equals).map(not),
            (operators::IN, [a, b]) => self.pair(a, b).map(Node::In),
            (operators::CONDITIONAL, [condition, a, b]) => self.conditional(condition, a, b),
            (operators::INDEX, [operand, index]) => self.index(operand, index, false),
            (operators::OPT_INDEX, [operand, index]) => self.index(operand, index, true),
            (operators::OPT_SELECT, [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }]) => {
                self.select(operand, field.inner(), true)
            }
            _ => return None,
        })
    }

    fn conditional(&mut self, condition: &'t IdedExpr, a: &'t IdedExpr, b: &'t IdedExpr) -> Lowered {
        Ok(Node::Conditional(Box::new([self.node(condition)?, self.node(a)?, self.node(b)?])))
    }

    fn index(&mut self, operand: &'t IdedExpr, index: &'t IdedExpr, optional: bool) -> Lowered {
        Ok(Node::Path(path(self.node(operand)?, Selector::Index(self.node(index)?), optional)))
    }

    fn method(&mut self, target: &'t IdedExpr, name: &str, arguments: &'t [IdedExpr]) -> Lowered {
        if let Some(node) = self.method_macro(target, name, arguments) {
            return node;
        }
        if let Expr::Ident(namespace) = &target.expr {
            let prefix = format!("{namespace}.");
            let qualified = format!("{prefix}{name}");
            let is_variable = self.locals.iter().chain(self.names).any(|known| known == namespace);
            if library::names(self.dialect)
                .any(|known| known == qualified || !is_variable && known.starts_with(&prefix))
            {
                let nodes = self.nodes(arguments)?;
                return self.function(&qualified, false, nodes);
            }
        }
        let nodes = self.nodes(std::iter::once(target).chain(arguments))?;
        self.function(name, true, nodes)
    }

    /// The macros that the parser leaves as calls.
    fn method_macro(&mut self, target: &'t IdedExpr, name: &str, arguments: &'t [IdedExpr]) -> Option<Lowered> {
        let (kind, variables) = match (name, arguments) {
            ("hasValue", []) => return Some(self.node(target).map(Box::new).map(Node::HasValue)),
            ("or", [other]) => return Some(self.pair(target, other).map(Node::OptionalOr)),
            ("orValue", [other]) => return Some(self.pair(target, other).map(Node::OrValue)),
            ("optMap" | "optFlatMap", [variable, body]) => return Some(self.opt_map(target, name, variable, body)),
            ("sortBy", [_, _]) => (LoopKind::SortBy, 1),
            ("all", [_, _, _]) => (LoopKind::All, 2),
            ("exists", [_, _, _]) => (LoopKind::Exists, 2),
            ("existsOne" | "exists_one", [_, _, _]) => (LoopKind::ExistsOne, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (LoopKind::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (LoopKind::TransformMap, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (LoopKind::TransformMapEntry, 2),
            _ => return None,
        };
        let (variables, rest) = arguments.split_at_checked(variables)?;
        let (body, filter) = rest.split_last()?;
        let variables: Lowered<Vec<_>> = variables.iter().map(|variable| variable_name(name, variable)).collect();
        Some(variables.and_then(|variables| self.looped(kind, target, &variables, filter.first(), body)))
    }

    fn opt_map(&mut self, target: &'t IdedExpr, name: &str, variable: &'t IdedExpr, body: &'t IdedExpr) -> Lowered {
        let optional = self.node(target)?;
        self.locals.push(variable_name(name, variable)?);
        let mut body = self.node(body)?;
        self.locals.pop();
        if name == "optMap" {
            body = self.function("optional.of", false, vec![body])?;
        }
        Ok(Node::OptFlatMap(Box::new([optional, body])))
    }

    /// Recovers the macro that the parser expanded to a fold, which would copy its list at each step.
    fn comprehension(&mut self, fold: &'t ComprehensionExpr) -> Lowered {
        let (kind, filter, body) = unfold(fold).ok_or("unsupported comprehension")?;
        self.looped(kind, &fold.iter_range, &[&fold.iter_var], filter, body)
    }

    fn looped(
        &mut self,
        kind: LoopKind,
        range: &'t IdedExpr,
        variables: &[&'t str],
        filter: Option<&'t IdedExpr>,
        body: &'t IdedExpr,
    ) -> Lowered {
        if let [first, second] = variables
            && first == second
        {
            return Err(format!("duplicate variable name {}", quote(first)));
        }
        let range = self.node(range)?;
        let outer = self.locals.len();
        self.locals.extend(variables);
        // A loop takes several frames.
        self.depth += 2;
        let filter = filter.map(|filter| self.node(filter)).transpose()?;
        let body = self.node(body)?;
        self.depth -= 2;
        self.locals.truncate(outer);
        Ok(Node::Loop(Box::new(Loop { kind, range, two_variables: variables.len() == 2, filter, body })))
    }

    fn function(&self, name: &str, is_method: bool, arguments: Vec<Node>) -> Lowered {
        let name = name.trim_start_matches('.');
        let function =
            library::find(name, is_method, arguments.len(), self.dialect).ok_or_else(|| self.no_function(name))?;
        if let (Some(search), Some(Value::String(source))) = (Search::named(name), arguments.get(1).and_then(json)) {
            let pattern =
                Pattern::new(source).map_err(|error| format!("invalid pattern {}: {error}", quote(source)))?;
            return Ok(Node::Search(Box::new(LiteralSearch { function, search, pattern, arguments })));
        }
        Ok(self.prepared(function, &arguments)?.map_or(Node::Call(function, arguments), Node::Constant))
    }

    fn no_function(&self, name: &str) -> String {
        let usage = MACROS.iter().find(|(known, _)| *known == name).map(|(_, usage)| (*usage).to_owned());
        match usage.or_else(|| library::usage(name, self.dialect)) {
            Some(usage) => format!("wrong call of {name}: write {usage}"),
            None => {
                let known = library::names(self.dialect).chain(MACROS.map(|(name, _)| name));
                format!("undeclared reference to function {}{}", quote(name), did_you_mean(name, known))
            }
        }
    }

    /// The value of a call such as `cidr('10.0.0.0/8')`.
    fn prepared(&self, function: &Function, arguments: &[Node]) -> Lowered<Option<Constant>> {
        let (
            "duration" | "timestamp" | "ip" | "cidr" | "quantity",
            [Node::Constant(Constant::Json(Value::String(text)))],
        ) = (function.name, arguments)
        else {
            return Ok(None);
        };
        let arena = Bump::new();
        Ok(match function.call(&Evaluator::new(&arena, QUICK_BUDGET), &[Val::Str(text)]) {
            Ok(Val::Duration(nanos)) => Some(Constant::Duration(nanos)),
            Ok(Val::Timestamp(time)) => Some(Constant::Timestamp(time)),
            Ok(Val::Ip(address)) => Some(Constant::Ip(*address)),
            Ok(Val::Cidr(range)) => Some(Constant::Cidr(*range)),
            Ok(Val::Quantity(&Quantity::Compact { digits, exponent })) => {
                Some(Constant::Quantity(Quantity::Compact { digits, exponent }))
            }
            // The API server looks at these two only, and so takes a CRD with a bad `cidr('..')`.
            Err(_) if self.dialect == Dialect::Policy || matches!(function.name, "duration" | "timestamp") => {
                return Err(format!("invalid {} argument {}", function.name, quote(text)));
            }
            _ => None,
        })
    }
}

fn constant(literal: &LiteralValue) -> Constant {
    match literal {
        LiteralValue::Null => Constant::Json(Value::Null),
        LiteralValue::Boolean(flag) => Constant::Json(Value::Bool(*flag.inner())),
        LiteralValue::Int(number) => Constant::Json(Value::Int(*number.inner())),
        LiteralValue::Double(number) => Constant::Json(Value::Float(*number.inner())),
        LiteralValue::String(text) => Constant::Json(text.inner().into()),
        LiteralValue::UInt(number) => Constant::Uint(*number.inner()),
        LiteralValue::Bytes(bytes) => Constant::Bytes(bytes.inner().to_vec()),
    }
}

fn json(node: &Node) -> Option<&Value> {
    if let Node::Constant(Constant::Json(value)) = node { Some(value) } else { None }
}

fn not(node: Node) -> Node {
    Node::Not(Box::new(node))
}

fn field_selector(name: &str) -> Selector {
    Selector::Field(Field { name: name.into(), unescaped: unescape(name) })
}

fn path(operand: Node, selector: Selector, optional: bool) -> Box<Path> {
    let mut path = match operand {
        Node::Path(path) => path,
        base => Box::new(Path { base, steps: Vec::new() }),
    };
    path.steps.push(Step { selector, optional });
    path
}

fn variable_name<'t>(function: &str, tree: &'t IdedExpr) -> Lowered<&'t str> {
    let Expr::Ident(name) = &tree.expr else { return Err(format!("a variable of {function} must be a simple name")) };
    Ok(name)
}

/// The kind, filter and body of a standard macro.
fn unfold(fold: &ComprehensionExpr) -> Option<(LoopKind, Option<&IdedExpr>, &IdedExpr)> {
    fn call(tree: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
        if let Expr::Call(call) = &tree.expr { Some((&call.func_name, &call.args)) } else { None }
    }
    fn appended(tree: &IdedExpr) -> Option<&IdedExpr> {
        if let Expr::List(list) = &call(tree)?.1.get(1)?.expr { list.elements.first() } else { None }
    }
    Some(match (call(&fold.loop_step)?, &fold.accu_init.expr) {
        ((operators::LOGICAL_AND, [_, body]), _) => (LoopKind::All, None, body),
        ((operators::LOGICAL_OR, [_, body]), _) => (LoopKind::Exists, None, body),
        ((operators::CONDITIONAL, [body, ..]), Expr::Literal(_)) => (LoopKind::ExistsOne, None, body),
        ((operators::CONDITIONAL, [filter, step, _]), _) => (LoopKind::List, Some(filter), appended(step)?),
        _ => (LoopKind::List, None, appended(&fold.loop_step)?),
    })
}
