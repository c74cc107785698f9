//! Describes a core module, so that a component can import it in place of holding it.

use wasm_encoder::{EntityType, GlobalType, MemoryType, ModuleType, RefType, TableType, ValType};
use wasmparser::{ExternalKind, Parser, Payload, TypeRef};

/// Less code than this compiles about as soon as a process for it starts.
const LEAST_CODE_BYTES: u32 = 48 << 10;

fn value(kind: wasmparser::ValType) -> Option<ValType> {
    match kind {
        wasmparser::ValType::I32 => Some(ValType::I32),
        wasmparser::ValType::I64 => Some(ValType::I64),
        wasmparser::ValType::F32 => Some(ValType::F32),
        wasmparser::ValType::F64 => Some(ValType::F64),
        wasmparser::ValType::V128 => Some(ValType::V128),
        wasmparser::ValType::Ref(_) => None,
    }
}

fn values(kinds: &[wasmparser::ValType]) -> Option<Vec<ValType>> {
    kinds.iter().copied().map(value).collect()
}

fn entity(kind: TypeRef) -> Option<EntityType> {
    Some(match kind {
        TypeRef::Func(index) => EntityType::Function(index),
        TypeRef::Global(wasmparser::GlobalType { content_type, mutable, shared }) => {
            EntityType::Global(GlobalType { val_type: value(content_type)?, mutable, shared })
        }
        TypeRef::Memory(wasmparser::MemoryType { memory64, shared, initial, maximum, page_size_log2 }) => {
            EntityType::Memory(MemoryType { minimum: initial, maximum, memory64, shared, page_size_log2 })
        }
        TypeRef::Table(table) if table.element_type == wasmparser::RefType::FUNCREF => {
            let wasmparser::TableType { table64, initial, maximum, shared, .. } = table;
            EntityType::Table(TableType { element_type: RefType::FUNCREF, table64, minimum: initial, maximum, shared })
        }
        _ => return None,
    })
}

/// The type of a module that has much code and no memory of its own, as the libraries of a dynamically linked
/// interpreter have. None for any other, and for one with types that those do not use.
pub fn of_library(module: &[u8]) -> Option<ModuleType> {
    let (mut described, mut functions, mut globals) = (ModuleType::new(), Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload.ok()? {
            Payload::TypeSection(section) => {
                for function in section.into_iter_err_on_gc_types() {
                    let function = function.ok()?;
                    let (parameters, results) = (values(function.params())?, values(function.results())?);
                    described.ty().function(parameters, results);
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import.ok()?;
                    match import.ty {
                        TypeRef::Func(_) => functions.push(import.ty),
                        TypeRef::Global(_) => globals.push(import.ty),
                        _ => {}
                    }
                    described.import(import.module, import.name, entity(import.ty)?);
                }
            }
            Payload::FunctionSection(section) => {
                for index in section {
                    functions.push(TypeRef::Func(index.ok()?));
                }
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    globals.push(TypeRef::Global(global.ok()?.ty));
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let export = export.ok()?;
                    let items = match export.kind {
                        ExternalKind::Func => &functions,
                        ExternalKind::Global => &globals,
                        _ => return None,
                    };
                    described.export(export.name, entity(*items.get(export.index as usize)?)?);
                }
            }
            Payload::MemorySection(section) if section.count() > 0 => return None,
            Payload::CodeSectionStart { size, .. } => return (size >= LEAST_CODE_BYTES).then_some(described),
            _ => {}
        }
    }
    None
}
