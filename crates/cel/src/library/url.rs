//! The URL library of Kubernetes.

use super::{Library, sole_string, string_list};
use crate::evaluator::STEP;
use crate::syntax::url::Url;
use crate::value::Evaluated;
use crate::{Error, Evaluator, Val};

pub const FUNCTIONS: Library = &[
    (&["url(string) -> url"], |ev, arguments| {
        let text = sole_string(arguments)?;
        pay_for_parse(ev, text)?;
        Url::parse_request_uri(text).map_err(|problem| invalid(ev, &problem))?;
        parse(ev, text).map(|_| Val::Url(text))
    }),
    (&["isURL(string) -> bool"], |ev, arguments| {
        let text = sole_string(arguments)?;
        pay_for_parse(ev, text).map(|()| Val::Bool(Url::parse_request_uri(text).is_ok()))
    }),
    (&["(url).getScheme() -> string"], |ev, arguments| ev.string(receiver(ev, arguments)?.scheme())),
    (&["(url).getHost() -> string"], |ev, arguments| ev.string(receiver(ev, arguments)?.host())),
    (&["(url).getHostname() -> string"], |ev, arguments| ev.string(receiver(ev, arguments)?.hostname())),
    (&["(url).getPort() -> string"], |ev, arguments| ev.string(receiver(ev, arguments)?.port())),
    (&["(url).getEscapedPath() -> string"], |ev, arguments| ev.string(receiver(ev, arguments)?.escaped_path())),
    (&["(url).getQuery() -> map<list<string>>"], query),
];

fn pay_for_parse<'a>(ev: &Evaluator<'a>, text: &str) -> Evaluated<'a, ()> {
    ev.tick(30 * STEP + 8 * text.len())
}

fn invalid<'a>(ev: &Evaluator<'a>, problem: &str) -> Error<'a> {
    ev.fail(format_args!("URL parse error during conversion from string: {problem}"))
}

pub fn parse<'a>(ev: &Evaluator<'a>, text: &str) -> Evaluated<'a, Url> {
    pay_for_parse(ev, text)?;
    Url::parse(text).map_err(|problem| invalid(ev, &problem))
}

fn receiver<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a, Url> {
    if let [Val::Url(text)] = arguments { parse(ev, text) } else { Err(Error::NoSuchOverload) }
}

fn query<'a>(ev: &Evaluator<'a>, arguments: &[Val<'a>]) -> Evaluated<'a> {
    let [Val::Url(text)] = arguments else { return Err(Error::NoSuchOverload) };
    let url = parse(ev, text)?;
    ev.tick_each(text.split('&').count(), 30 * STEP)?;
    let entry = |(key, values): (String, Vec<String>)| Ok((ev.string(&key)?, string_list(ev, &values)?));
    ev.map(url.query().into_iter().map(entry).collect::<Evaluated<_>>()?).map(Val::Map)
}
