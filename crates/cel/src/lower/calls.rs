//! Lowers calls of functions, and prepares their literal arguments.

use ::cel::common::ast::{Expr, IdedExpr};
use bumpalo::Bump;

use super::macros::MACROS;
use super::{Lowered, Lowering, json};
use crate::json::Value;
use crate::library::{self, Function, Quantity, Search, Searcher};
use crate::near_miss::did_you_mean;
use crate::pattern::Pattern;
use crate::text::quote;
use crate::tree::{Constant, LiteralSearch, Node};
use crate::{Dialect, Evaluator, QUICK_BUDGET, Val};

impl<'t> Lowering<'t> {
    pub fn method(&mut self, target: &'t IdedExpr, name: &str, arguments: &'t [IdedExpr]) -> Lowered {
        if let Some(node) = self.host_call(target, name, arguments) {
            return node;
        }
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
                return self.written_call(&qualified, None, arguments);
            }
        }
        self.written_call(name, Some(target), arguments)
    }

    /// The function comes first: in `list.exist(x, x > 1)` the mistake is not the `x`.
    pub fn written_call(&mut self, name: &str, target: Option<&'t IdedExpr>, arguments: &'t [IdedExpr]) -> Lowered {
        let function = self.function(name, target.is_some(), arguments.len() + usize::from(target.is_some()))?;
        let arguments = self.nodes(target.into_iter().chain(arguments))?;
        self.call_node(function, arguments)
    }

    pub fn optional_of(&self, value: Node) -> Lowered {
        Ok(Node::Call(self.function("optional.of", false, 1)?, vec![value]))
    }

    fn function(&self, name: &str, is_method: bool, arity: usize) -> Lowered<&'static Function> {
        library::find(name, is_method, arity, self.dialect).ok_or_else(|| self.no_function(name))
    }

    fn call_node(&self, function: &'static Function, arguments: Vec<Node>) -> Lowered {
        if let (Some(search), Some(Value::String(source))) =
            (Search::named(function.name), arguments.get(1).and_then(json))
        {
            let pattern =
                Pattern::new(source).map_err(|error| format!("invalid pattern {}: {error}", quote(source)))?;
            let searcher = Searcher::new(pattern);
            return Ok(Node::Search(Box::new(LiteralSearch { function, search, searcher, arguments })));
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
