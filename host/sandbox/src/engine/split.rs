//! Takes an interpreter's libraries out of a component, which then imports them by their digests.
//!
//! A Python or JavaScript plugin is those libraries and a snapshot of their memory. Only the snapshot depends on the
//! author's source, so the libraries are compiled and loaded once for all plugins and all their versions.

use bytes::Bytes;
use sha2::{Digest, Sha256};
use wasm_encoder::{
    Alias, Component, ComponentAliasSection, ComponentImportSection, ComponentOuterAliasKind, ComponentSectionId,
    ComponentTypeRef, CoreTypeSection, RawSection,
};
use wasmparser::{BinaryReader, ComponentAlias, ComponentAliasSectionReader, ComponentExternalKind};

use super::module_type;

/// Before a library's digest in the name of its import. A word in such a name cannot begin with a digit.
pub const IMPORT_PREFIX: &str = "insula-library-x";
/// Each is compiled by a process of its own. Any more stay in the component.
const MOST_LIBRARIES: usize = 16;

const MODULE: u8 = ComponentSectionId::CoreModule as u8;
const CORE_TYPE: u8 = ComponentSectionId::CoreType as u8;
const COMPONENT: u8 = ComponentSectionId::Component as u8;
const ALIAS: u8 = ComponentSectionId::Alias as u8;

pub struct Split {
    pub component: Bytes,
    /// Each with its SHA-256.
    pub libraries: Vec<(String, Bytes)>,
}

fn sections(component: &[u8]) -> Option<Vec<RawSection<'_>>> {
    let mut reader = BinaryReader::new(component.strip_prefix(&Component::HEADER)?, 0);
    let mut sections = Vec::new();
    while !reader.eof() {
        let (id, length) = (reader.read_u8().ok()?, reader.read_var_u32().ok()?);
        sections.push(RawSection { id, data: reader.read_bytes(length as usize).ok()? });
    }
    Some(sections)
}

/// Whether it numbers core types or modules in a way that our imports would disturb.
fn is_in_the_way(section: &RawSection) -> bool {
    let names_module = |alias: wasmparser::Result<ComponentAlias>| {
        matches!(
            alias,
            Ok(ComponentAlias::InstanceExport { kind: ComponentExternalKind::Module, .. }
                | ComponentAlias::Outer { .. })
        )
    };
    let aliases = || ComponentAliasSectionReader::new(BinaryReader::new(section.data, 0));
    section.id == CORE_TYPE || (section.id == ALIAS && aliases().into_iter().flatten().any(names_module))
}

struct Rewriter<'a> {
    outermost: Component,
    libraries: Vec<(String, &'a [u8])>,
}

impl<'a> Rewriter<'a> {
    /// If the section is a library, has the outermost component import it, and returns how many came before it.
    fn import(&mut self, section: &RawSection<'a>) -> Option<u32> {
        if section.id != MODULE || self.libraries.len() == MOST_LIBRARIES {
            return None;
        }
        let described = module_type::of_library(section.data)?;
        let digest = hex::encode(Sha256::digest(section.data));
        if self.libraries.iter().any(|(other, _)| *other == digest) {
            return None;
        }
        let index = self.libraries.len() as u32;
        let (mut types, mut imports) = (CoreTypeSection::new(), ComponentImportSection::new());
        types.ty().module(&described);
        imports.import(format!("{IMPORT_PREFIX}{digest}"), ComponentTypeRef::Module(index));
        self.outermost.section(&types).section(&imports);
        self.libraries.push((digest, section.data));
        Some(index)
    }

    /// Only where the outermost component has no modules of its own, so that the imports are numbered from zero.
    fn nested(&mut self, component: &'a [u8]) -> Option<Vec<u8>> {
        let mut nested = Component::new();
        for section in sections(component)? {
            if let Some(index) = self.import(&section) {
                let alias = Alias::Outer { kind: ComponentOuterAliasKind::CoreModule, count: 1, index };
                nested.section(ComponentAliasSection::new().alias(alias));
            } else {
                nested.section(&section);
            }
        }
        Some(nested.finish())
    }
}

fn rewrite(whole: &Bytes) -> Option<Split> {
    let sections = sections(whole).filter(|sections| !sections.iter().any(is_in_the_way))?;
    let only_wraps = sections.iter().all(|section| section.id != MODULE);
    let mut rewriter = Rewriter { outermost: Component::new(), libraries: Vec::new() };
    for section in sections {
        if section.id == COMPONENT && only_wraps {
            let nested = rewriter.nested(section.data)?;
            rewriter.outermost.section(&RawSection { id: COMPONENT, data: &nested });
        } else if rewriter.import(&section).is_none() {
            rewriter.outermost.section(&section);
        }
    }
    let libraries = rewriter.libraries.into_iter().map(|(digest, module)| (digest, whole.slice_ref(module)));
    Some(Split { component: rewriter.outermost.finish().into(), libraries: libraries.collect() })
}

/// A component without libraries, or in a form that is not known here, stays whole.
pub fn split(whole: &Bytes) -> Split {
    let rewritten = rewrite(whole).filter(|split| !split.libraries.is_empty());
    rewritten.unwrap_or_else(|| Split { component: whole.clone(), libraries: Vec::new() })
}
