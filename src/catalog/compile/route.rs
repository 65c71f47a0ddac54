//! Paths such as `GET erp/orders/{order_id}`.

use http::Method;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::{
    catalog::report::{Flaw, flaw},
    domain::{Piece, Route},
};

const METHODS: [Method; 6] = [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE, Method::HEAD];
const UNFIT_FOR_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\').add(b'^').add(b'|').add(b'[').add(b']');

/// `prefix` is the upstream's `webhook_prefix`.
pub fn webhook(text: &str, prefix: &str) -> Result<Route, Flaw> {
    let (method, path) = split_method(text)?;
    let marks = [format!("/{prefix}/"), format!("/{prefix}-test/")];
    let after_prefix = marks.iter().find_map(|mark| path.split_once(mark));
    match after_prefix {
        Some((before, own)) if before.is_empty() || before.contains("://") => {
            let own = own.split('?').next().unwrap_or(own);
            let message = "This is the webhook's whole URL, but the upstream supplies its start.";
            Err(flaw(message, format!("Write only the path from the Webhook node: {own}")))
        }
        _ => Ok(Route { method: method.unwrap_or(Method::POST), path: pieces(path)? }),
    }
}

pub fn api(text: &str) -> Result<Route, Flaw> {
    let (method, path) = split_method(text)?;
    let method = method.ok_or_else(|| flaw("`api` needs a method.", "Write one such as GET /workflows."))?;
    let path = path.trim_start_matches('/');
    Ok(Route { method, path: pieces(path.strip_prefix("api/v1/").unwrap_or(path))? })
}

/// A path without arguments.
pub fn plain_path(text: &str) -> Result<String, Flaw> {
    match &pieces(text)?[..] {
        [Piece::Literal(path)] => Ok(path.clone()),
        _ => Err(flaw("This path cannot take an argument.", "Remove the part in braces.")),
    }
}

fn split_method(text: &str) -> Result<(Option<Method>, &str), Flaw> {
    let (word, path) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    match METHODS.into_iter().find(|method| method.as_str().eq_ignore_ascii_case(word)) {
        Some(method) if !path.is_empty() || method.as_str() == word => Ok((Some(method), path.trim())),
        _ if path.is_empty() => Ok((None, text)),
        _ => Err(flaw(format!("{word:?} is not a method."), "Use GET, POST, PUT, PATCH, DELETE or HEAD.")),
    }
}

fn pieces(path: &str) -> Result<Vec<Piece>, Flaw> {
    let path = path.trim_matches('/');
    check_segments(path)?;
    let mut pieces = Vec::new();
    let mut rest = path;
    while !rest.is_empty() {
        let (literal, tail) = rest.split_at(rest.find(['{', '}']).unwrap_or(rest.len()));
        if !literal.is_empty() {
            pieces.push(Piece::Literal(utf8_percent_encode(literal, UNFIT_FOR_PATH).to_string()));
        }
        if tail.is_empty() {
            break;
        }
        let argument = tail.strip_prefix('{').and_then(|tail| tail.split_once('}'));
        let argument = argument.filter(|(name, _)| !name.is_empty() && !name.contains(['{', '/']));
        let (name, tail) = argument.ok_or_else(|| flaw("The braces do not pair up.", "Write orders/{order_id}."))?;
        pieces.push(Piece::Argument(name.to_owned()));
        rest = tail;
    }
    Ok(pieces)
}

fn check_segments(path: &str) -> Result<(), Flaw> {
    if path.contains("://") {
        return Err(flaw("This is a whole URL, but the upstream supplies its start.", "Write only the path."));
    }
    if path.contains(['?', '#']) {
        return Err(flaw("A path has no query or fragment.", "Send constant arguments with `fixed`."));
    }
    if path.contains("${") {
        return Err(flaw("Variables are not expanded here.", "Write the path out, or {name} for an argument."));
    }
    for segment in path.split('/') {
        if let Some(name) = segment.strip_prefix(':') {
            let fix = format!("Write {{{name}}}, and start the path with the Webhook node's id, as its URL does.");
            return Err(flaw(format!("{segment:?} is n8n's way to write a parameter."), fix));
        }
        if matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "" | "." | "..") {
            return Err(flaw("The path is empty, or has an empty, . or .. segment.", "Write one such as erp/stock."));
        }
    }
    Ok(())
}
