//! Turns bytes into text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::Encoding;
use encoding_rs::{UTF_16BE, UTF_16LE};
use mime::Mime;

use crate::url;

/// Detection is slow, so it sees this much from the first byte that is not ASCII.
const SAMPLE_BYTES: usize = 128 << 10;

/// The `charset` of a `Content-Type`.
pub fn of_content_type(content_type: &str) -> Option<&'static Encoding> {
    let mime: Mime = content_type.trim().parse().ok()?;
    Encoding::for_label_no_replacement(mime.get_param(mime::CHARSET)?.as_str().as_bytes())
}

/// What a document says of itself. One whose label could be read as ASCII is not in UTF-16, whatever it says.
pub fn of_own_label(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
}

/// Whether it is said to be UTF-16, in which text has NULs.
pub fn is_wide(bytes: &[u8], label: Option<&'static Encoding>) -> bool {
    let named = Encoding::for_bom(bytes).map(|(encoding, _)| encoding).or(label);
    named.is_some_and(|encoding| [UTF_16LE, UTF_16BE].contains(&encoding))
}

/// A byte-order mark overrides the label. With neither, the encoding is detected as Firefox does it.
pub fn decode(bytes: &[u8], label: Option<&'static Encoding>, address: &str) -> String {
    let detected = || {
        let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES)];
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
        detector.feed(sample, sample.len() == bytes.len());
        detector.guess(url::top_level_domain(address).as_deref().map(str::as_bytes), Utf8Detection::Allow)
    };
    label.unwrap_or_else(detected).decode(bytes).0.into()
}
