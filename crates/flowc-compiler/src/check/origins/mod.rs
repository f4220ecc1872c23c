//! Checks that run-time data cannot decide where a secret is sent (`secret-origin`).
//!
//! The *origin* of a URL is its scheme, host and port. A secret may go to an origin that the flow's author or operator
//! wrote: in the flow's text, in a `const` or in a custom variable. Everything else, such as the dictionary, a result
//! or a parameter, is *data*, which a customer or a model may control. If data provides the origin, the secret needs a
//! list of `origins`, which the host enforces at run time.
//!
//! The check is a taint analysis. [`values`] works out which values a field can have, and [`position`] works out
//! whether the tainted part of a URL can be in its origin. [`inherited`] adds a rule for the secrets in a file's
//! `defaults`.

mod inherited;
mod position;
mod values;

use std::net::Ipv6Addr;

use self::values::Evaluator;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{File, Header, Http, NodeId, NodeKind, Secret};
use crate::syntax::{Field, FieldKind};

pub(crate) fn check(file: &File) -> Vec<(NodeId, Finding)> {
    let mut evaluator = None;
    let mut findings = Vec::new();
    for (id, node) in (0..).map(NodeId).zip(&file.nodes) {
        let NodeKind::Http(http) = &node.kind else { continue };
        let mut unlisted = None;
        for secret in http.secrets() {
            let evaluator = evaluator.get_or_insert_with(|| Evaluator::new(file));
            match &secret.origins {
                Some(list) => findings.extend(check_list(evaluator, http, list).into_iter().map(|each| (id, each))),
                None => unlisted = unlisted.or(Some(secret)),
            }
        }
        // An invalid field may have been meant as `origins`.
        if let (Some(secret), Some(evaluator), false) = (unlisted, &mut evaluator, node.has_invalid_fields) {
            findings.extend(check_fixed(evaluator, http, secret).map(|finding| (id, finding)));
        }
    }
    findings.extend(inherited::check_api_keys(file));
    if let Some(evaluator) = &mut evaluator {
        findings.extend(inherited::check_requests(file, evaluator));
    }
    findings
}

/// Checks that the `origins` in a file's defaults are origins, whether or not a node inherits them.
pub(super) fn check_defaults(file: &File) -> Vec<Finding> {
    let mut findings = Vec::new();
    for defaults in &file.defaults {
        let NodeKind::Http(http) = &defaults.kind else { continue };
        let mut evaluator = Evaluator::new(file);
        for list in http.secrets().filter_map(|secret| secret.origins.as_ref()) {
            findings
                .extend(check_list(&mut evaluator, http, list).into_iter().filter(|it| it.code == Code::InvalidValue));
        }
    }
    findings
}

/// Checks a request whose secret has no `origins`.
fn check_fixed<'a>(evaluator: &mut Evaluator<'a>, http: &'a Http, secret: &Secret) -> Option<Finding> {
    // A proxy or a shared front end routes a request by its `Host` header, so that header is part of the address.
    let mut hosts = http.headers.iter().filter_map(|(name, header)| match header {
        Header::Plain(field) if name.text.eq_ignore_ascii_case("host") => Some(field),
        _ => None,
    });
    let (span, part, otherwise) = if evaluator.url(&http.url).lets_data_choose_origin() {
        let otherwise = "take the origin from the flow's text, a `const` or a custom variable, and end it with `/`";
        (http.url.span, "the scheme, host or port of this URL", otherwise)
    } else {
        (hosts.find(|host| evaluator.field(host).has_data)?.span, "this `Host` header", "remove the header")
    };
    let name = excerpt(&secret.name.text);
    let message = format!("data can choose {part}, and so where the secret `{name}` is sent");
    let help =
        format!("list where it may go, as in `{{secret: {name}, origins: [https://shop.example]}}`, or {otherwise}");
    Some(Finding::new(Code::SecretOrigin, span, message).label(secret.name.span, "the secret").help(help))
}

/// Checks each entry of `origins`. If the URL's origin is known, also checks that the list contains it.
fn check_list<'a>(evaluator: &mut Evaluator<'a>, http: &'a Http, list: &'a Field) -> Vec<Finding> {
    let FieldKind::Array(entries) = &list.kind else { return Vec::new() };
    let mut findings = Vec::new();
    let mut known = Vec::new();
    for entry in entries {
        let value = evaluator.field(entry);
        if value.has_data {
            let finding = Finding::new(Code::SecretOrigin, entry.span, "data can choose this entry of `origins`");
            findings.push(finding.help("write the origin out, or take it from a `const` or a custom variable"));
        } else if let Some(constant) = value.only_constant() {
            match constant.as_str().and_then(Origin::parse) {
                Some(origin) => known.push(origin),
                None => findings.push(Finding::new(Code::InvalidValue, entry.span, "this is not an origin").help(
                    "write `http://` or `https://`, a host and an optional port, as in `https://shop.example:8443`, \
                     with no path, user name or wildcard",
                )),
            }
        }
    }
    if !known.is_empty()
        && known.len() == entries.len()
        && let Some(origin) = known_origin(evaluator, &http.url)
        && known.iter().all(|listed| listed.differs_from(&origin))
    {
        let message = "the origin of this URL is not among the secret's `origins`";
        let finding = Finding::new(Code::SecretOrigin, http.url.span, message).label(list.span, "the list");
        findings.push(finding.help("add the URL's scheme, host and port to `origins`"));
    }
    findings
}

/// Returns the origin of a URL, if it is the same in every run.
fn known_origin<'a>(evaluator: &mut Evaluator<'a>, url: &'a Field) -> Option<Origin> {
    let parts = if let FieldKind::Text(parts) = &url.kind { parts.as_slice() } else { std::slice::from_ref(url) };
    let mut start = evaluator.field(parts.first()?).only_constant()?.as_str()?.to_owned();
    let mut rest = parts[1..].iter().peekable();
    while let Some(Field { kind: FieldKind::Constant(literal), .. }) = rest.peek() {
        start.push_str(literal.as_str()?);
        rest.next();
    }
    let authority = start.find("://")? + "://".len();
    match start[authority..].find(['/', '?', '#']) {
        Some(length) => Origin::parse(&start[..authority + length]),
        None => Origin::parse(&start).filter(|_| rest.peek().is_none()),
    }
}

#[derive(PartialEq)]
struct Origin {
    is_https: bool,
    host: String,
    port: u16,
}

impl Origin {
    /// Parses `scheme://host[:port][/]`.
    fn parse(text: &str) -> Option<Origin> {
        let text = text.to_ascii_lowercase();
        let (scheme, authority) = text.strip_suffix('/').unwrap_or(&text).split_once("://")?;
        let (is_https, default_port) = match scheme {
            "http" => (false, 80),
            "https" => (true, 443),
            _ => return None,
        };
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|_| !port.starts_with('+'))?),
            None => (authority, default_port),
        };
        let is_valid = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '.' | '_')),
        };
        is_valid.then(|| Origin { is_https, host: host.to_owned(), port })
    }

    /// Whether the origins are certain to differ. International names and IPv6 addresses have several spellings, so
    /// only the host compares those.
    fn differs_from(&self, other: &Origin) -> bool {
        let has_one_spelling = |origin: &Origin| origin.host.is_ascii() && !origin.host.starts_with('[');
        self != other && has_one_spelling(self) && has_one_spelling(other)
    }
}
