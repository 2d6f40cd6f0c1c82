//! The functions of optionals. Those that are lazy, such as `orValue`, are nodes of the tree.

use super::{Library, NO_OVERLOAD};
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

pub const FUNCTIONS: Library = &[
    (&["optional.of(dyn) -> optional<same>"], |ev, arguments| ev.optional(arguments.first().copied())),
    (&["optional.ofNonZeroValue(dyn) -> optional<same>"], |ev, arguments| {
        ev.optional(arguments.first().copied().filter(|value| !is_zero(*value)))
    }),
    (&["optional.none() -> optional"], |_, _| Ok(Val::Optional(None))),
    (&["(optional).value() -> item"], |_, arguments| match *arguments {
        [Val::Optional(value)] => value.copied().ok_or(Error::Message(&"optional.none() dereference")),
        _ => NO_OVERLOAD,
    }),
    (&["(list).first() -> optional<item>"], |ev, arguments| match *arguments {
        [list] => ev.optional(list.as_list()?.iter(ev).next().transpose()?),
        _ => NO_OVERLOAD,
    }),
    (&["(list).last() -> optional<item>"], |ev, arguments| match *arguments {
        [list] => ev.optional(list.as_list()?.iter(ev).next_back().transpose()?),
        _ => NO_OVERLOAD,
    }),
    (&["optional.unwrap(list) -> list", "(list).unwrapOpt() -> list"], unwrap),
];

fn unwrap<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [list] = *arguments else { return NO_OVERLOAD };
    let list = list.as_list()?;
    let values = list.iter(ev).filter_map(|item| item.and_then(Val::as_optional).transpose());
    ev.build_list(list.len(), values).map(Val::List)
}

/// Lists and maps that a schema types are never zero, as in the API server.
fn is_zero(value: Val) -> bool {
    use crate::Shape::Any;
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) | Val::Double(0.0) => true,
        Val::Str("") | Val::Bytes([]) | Val::List([]) | Val::Map([]) => true,
        Val::JsonList(items, Any) => items.is_empty(),
        Val::JsonMap(map, Any) => map.is_empty(),
        Val::Timestamp(time) => time.is_first(),
        _ => false,
    }
}
