//! Finds where a node's expressions and code read from the trigger's item, also through variables.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{
    Node,
    script::{Access, access, identifier, is_word, literal_type, split_list},
};

const JSON_TYPES: [&str; 5] = ["string", "number", "boolean", "array", "object"];

/// Paths this long are past the argument's name, and what is below it is not drafted.
const LONGEST_PATH: usize = 3;

/// One place where a script reads from the trigger's item.
pub struct Use<'a> {
    pub path: Vec<&'a str>,
    pub r#type: Option<&'static str>,
    /// The length of the part of the path that the script allows to be absent.
    pub optional_at: Option<usize>,
}

/// `has_item` tells whether the node's own input is the trigger's item.
pub fn uses_in<'a>(node: &'a Node, trigger: &str, has_item: bool) -> Vec<Use<'a>> {
    let uses = |(script, wanted): (&'a str, Option<&str>)| {
        let mut scan = Scan { script, variables: HashMap::new(), uses: Vec::new() };
        scan.run(trigger, has_item);
        if let ([only], true) = (&mut scan.uses[..], only_names_a_value(script)) {
            only.r#type = JSON_TYPES.into_iter().find(|name| wanted == Some(name));
        }
        scan.uses
    };
    node.scripts().into_iter().flat_map(uses).collect()
}

fn only_names_a_value(expression: &str) -> bool {
    let inside = expression.strip_prefix("={{").and_then(|text| text.strip_suffix("}}")).unwrap_or_default().trim();
    root(inside).is_some_and(|(_, length)| access(&inside[length..]).rest.is_empty())
}

/// The JSON of an item that `text` begins with: the name of its node, if it names one, and its length.
fn root(text: &str) -> Option<(Option<&str>, usize)> {
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"\s*(?:'([^'\n]*)'|"([^"\n]*)"|`([^`\n]*)`)\s*"#;
        let one = r"(?:\??\.(?:item|first\(\)|last\(\)|all\(\)\[0\])|\[0\])?";
        let json = r#"(?:\??\.json\b|\[['"]json['"]\])"#;
        let named = format!(r"[$_](?:node\[|items\(|\(){name}[)\]]");
        Regex::new(&format!(r"^(?:[$_]json\b|(?:{named}|[$_]input|_?items?){one}{json})"))
            .expect("it is a valid pattern")
    });
    let found = ROOT.captures(text)?;
    Some((found.iter().skip(1).flatten().next().map(|name| name.as_str()), found[0].len()))
}

struct Scan<'a> {
    script: &'a str,
    /// Those that stand for a part of the trigger's item, with its path.
    variables: HashMap<&'a str, Vec<&'a str>>,
    uses: Vec<Use<'a>>,
}

impl<'a> Scan<'a> {
    fn run(&mut self, trigger: &str, has_item: bool) {
        let script = self.script;
        for (at, _) in script.char_indices().filter(|(_, character)| is_word(*character)) {
            let (before, text) = script.split_at(at);
            if before.ends_with(is_word) || (before.ends_with('.') && !before.ends_with("...")) {
                continue;
            }
            let (path, length, is_variable) = match (root(text), self.variables.get(identifier(text))) {
                (Some((node, length)), _) if node.map_or(has_item, |node| node == trigger) => {
                    (Vec::new(), length, false)
                }
                (None, Some(path)) => (path.clone(), identifier(text).len(), true),
                _ => continue,
            };
            self.follow(before, path, access(&text[length..]), is_variable);
        }
    }

    fn follow(&mut self, before: &'a str, mut path: Vec<&'a str>, access: Access<'a>, is_variable: bool) {
        let fallback = ["??", "||"].iter().find_map(|mark| access.rest.trim_start().strip_prefix(mark));
        let optional_after = access.optional_after.map(|steps| path.len() + steps);
        path.extend(&access.path);
        path.truncate(LONGEST_PATH);
        let optional_at = fallback.map(|_| path.len()).or(optional_after);
        let r#type = type_by_use(before, &access).or(fallback.and_then(literal_type));
        let is_bound = access.method.is_none() && self.bind(before, &path);
        // A variable's bare name may as well be a word in a string or a comment.
        let is_mention = is_variable && access.path.is_empty() && !before.ends_with(['(', '.']);
        if !(is_whole(&path) && (is_bound || is_mention)) {
            self.uses.push(Use { path, r#type, optional_at });
        }
    }

    /// Notes the variables of `const name =` or `const { a, b: c = 1 } =`, and tells whether there were any.
    fn bind(&mut self, before: &'a str, path: &[&'a str]) -> bool {
        let Some(target) = before.trim_end().strip_suffix('=').map(str::trim_end) else { return false };
        if !target.ends_with('}') {
            let (start, name) = target.split_at(target.trim_end_matches(is_word).len());
            let is_variable = !name.is_empty() && !start.ends_with('.');
            self.variables.extend(is_variable.then(|| (name, path.to_vec())));
            return is_variable;
        }
        let mut openings = target.rmatch_indices('{').take(8);
        let pattern = openings.find(|(at, _)| split_list(&target[*at..]).is_some_and(|(_, rest)| rest.is_empty()));
        pattern.inspect(|(at, _)| self.destructure(&target[*at..], path)).is_some()
    }

    fn destructure(&mut self, pattern: &'a str, path: &[&'a str]) {
        for item in split_list(pattern).map(|(items, _)| items).unwrap_or_default() {
            let key = identifier(item);
            if key.is_empty() || path.len() >= LONGEST_PATH {
                self.uses.push(Use { path: path.to_vec(), r#type: None, optional_at: None });
                continue;
            }
            let path = [path, &[key]].concat();
            let target = item[key.len()..].trim_start().strip_prefix(':').map_or(item, str::trim_start);
            if target.starts_with('{') {
                self.destructure(target, &path);
                continue;
            }
            let default = target[identifier(target).len()..].trim_start().strip_prefix('=');
            self.variables.insert(identifier(target), path.clone());
            if !is_whole(&path) {
                let optional_at = default.map(|_| path.len());
                self.uses.push(Use { path, r#type: default.and_then(literal_type), optional_at });
            }
        }
    }
}

/// All the arguments, as opposed to one.
fn is_whole(path: &[&str]) -> bool {
    matches!(path, [] | ["body" | "query"])
}

fn type_by_use(before: &str, access: &Access) -> Option<&'static str> {
    let after = access.rest.trim_start();
    match access.method {
        Some("map" | "filter" | "forEach" | "join" | "reduce" | "some" | "every" | "find") => Some("array"),
        Some("trim" | "toLowerCase" | "toUpperCase" | "split" | "startsWith" | "replace" | "lower" | "strip") => {
            Some("string")
        }
        Some("toFixed") => Some("number"),
        Some(_) => None,
        None if ["Number(", "parseInt(", "parseFloat("].iter().any(|call| before.ends_with(call)) => Some("number"),
        None => {
            let operand = ["===", "!==", ">=", "<=", ">", "<", "*"].iter().find_map(|mark| after.strip_prefix(mark));
            operand.and_then(literal_type)
        }
    }
}
