use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How far into a document its declaration is looked for.
const HEAD_BYTES: usize = 4096;

/// The encoding that follows `KEY=` in a tag or a header.
fn named(text: &str, key: &str) -> Option<&'static Encoding> {
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', '"', '\'', ';', '?', '/', '>']).next()?.as_bytes())
}

fn declared(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [b'<', 0, ..] => return Some(UTF_16LE),
        [0, b'<', ..] => return Some(UTF_16BE),
        _ => {}
    }
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_ascii_lowercase();
    let in_tag = |tag: &str| match tag.split_once(char::is_whitespace)? {
        ("?xml", rest) => named(rest, "encoding"),
        ("meta", rest) => named(rest, "charset"),
        _ => None,
    };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    head.split(['<', '>']).find_map(in_tag).map(Encoding::output_encoding)
}

/// Goes by the byte-order mark, then the header, then the document's own declaration. Servers often send a default
/// charset that is wrong, so one that the bytes do not fit gives way to the next.
pub fn decode(bytes: &[u8], content_type: &str) -> String {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let claims = [marked, named(&content_type.to_ascii_lowercase(), "charset"), declared(bytes)];
    let mut fallback = None;
    for encoding in claims.into_iter().flatten().chain([UTF_8]) {
        let text = encoding.decode(bytes).0;
        // A body that was cut short may end within a character.
        if !text.trim_end_matches('\u{FFFD}').contains('\u{FFFD}') {
            return text.into();
        }
        fallback.get_or_insert(text);
    }
    let is_claimed = claims.iter().any(Option::is_some);
    // In another encoding, few of the characters outside ASCII would be right.
    let is_mostly_right =
        |text: &str| text.matches('\u{FFFD}').count() * 2 <= text.matches(|letter: char| !letter.is_ascii()).count();
    fallback.filter(|text| is_claimed || is_mostly_right(text)).unwrap_or_else(|| WINDOWS_1252.decode(bytes).0).into()
}
