//! What the strings in native objects must look like, and how to say so.

use std::net::IpAddr;

use crate::syntax::{names, network};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    DnsLabel,
    /// A DNS label that starts with a letter.
    LetterLabel,
    Subdomain,
    /// A subdomain, perhaps after `*.`.
    Host,
    SearchDomain,
    PathSegment,
    QualifiedName,
    /// Like [`Syntax::QualifiedName`], with capitals allowed in the prefix too.
    AnyCaseQualifiedName,
    LabelValue,
    DomainPrefixedPath,
    PortName,
    DataKey,
    EnvName,
    StrictEnvName,
    HeaderName,
    Sysctl,
    /// A path that never goes up.
    DescendingPath,
    RelativePath,
    /// The path of a file that the kubelet writes into a volume.
    VolumeFile,
    Ip,
    Cidr,
    StrictIp,
    StrictCidr,
}

impl Syntax {
    pub fn accepts(self, text: &str) -> bool {
        let made_of = |others: &str| !text.is_empty() && text.chars().all(|c| is_alphanumeric_or(others, c));
        match self {
            Syntax::DnsLabel => names::dns_label(text).is_empty(),
            Syntax::LetterLabel => names::dns1035_label(text).is_empty(),
            Syntax::Subdomain => names::dns_subdomain(text).is_empty(),
            Syntax::Host => Syntax::Subdomain.accepts(text.strip_prefix("*.").unwrap_or(text)),
            Syntax::SearchDomain => {
                text == "."
                    || text
                        .strip_suffix('.')
                        .unwrap_or(text)
                        .split('.')
                        .all(|label| is_lower_case_word(label.strip_prefix('_').unwrap_or(label)))
            }
            Syntax::PathSegment => names::path_segment(text).is_empty(),
            Syntax::QualifiedName => names::qualified_name(text).is_empty(),
            Syntax::AnyCaseQualifiedName => Syntax::QualifiedName.accepts(&text.to_lowercase()),
            Syntax::LabelValue => names::label_value(text).is_empty(),
            Syntax::DomainPrefixedPath => {
                text.split_once('/').is_some_and(|(domain, path)| Syntax::Subdomain.accepts(domain) && !path.is_empty())
            }
            Syntax::PortName => {
                Syntax::DnsLabel.accepts(text)
                    && text.len() <= 15
                    && !text.contains("--")
                    && text.contains(|c: char| c.is_ascii_lowercase())
            }
            Syntax::DataKey => made_of("-._") && text.len() <= 253 && text != "." && !text.starts_with(".."),
            Syntax::EnvName => text.chars().all(|c| matches!(c, ' '..='~') && c != '='),
            Syntax::StrictEnvName => made_of("-._") && !text.starts_with(|c: char| c.is_ascii_digit()),
            Syntax::HeaderName => made_of("-"),
            Syntax::Sysctl => text.len() <= 253 && text.split(['.', '/']).all(is_lower_case_word),
            Syntax::DescendingPath => text.split('/').all(|part| part != ".."),
            Syntax::RelativePath => !text.starts_with('/') && Syntax::DescendingPath.accepts(text),
            Syntax::VolumeFile => !text.starts_with("..") && Syntax::RelativePath.accepts(text),
            Syntax::Ip => network::is_ip(text),
            Syntax::Cidr => network::is_cidr(text),
            Syntax::StrictIp => text.parse::<IpAddr>().is_ok_and(|address| address == address.to_canonical()),
            Syntax::StrictCidr => Range::parse(text).is_some_and(|range| range.host_bits() == 0),
        }
    }

    /// Goes on from `"x" is not`.
    pub fn advice(self) -> &'static str {
        match self {
            Syntax::DnsLabel => {
                "a valid name: use at most 63 lower-case letters, digits and '-', with a letter or digit at each end"
            }
            Syntax::LetterLabel => {
                "a valid name: use at most 63 lower-case letters, digits and '-', start with a letter and end with a \
                 letter or digit"
            }
            Syntax::Subdomain => {
                "a valid name: use at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each \
                 end and around each '.'"
            }
            Syntax::Host => {
                "a host name: write it in lower case with no scheme or port, as in a.example.com or *.example.com"
            }
            Syntax::SearchDomain => "a DNS domain: write it in lower case, as in svc.cluster.local",
            Syntax::PathSegment => "a valid name: leave out '/' and '%', and do not use \".\" or \"..\"",
            Syntax::QualifiedName | Syntax::AnyCaseQualifiedName => {
                "a valid key: use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end, \
                 perhaps after a prefix such as example.com/"
            }
            Syntax::LabelValue => {
                "a label value: use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
            }
            Syntax::DomainPrefixedPath => "a name with a domain: write it as in example.com/controller",
            Syntax::PortName => {
                "a port name: use at most 15 lower-case letters, digits and single inner '-', with at least one letter \
                 (a port number has no quotes)"
            }
            Syntax::DataKey => {
                "a valid key: use at most 253 letters, digits, '-', '_' and '.', and do not start with \"..\""
            }
            Syntax::EnvName => "a variable name: use printable ASCII characters other than '='",
            Syntax::StrictEnvName => {
                "a variable name: use letters, digits, '_', '-' and '.', and do not start with a digit"
            }
            Syntax::HeaderName => "a header name: use letters, digits and '-'",
            Syntax::Sysctl => "a sysctl name: write it in lower case, as in net.core.somaxconn",
            Syntax::DescendingPath => "a valid path: leave out \"..\"",
            Syntax::RelativePath | Syntax::VolumeFile => "a relative path: leave out a leading '/' and any \"..\"",
            Syntax::Ip => "an IP address: write it as in 10.9.8.7 or 2001:db8::1",
            Syntax::Cidr => "an address range: write it as in 10.9.8.0/24, or 10.9.8.7/32 for one address",
            Syntax::StrictIp => "a plain IP address: leave out leading zeros and any ::ffff: prefix",
            Syntax::StrictCidr => "a plain address range: start it at its first address, with no leading zeros",
        }
    }
}

fn is_alphanumeric_or(others: &str, c: char) -> bool {
    c.is_ascii_alphanumeric() || others.contains(c)
}

/// Lower-case letters and digits, with `-` and `_` between them.
fn is_lower_case_word(text: &str) -> bool {
    !text.is_empty()
        && text.trim_matches(['-', '_']) == text
        && text.chars().all(|c| is_alphanumeric_or("-_", c) && !c.is_ascii_uppercase())
}

/// A range of addresses that is written plainly.
#[derive(Clone, Copy)]
pub struct Range {
    is_ipv4: bool,
    /// The address, with its first bit in the highest place.
    bits: u128,
    prefix: u32,
}

impl Range {
    pub fn parse(text: &str) -> Option<Range> {
        let (address, prefix) = text.split_once('/')?;
        let prefix = prefix.parse().ok()?;
        match address.parse().ok()? {
            IpAddr::V4(address) => Some(Range { is_ipv4: true, bits: u128::from(address.to_bits()) << 96, prefix }),
            IpAddr::V6(address) if address.to_ipv4_mapped().is_some() => None,
            IpAddr::V6(address) => Some(Range { is_ipv4: false, bits: address.to_bits(), prefix }),
        }
    }

    fn host_bits(self) -> u128 {
        self.bits.unbounded_shl(self.prefix)
    }

    pub fn is_strictly_within(self, outer: Range) -> bool {
        self.is_ipv4 == outer.is_ipv4
            && self.prefix > outer.prefix
            && (self.bits ^ outer.bits).leading_zeros() >= outer.prefix
    }
}
