//! Words for the operator, in English and Chinese.

use insula_sdk::{Error, Language};

/// The most of a name from outside that is kept.
pub(crate) const NAME_CHARS: usize = 100;

/// Made by [`text!`](crate::text), or from a string that serves for both languages.
#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    pub english: String,
    pub chinese: String,
}

/// `text!("English {name}", "中文 {name}")`, each formatted like `format!`.
#[macro_export]
macro_rules! text {
    ($english:literal, $chinese:literal $(,)?) => {
        $crate::Text { english: format!($english), chinese: format!($chinese) }
    };
}

impl Text {
    pub fn pick(&self, language: &str) -> String {
        Language::of(language).say(&self.english, &self.chinese)
    }
}

impl From<String> for Text {
    fn from(both: String) -> Self {
        Self { english: both.clone(), chinese: both }
    }
}

impl From<&str> for Text {
    fn from(both: &str) -> Self {
        both.to_owned().into()
    }
}

impl From<Error> for Text {
    fn from(error: Error) -> Self {
        error.message().into()
    }
}
