//! Puts a project's `insula-translations.LANGUAGE.json` files into its component.

use std::fs;
use std::path::Path;

use anyhow::Result;
use insula_sandbox::{TRANSLATIONS_SECTION, parse_translations, translation_sections};

use super::file::read;
use super::section;

fn language_of(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.strip_prefix("insula-translations.")?.strip_suffix(".json")
}

pub fn append(mut component: Vec<u8>, project: &Path) -> Result<Vec<u8>> {
    let mut files: Vec<_> = fs::read_dir(project).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    for file in &files {
        let Some(language) = language_of(file) else { continue };
        let text = insula_runtime::decode_text(&read(file)?).map_err(|why| why.context(file.display()))?;
        let json = text.as_bytes();
        parse_translations(language, json).map_err(|why| why.context(file.display()))?;
        section::add(&mut component, &format!("{TRANSLATIONS_SECTION}{language}"), json);
    }
    Ok(component)
}

/// A host passes over these, and shows English.
pub fn faults(component: &[u8]) -> Vec<String> {
    let fault = |(language, json): (&str, &[u8])| {
        parse_translations(language, json).err().map(|why| format!("its translations into {language:?}: {why}"))
    };
    translation_sections(component).filter_map(fault).collect()
}
