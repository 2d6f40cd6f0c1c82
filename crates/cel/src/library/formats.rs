//! The format library of Kubernetes.

use super::{Library, NO_OVERLOAD, sole_string, string_list};
use crate::evaluator::STEP;
use crate::syntax::format::Format;
use crate::syntax::names;
use crate::syntax::url::Url;
use crate::value::Evaluated;
use crate::{Evaluator, Val};

#[derive(Debug)]
pub struct NamedFormat {
    pub name: &'static str,
    problems: fn(&str) -> Vec<String>,
}

/// Declares each format both for `format.named` and as a function of its own.
macro_rules! formats {
    ($($name:literal => $problems:expr,)*) => {
        const FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, problems: $problems },)*];

        pub const FUNCTIONS: Library = &[
            (&["(format).validate(string) -> optional<list<string>>"], validate),
            (&["format.named(string) -> optional<format>"], |ev, arguments| ev.optional(named(sole_string(arguments)?))),
            $((&[concat!("format.", $name, "() -> format")], |_, _| named($name).map_or(NO_OVERLOAD, Ok)),)*
        ];
    };
}

formats! {
    "dns1123Label" => names::dns_label,
    "dns1123Subdomain" => names::dns_subdomain,
    "dns1035Label" => names::dns1035_label,
    "qualifiedName" => names::qualified_name,
    "dns1123LabelPrefix" => |text| names::dns_label(&completed(text)),
    "dns1123SubdomainPrefix" => |text| names::dns_subdomain(&completed(text)),
    "dns1035LabelPrefix" => |text| names::dns1035_label(&completed(text)),
    "labelValue" => names::label_value,
    "uri" => |text| Url::parse_request_uri(text).err().into_iter().collect(),
    "uuid" => |text| schema_format("uuid", text, "does not match the UUID format"),
    "byte" => |text| schema_format("byte", text, "invalid base64"),
    "date" => |text| schema_format("date", text, "invalid date"),
    "datetime" => |text| schema_format("datetime", text, "invalid datetime"),
}

fn named<'a>(name: &str) -> Option<Val<'a>> {
    FORMATS.iter().find(|format| format.name == name).map(Val::Format)
}

fn validate<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [Val::Format(format), Val::Str(text)] = *arguments else { return NO_OVERLOAD };
    ev.tick(10 * STEP + 6 * text.len())?;
    let problems = (format.problems)(text);
    ev.optional(if problems.is_empty() { None } else { Some(string_list(ev, &problems)?) })
}

/// A prefix may end in a dash. Kubernetes puts a letter in place of that and of the byte before it.
fn completed(prefix: &str) -> String {
    match prefix.len().checked_sub(2).and_then(|end| prefix.get(..end)) {
        Some(start) if prefix.ends_with('-') => format!("{start}a"),
        _ => prefix.into(),
    }
}

fn schema_format(name: &str, text: &str, problem: &str) -> Vec<String> {
    if Format::named(name).is_some_and(|format| format.accepts(text)) { Vec::new() } else { vec![problem.into()] }
}
