//! URLs as Go's net/url reads them. The `url` crate follows WHATWG, which takes and rewrites other texts.

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{is_hex, split_while};
use crate::text::quote;

/// What is escaped in each part.
const RESERVED: &AsciiSet = &all_but(NON_ALPHANUMERIC, b"-_.~");
const IN_USER: &AsciiSet = &all_but(RESERVED, b"$&+,;=");
const IN_PATH: &AsciiSet = &all_but(IN_USER, b"/:@");
const IN_FRAGMENT: &AsciiSet = &all_but(IN_PATH, b"?!()*");
const IN_HOST: &AsciiSet = &all_but(IN_USER, b"!'()*:[]<>\"");

const fn all_but(set: &AsciiSet, kept: &[u8]) -> AsciiSet {
    match kept {
        [] => set.union(AsciiSet::EMPTY),
        [first, rest @ ..] => all_but(&set.remove(*first), rest),
    }
}

/// A parsed URL. Two are equal if they are written alike once parsed.
#[derive(Debug, Clone, Default)]
pub struct Url {
    scheme: String,
    /// What follows the scheme, if no slash does.
    opaque: String,
    has_authority: bool,
    user: Option<String>,
    host: String,
    path: String,
    query: Option<String>,
    fragment: String,
}

impl Url {
    /// Any URL reference, relative ones included.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (start, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Self::read(start, false).map_err(|problem| blame(start, &problem))?;
        Ok(Self { fragment: normalized(fragment, IN_FRAGMENT).map_err(|problem| blame(text, &problem))?, ..url })
    }

    /// An absolute URL or path, in which `#` has no meaning.
    pub fn parse_request_uri(text: &str) -> Result<Self, String> {
        Self::read(text, true).map_err(|problem| blame(text, &problem))
    }

    /// In lower case, or empty.
    pub fn scheme(&self) -> &str {
        &self.scheme
    }

    /// With its brackets and port.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Without brackets or port.
    pub fn hostname(&self) -> &str {
        let (name, _) = self.name_and_port();
        name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name)
    }

    /// Digits, or empty.
    pub fn port(&self) -> &str {
        self.name_and_port().1
    }

    /// The path as written, or escaped afresh if it held something that needs it.
    pub fn escaped_path(&self) -> &str {
        &self.path
    }

    /// The decoded values of each key, sorted by key. Malformed pairs are left out.
    pub fn query(&self) -> Vec<(String, Vec<String>)> {
        let decode = |part: &str| Some(String::from_utf8_lossy(&decoded(&part.replace('+', " ")).ok()?).into_owned());
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for pair in self.query.iter().flat_map(|query| query.split('&')) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !pair.is_empty()
                && !pair.contains(';')
                && let (Some(key), Some(value)) = (decode(key), decode(value))
            {
                values.entry(key).or_default().push(value);
            }
        }
        values.into_iter().collect()
    }

    fn name_and_port(&self) -> (&str, &str) {
        self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((&self.host, ""))
    }

    fn read(text: &str, is_request: bool) -> Result<Self, String> {
        match text {
            _ if text.bytes().any(|b| b.is_ascii_control()) => {
                return Err("net/url: invalid control character in URL".into());
            }
            "" if is_request => return Err("empty url".into()),
            "*" => return Ok(Self { path: text.into(), ..Self::default() }),
            _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
            _ => {}
        }
        let (scheme, rest) = split_scheme(text).unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query.into())));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query, ..Self::default() };
        if !path.starts_with('/') {
            if !scheme.is_empty() {
                return Ok(Self { opaque: path.into(), ..url });
            } else if is_request {
                return Err("invalid URI for request".into());
            } else if starts_like_scheme(path) {
                return Err("first path segment in URL cannot contain colon".into());
            }
        }
        if let Some(rest) = path.strip_prefix("//")
            && !(scheme.is_empty() && (is_request || rest.starts_with('/')))
        {
            let authority;
            (authority, path) = split_while(rest, |c| c != '/');
            let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
            url.host = read_host(host)?;
            url.user = user.map(read_user).transpose()?;
            url.has_authority = !(authority.is_empty() && path.is_empty());
        }
        Ok(Self { path: normalized(path, IN_PATH)?, ..url })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scheme.is_empty() {
            write!(f, "{}:{}", self.scheme, self.opaque)?;
        }
        if self.has_authority {
            f.write_str("//")?;
            self.user.iter().try_for_each(|user| write!(f, "{user}@"))?;
            write!(f, "{}", percent_encode(self.host.as_bytes(), IN_HOST))?;
        } else if starts_like_scheme(&self.path) {
            f.write_str("./")?;
        }
        f.write_str(&self.path)?;
        self.query.iter().try_for_each(|query| write!(f, "?{query}"))?;
        if self.fragment.is_empty() { Ok(()) } else { write!(f, "#{}", self.fragment) }
    }
}

impl PartialEq for Url {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

fn blame(text: &str, problem: &str) -> String {
    format!("parse {}: {problem}", quote(text))
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = split_while(text, |c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'));
    scheme.starts_with(|c: char| c.is_ascii_alphabetic()).then_some((scheme, rest.strip_prefix(':')?))
}

fn starts_like_scheme(path: &str) -> bool {
    split_while(path, |c| c != '/').0.contains(':')
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit())
}

fn is_escaped(byte: u8, set: &'static AsciiSet) -> bool {
    percent_encode(&[byte], set).any(|written| written.len() > 1)
}

/// Checks that each `%` starts the code of a byte that is allowed.
fn check_escapes(text: &str, allows: impl Fn(u8) -> bool) -> Result<(), String> {
    for (start, _) in text.match_indices('%') {
        let code = text.get(start + 1..start + 3).filter(|code| is_hex(code, 2));
        if !code.and_then(|code| u8::from_str_radix(code, 16).ok()).is_some_and(&allows) {
            return Err(format!("invalid URL escape {}", quote(&text[start..].chars().take(3).collect::<String>())));
        }
    }
    Ok(())
}

fn decoded(text: &str) -> Result<Vec<u8>, String> {
    check_escapes(text, |_| true).map(|()| percent_decode_str(text).collect())
}

/// The text as it is if that is a fair way to write it, else with each byte escaped or not as `set` says.
fn normalized(text: &str, set: &'static AsciiSet) -> Result<String, String> {
    let bytes = decoded(text)?;
    let is_fair = text.bytes().all(|b| !is_escaped(b, set) || b"%!'()*[]".contains(&b));
    Ok(if is_fair { text.into() } else { percent_encode(&bytes, set).to_string() })
}

fn read_user(text: &str) -> Result<String, String> {
    if text.bytes().any(|b| is_escaped(b, IN_USER) && !b"%!'()*:@".contains(&b)) {
        return Err("net/url: invalid userinfo".into());
    }
    let parts = text.splitn(2, ':').map(|part| Ok(percent_encode(&decoded(part)?, IN_USER).to_string()));
    Ok(parts.collect::<Result<Vec<_>, String>>()?.join(":"))
}

fn read_host(text: &str) -> Result<String, String> {
    let check_port = |rest: &str| match rest.is_empty() || rest.strip_prefix(':').is_some_and(is_port) {
        true => Ok(()),
        false => Err(format!("invalid port {} after host", quote(rest))),
    };
    let Some((_, bracketed)) = text.rsplit_once('[') else {
        check_port(text.rfind(':').map_or("", |colon| &text[colon..]))?;
        return host_part(text, |byte| !byte.is_ascii());
    };
    let (literal, port) = bracketed.rsplit_once(']').ok_or("missing ']' in host")?;
    check_port(port)?;
    let (address, zone) = literal.split_at(literal.find("%25").unwrap_or(literal.len()));
    let zone = host_part(zone, |byte| byte == b' ' || !is_escaped(byte, IN_HOST))?;
    if address.parse::<Ipv6Addr>().is_err() || zone == "%" {
        return Err(format!("invalid host: {} is no IPv6 address", quote(literal)));
    }
    Ok(format!("[{address}{zone}]{port}"))
}

fn host_part(text: &str, may_be_escaped: fn(u8) -> bool) -> Result<String, String> {
    check_escapes(text, |byte| byte == b'%' || may_be_escaped(byte))?;
    match text.bytes().find(|&b| b.is_ascii() && b != b'%' && is_escaped(b, IN_HOST)) {
        Some(stray) => Err(format!("invalid character {} in host name", quote(&char::from(stray).to_string()))),
        None => Ok(percent_decode_str(text).decode_utf8_lossy().into_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_comes_apart() {
        let url = Url::parse("HTTPS://me:p@ss@[fe80::1%25en0]:8443/a b/%2f?k=1&k=a+b&bad=%zz&x;y&flag#top").unwrap();
        assert_eq!(
            [url.scheme(), url.host(), url.hostname(), url.port()],
            ["https", "[fe80::1%en0]:8443", "fe80::1%en0", "8443"]
        );
        assert_eq!(url.escaped_path(), "/a%20b//");
        assert_eq!(url.query(), [("flag".into(), vec![String::new()]), ("k".into(), vec!["1".into(), "a b".into()])]);
        assert_eq!(url.to_string(), "https://me:p%40ss@[fe80::1%25en0]:8443/a%20b//?k=1&k=a+b&bad=%zz&x;y&flag#top");
    }

    #[test]
    fn a_fair_spelling_is_kept() {
        for text in ["mailto:a@b", "file:///etc", "file:/etc", "//host:", "/a%2fb(c)?", "a/b:c", "*", "", "#x%41"] {
            assert_eq!(Url::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (text, cause) in [
            ("", "empty url"),
            ("example.com/a", "invalid URI for request"),
            ("://a", "missing protocol scheme"),
            ("http://a b", "invalid character \" \" in host name"),
            ("http://a:b", "invalid port \":b\" after host"),
            ("http://a#b", "invalid character \"#\" in host name"),
            ("http://%41", "invalid URL escape \"%41\""),
            ("/%é", "invalid URL escape \"%é\""),
            ("http://[::1", "missing ']' in host"),
            ("http://[1.2.3.4]", "invalid host: \"1.2.3.4\" is no IPv6 address"),
            ("http://é@a", "net/url: invalid userinfo"),
        ] {
            assert_eq!(Url::parse_request_uri(text).unwrap_err(), format!("parse \"{text}\": {cause}"));
        }
    }
}
