//! What clings to a key that was copied from a document or a chat.

const OPENING_QUOTES: [char; 8] = ['“', '”', '„', '‘', '’', '«', '「', '＂'];
const CLOSING_QUOTES: [char; 7] = ['”', '“', '’', '‘', '»', '」', '＂'];

/// Without white space and typographic quotes around it, and invisible characters anywhere.
///
/// Keys are ASCII. A value that is not may be a password in which such characters count, and is only trimmed.
pub fn unwrap_pasted(pasted: &str) -> String {
    let visible: String = pasted.chars().filter(|character| !is_invisible(*character)).collect();
    let key = visible.trim().trim_start_matches(OPENING_QUOTES).trim_end_matches(CLOSING_QUOTES).trim();
    String::from(if key.is_ascii() { key } else { pasted.trim() })
}

/// The soft hyphen, and marks of no width that join, part or direct text.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}

#[cfg(test)]
mod tests {
    use super::unwrap_pasted;

    #[test]
    fn a_key_loses_what_clung_to_it_and_a_password_keeps_all() {
        for pasted in ["“sk-1”", " ‘sk-1’\n", "sk-\u{200B}1\u{200E}", "\u{FEFF}„sk-1“\u{A0}", "「sk-1」", "sk-1”"]
        {
            assert_eq!(unwrap_pasted(pasted), "sk-1", "{pasted:?}");
        }
        for password in ["“größe”", "👩\u{200D}🔧", "it’s", "\"quoted\"", "two\nlines"] {
            assert_eq!(unwrap_pasted(password), password);
        }
    }
}
