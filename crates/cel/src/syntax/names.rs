//! The names in object metadata. Each check gives the API server's messages, and allocates nothing for a valid name.

const LABEL_LIMIT: usize = 63;
const SUBDOMAIN_LIMIT: usize = 253;

const DNS_LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must \
    start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const DNS_SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or \
    '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const DNS1035_LABEL: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an \
    alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for \
    validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NAME_PART: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
    alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is \
    '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or \
    '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex used \
    for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";

/// An RFC 1123 label, such as a namespace's name.
pub fn dns_label(name: &str) -> Vec<String> {
    let is_label = has_label_shape(name);
    let advice = if !is_label && has_subdomain_shape(name) { "must not contain dots" } else { DNS_LABEL };
    faults(name, LABEL_LIMIT, is_label, advice)
}

/// An RFC 1123 subdomain, such as a custom resource's name.
pub fn dns_subdomain(name: &str) -> Vec<String> {
    faults(name, SUBDOMAIN_LIMIT, has_subdomain_shape(name), DNS_SUBDOMAIN)
}

/// A DNS label that starts with a letter.
pub fn dns1035_label(name: &str) -> Vec<String> {
    let is_label = has_label_shape(name) && name.starts_with(|c: char| c.is_ascii_lowercase());
    faults(name, LABEL_LIMIT, is_label, DNS1035_LABEL)
}

/// The key of a label or annotation: a name, perhaps after a subdomain and a slash.
pub fn qualified_name(key: &str) -> Vec<String> {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    if name.contains('/') {
        return vec![format!(
            "a qualified name {NAME_PART} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"
        )];
    }
    let mut messages = Vec::new();
    match prefix {
        Some("") => messages.push("prefix part must be non-empty".to_owned()),
        Some(prefix) => messages.extend(dns_subdomain(prefix).iter().map(|fault| format!("prefix part {fault}"))),
        None => {}
    }
    if name.is_empty() {
        messages.push("name part must be non-empty".to_owned());
    }
    let name_faults = faults(name, LABEL_LIMIT, has_name_shape(name), NAME_PART);
    messages.extend(name_faults.iter().map(|fault| format!("name part {fault}")));
    messages
}

/// The value of a label.
pub fn label_value(value: &str) -> Vec<String> {
    faults(value, LABEL_LIMIT, value.is_empty() || has_name_shape(value), LABEL_VALUE)
}

/// The least that any object's name must be: one segment of a URL's path.
pub fn path_segment(name: &str) -> Vec<String> {
    if matches!(name, "." | "..") {
        return vec![format!("may not be '{name}'")];
    }
    ['/', '%'].into_iter().filter(|&c| name.contains(c)).map(|c| format!("may not contain '{c}'")).collect()
}

fn faults(text: &str, limit: usize, has_shape: bool, advice: &str) -> Vec<String> {
    let mut messages = Vec::new();
    if text.len() > limit {
        messages.push(format!("must be no more than {limit} characters"));
    }
    if !has_shape {
        messages.push(advice.to_owned());
    }
    messages
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(u8::is_ascii_alphanumeric) && bytes.last().is_some_and(u8::is_ascii_alphanumeric)
}

fn has_label_shape(text: &str) -> bool {
    has_alphanumeric_ends(text) && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn has_subdomain_shape(text: &str) -> bool {
    text.split('.').all(has_label_shape)
}

fn has_name_shape(text: &str) -> bool {
    has_alphanumeric_ends(text) && text.bytes().all(|b| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_' | b'.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Check = fn(&str) -> Vec<String>;

    #[test]
    fn valid_names_have_no_faults() {
        let cases: [(Check, &str); 9] = [
            (dns_label, "0-a"),
            (dns_label, &"a".repeat(63)),
            (dns_subdomain, &format!("{}.b", "a".repeat(251))),
            (dns1035_label, "a-0"),
            (qualified_name, "crossplane.io/External_name.1"),
            (qualified_name, "a"),
            (label_value, ""),
            (label_value, "V1.2_3"),
            (path_segment, "system:Node ..."),
        ];
        for (check, name) in cases {
            assert_eq!(check(name), [""; 0], "{name}");
        }
    }

    #[test]
    fn each_fault_has_its_own_message() {
        let cases: [(Check, &str, &[&str]); 14] = [
            (dns_label, "", &["a lowercase RFC 1123 label"]),
            (dns_label, "a.b", &["must not contain dots"]),
            (dns_label, &"A".repeat(64), &["must be no more than 63", "a lowercase RFC 1123 label"]),
            (dns_subdomain, "a..b", &["a lowercase RFC 1123 subdomain"]),
            (dns_subdomain, &"a".repeat(254), &["must be no more than 253"]),
            (dns1035_label, "0a", &["a DNS-1035 label"]),
            (qualified_name, "a/b/c", &["a qualified name must consist"]),
            (
                qualified_name,
                "/",
                &["prefix part must be non-empty", "name part must be non-", "name part must consist"],
            ),
            (qualified_name, "Example.com/a", &["prefix part a lowercase RFC 1123 subdomain"]),
            (qualified_name, &"a".repeat(64), &["name part must be no more than 63"]),
            (label_value, "a-", &["a valid label"]),
            (label_value, "é", &["a valid label"]),
            (path_segment, "..", &["may not be '..'"]),
            (path_segment, "%/", &["may not contain '/'", "may not contain '%'"]),
        ];
        for (check, name, starts) in cases {
            let messages = check(name);
            assert_eq!(messages.len(), starts.len(), "{name}: {messages:?}");
            assert!(messages.iter().zip(starts).all(|(message, start)| message.starts_with(start)), "{messages:?}");
        }
    }
}
