/// Fills in `{{name}}` and `{{name | fallback}}` in one pass, so that no value is ever read as a template.
/// The fallback stands in for an empty value. An unknown name stays as typed.
pub fn fill(template: &str, variables: &[(String, String)]) -> String {
    let mut filled = String::with_capacity(template.len());
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("}}") {
        let known = before.rsplit_once("{{").and_then(|(text, placeholder)| {
            let (name, fallback) = placeholder.split_once('|').unwrap_or((placeholder, ""));
            let (_, value) = variables.iter().find(|(known, _)| known == name.trim())?;
            Some([text, if value.is_empty() { fallback.trim() } else { value }])
        });
        filled.extend(known.unwrap_or([before, "}}"]));
        rest = after;
    }
    filled + rest
}

/// The names that `fill` would look up.
pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    let closed = template.split_inclusive("}}").filter_map(|piece| piece.strip_suffix("}}"));
    closed.filter_map(|before| before.rsplit_once("{{")?.1.split('|').next()).map(str::trim)
}
