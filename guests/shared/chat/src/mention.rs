//! Finds the bot's name in a text, where the platform does not mark it.

/// Whether the name stands in the text, in any letter case, with no character beside it that `continues` a name.
pub fn mentions(text: &str, name: &str, continues: impl Fn(char) -> bool) -> bool {
    let (text, name) = (text.to_lowercase(), name.to_lowercase());
    let stands_alone =
        |start: usize| !text[..start].ends_with(&continues) && !text[start + name.len()..].starts_with(&continues);
    !name.is_empty() && text.match_indices(&name).any(|(start, _)| stands_alone(start))
}
