//! How JSON, a URL, HTML or hex may spell a secret. Encoders differ in what they escape, so each character may be.

use regex::escape;

/// A regular expression for every spelling.
pub fn pattern(secret: &str) -> String {
    let spelled = |character| if is_plain(character) { escape(&character.to_string()) } else { escaped(character) };
    format!("{}|{}", secret.chars().map(spelled).collect::<String>(), hex::encode(secret))
}

/// Literals of which every spelling has one.
pub fn hints(secret: &str) -> Vec<String> {
    let mut hints = vec![secret.to_owned(), hex::encode(secret)];
    match secret.split(|character| !is_plain(character)).max_by_key(|run| run.len()) {
        Some("") | None => hints.extend(["\\", "%", "&", "+"].map(String::from)),
        Some(longest) => hints.push(longest.to_owned()),
    }
    hints
}

/// No encoder escapes it.
fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

/// Also escaped once more. The character itself comes last, since `&` and `%` begin their own escapes.
fn escaped(character: char) -> String {
    let (text, code) = (character.to_string(), u32::from(character));
    let in_json: String = text.encode_utf16().map(|unit| format!(r"\\{{1,4}}u{unit:04x}")).collect();
    let in_url: String = text.bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let own = match character {
        '"' => r#"|\\{1,7}"|&quot;"#,
        '/' => r"|\\{1,7}/",
        '\\' => r"|\\{2,8}",
        '\n' => r"|\\{1,4}n",
        '\r' => r"|\\{1,4}r",
        '\t' => r"|\\{1,4}t",
        '\'' => "|&apos;",
        '&' => "|&amp;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        ' ' => r"|\+",
        _ => "",
    };
    format!("(?:(?i:{in_json}|{in_url}|&#0?{code};|&#x{code:x};){own}|{})", escape(&text))
}
