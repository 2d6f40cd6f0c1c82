//! Lowers the calls of the caller's own functions.

use ::cel::common::ast::IdedExpr;

use super::{Lowered, Lowering};
use crate::near_miss::did_you_mean;
use crate::text::quote;
use crate::tree::{HostCall, Node};

impl<'t> Lowering<'t> {
    /// None unless `target` is the namespace of such a function.
    pub fn host_call(&mut self, target: &IdedExpr, name: &str, arguments: &'t [IdedExpr]) -> Option<Lowered> {
        let (prefix, functions) = (self.dotted_name(target)? + ".", self.functions);
        let names = || functions.iter().map(|function| function.name.as_str());
        let qualified = format!("{prefix}{name}");
        let Some(number) = names().position(|known| known == qualified) else {
            let hint = did_you_mean(&qualified, names());
            let error = format!("undeclared reference to function {}{hint}", quote(&qualified));
            return names().any(|known| known.starts_with(&prefix)).then_some(Err(error));
        };
        let function = &functions[number];
        if !function.arity.contains(&arguments.len()) {
            return Some(Err(format!("wrong call of {qualified}: write {}", function.usage)));
        }
        let call = |arguments| Node::HostCall(Box::new(HostCall { number, result: function.result, arguments }));
        Some(self.nodes(arguments).map(call))
    }
}
