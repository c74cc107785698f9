//! Lists the SDK's public API from its source, in lines that change only when a plugin could stop compiling.
//!
//! What is generated from the WIT is listed by name. The WIT has a check of its own.

use std::collections::{BTreeMap, BTreeSet};

use quote::ToTokens;
use syn::{Attribute, Fields, FnArg, ImplItem, Item, ItemImpl, Signature, TraitItem, Type, UseTree, Visibility};

type Path = Vec<String>;

fn spelled(tokens: &impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string();
    let tighter = [(" :: ", "::"), (" < ", "<"), ("< ", "<"), (" >", ">"), (" ,", ","), ("& ", "&"), (" :", ":")];
    tighter.iter().fold(text, |text, (loose, tight)| text.replace(loose, tight))
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn has(attributes: &[Attribute], text: &str) -> bool {
    attributes.iter().any(|attribute| spelled(&attribute.meta) == text)
}

fn is_shown(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !has(attributes, "doc (hidden)")
}

/// The targets on which an item exists, ready to precede its line.
fn target(attributes: &[Attribute]) -> String {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.map(|attribute| if spelled(attribute).contains("not") { "[native] " } else { "[wasm] " }).collect()
}

/// Without the names of its parameters, which callers never write.
fn signature(function: &Signature) -> String {
    let parameters = joined(function.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => spelled(&receiver.ty),
        FnArg::Typed(typed) => spelled(&typed.ty),
    }));
    let Signature { constness, asyncness, unsafety, generics, output, .. } = function;
    let bounds = spelled(&generics.where_clause);
    let parts = [spelled(constness), spelled(asyncness), spelled(unsafety), "fn".into(), spelled(generics)];
    let line = format!("{} ({parameters}) {} {}", parts.join(" "), spelled(output), bounds.trim_end_matches(','));
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn fields(fields: &Fields) -> impl Iterator<Item = String> {
    fields.iter().map(|field| format!("{}: {}", spelled(&field.ident), spelled(&field.ty)))
}

/// Each path that a `use` takes, with the name that it gives it.
fn leaves(tree: &UseTree, before: &[String]) -> Vec<(Path, String)> {
    let with = |last: String| [before, &[last]].concat();
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(path.ident.to_string())),
        UseTree::Name(name) => vec![(with(name.ident.to_string()), name.ident.to_string())],
        UseTree::Rename(rename) => vec![(with(rename.ident.to_string()), rename.rename.to_string())],
        UseTree::Glob(_) => vec![(with("*".into()), "*".into())],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, before)).collect(),
    }
}

fn head_of(item: &Item) -> Option<(String, &Visibility, &[Attribute])> {
    let (name, visibility, attributes) = match item {
        Item::Const(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Enum(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Fn(item) => (&item.sig.ident, &item.vis, &item.attrs),
        Item::Mod(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Static(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Struct(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Trait(item) => (&item.ident, &item.vis, &item.attrs),
        Item::Type(item) => (&item.ident, &item.vis, &item.attrs),
        _ => return None,
    };
    Some((name.to_string(), visibility, attributes))
}

/// Reads a module and all below it. `read` takes a file's path under `src/`.
fn load(path: Path, items: Vec<Item>, read: &dyn Fn(&str) -> Option<String>, all: &mut BTreeMap<Path, Vec<Item>>) {
    for item in &items {
        let Item::Mod(module) = item else { continue };
        let below = [&path[..], &[module.ident.to_string()]].concat();
        let items = module.content.clone().map(|(_, items)| items).unwrap_or_else(|| {
            let file = below.join("/");
            parse(read(&format!("{file}.rs")).or_else(|| read(&format!("{file}/mod.rs"))))
        });
        load(below, items, read, all);
    }
    all.insert(path, items);
}

fn parse(source: Option<String>) -> Vec<Item> {
    syn::parse_file(&source.expect("a module's file is there")).expect("it is Rust").items
}

struct Listing<'a> {
    modules: &'a BTreeMap<Path, Vec<Item>>,
    lines: BTreeSet<String>,
    /// The names of the SDK's own types that a plugin can reach.
    reached: BTreeSet<String>,
}

impl Listing<'_> {
    fn module(&mut self, path: &[String], shown_as: &str) {
        let modules = self.modules;
        for item in &modules[path] {
            match item {
                Item::Use(used) if is_shown(&used.vis, &used.attrs) => {
                    for (source, name) in leaves(&used.tree, &[]) {
                        self.export(path, &source, &format!("{}{shown_as}::{name}", target(&used.attrs)));
                    }
                }
                _ => {
                    if let Some((name, _, attributes)) = head_of(item).filter(|(_, is, with)| is_shown(is, with)) {
                        self.item(path, item, &format!("{}{shown_as}::{name}", target(attributes)));
                    }
                }
            }
        }
    }

    fn export(&mut self, from: &[String], source: &[String], shown_as: &str) {
        let mut path = from.to_vec();
        for step in source {
            match step.as_str() {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                "self" => {}
                _ => path.push(step.clone()),
            }
        }
        let (modules, name) = (self.modules, path.pop().unwrap_or_default());
        let is_named = |item: &&Item| head_of(item).is_some_and(|(other, ..)| other == name);
        match modules.get(&path).and_then(|items| items.iter().find(is_named)) {
            Some(item) => self.item(&path, item, shown_as),
            None => {
                self.lines.insert(format!("{shown_as} is {}::{name}", path.last().map_or("", String::as_str)));
            }
        }
    }

    fn item(&mut self, module: &[String], item: &Item, shown_as: &str) {
        let Some((name, _, attributes)) = head_of(item) else { return };
        let can_grow = has(attributes, "non_exhaustive");
        let mut members = Vec::new();
        let line = match item {
            Item::Mod(_) => return self.module(&[module, &[name]].concat(), shown_as),
            Item::Fn(function) => signature(&function.sig),
            Item::Const(constant) => format!("const {}", spelled(&constant.ty)),
            Item::Static(value) => format!("static {}", spelled(&value.ty)),
            Item::Type(alias) => format!("type{} = {}", spelled(&alias.generics), spelled(&alias.ty)),
            Item::Struct(record) => {
                let are_open = record.fields.iter().map(|field| is_shown(&field.vis, &field.attrs));
                members.extend(fields(&record.fields).zip(are_open).filter(|(_, is)| *is).map(|(field, _)| field));
                // Where a plugin can write the struct out, a further field breaks it.
                let is_closed = !can_grow && members.len() == record.fields.len();
                let exactly = if is_closed { format!(" of exactly {}", members.len()) } else { String::new() };
                format!("struct{}{exactly}", spelled(&record.generics))
            }
            Item::Enum(choice) => {
                members.extend(
                    choice.variants.iter().map(|case| format!("{}({})", case.ident, joined(fields(&case.fields)))),
                );
                let exactly = if can_grow { String::new() } else { format!(" of exactly {}", members.len()) };
                format!("enum{}{exactly}", spelled(&choice.generics))
            }
            Item::Trait(contract) => {
                let mut required = BTreeSet::new();
                for member in &contract.items {
                    match member {
                        TraitItem::Fn(method) if !has(&method.attrs, "doc (hidden)") => {
                            members.push(format!("{}: {}", method.sig.ident, signature(&method.sig)));
                            required.extend(method.default.is_none().then(|| method.sig.ident.to_string()));
                        }
                        TraitItem::Const(value) if !has(&value.attrs, "doc (hidden)") => {
                            members.push(format!("{}: const {}", value.ident, spelled(&value.ty)));
                            required.extend(value.default.is_none().then(|| value.ident.to_string()));
                        }
                        TraitItem::Type(kind) => required.extend([kind.ident.to_string()]),
                        _ => {}
                    }
                }
                let (generics, bounds) = (spelled(&contract.generics), spelled(&contract.supertraits));
                format!("trait{generics}: {bounds}, requiring [{}]", joined(required.into_iter()))
            }
            _ => return,
        };
        let derives = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
        for list in derives.filter_map(|attribute| attribute.meta.require_list().ok()) {
            let traits = spelled(&list.tokens);
            self.lines.extend(traits.split(", ").map(|derived| format!("impl {derived} for {name}")));
        }
        self.lines.insert(format!("{shown_as}: {line}"));
        self.lines.extend(members.into_iter().map(|member| format!("{shown_as}::{member}")));
        self.reached.insert(name);
    }

    fn implementation(&mut self, block: &ItemImpl, unreached: &BTreeSet<String>) {
        let Type::Path(owner) = &*block.self_ty else { return };
        if owner.path.segments.last().is_some_and(|last| unreached.contains(&last.ident.to_string())) {
            return;
        }
        let head = format!("{}impl{}", target(&block.attrs), spelled(&block.generics));
        if let Some((_, implemented, _)) = &block.trait_ {
            self.lines.insert(format!("{head} {} for {}", spelled(implemented), spelled(owner)));
        }
        for member in &block.items {
            let (name, attributes, line) = match member {
                ImplItem::Fn(method) if is_shown(&method.vis, &method.attrs) => {
                    (&method.sig.ident, &method.attrs, signature(&method.sig))
                }
                ImplItem::Const(value) if is_shown(&value.vis, &value.attrs) => {
                    (&value.ident, &value.attrs, format!("const {}", spelled(&value.ty)))
                }
                _ => continue,
            };
            self.lines.insert(format!("{}{head} {}::{name}: {line}", target(attributes), spelled(owner)));
        }
    }

    fn of_macro(&mut self, item: &syn::ItemMacro) {
        let parts: Vec<String> = item.mac.tokens.clone().into_iter().map(|part| spelled(&part)).collect();
        if has(&item.attrs, "macro_export") && !has(&item.attrs, "doc (hidden)") {
            // Each rule is its pattern, the two signs of `=>`, its body and a semicolon.
            self.lines.extend(parts.iter().step_by(5).map(|pattern| format!("{}! {pattern}", spelled(&item.ident))));
        } else if item.mac.path.is_ident("default_of") {
            self.lines.extend(parts.iter().step_by(2).map(|record| format!("impl Default for {record}")));
        }
    }
}

/// `read` takes a file's path under `src/`.
pub fn public_api(read: &dyn Fn(&str) -> Option<String>) -> BTreeSet<String> {
    let mut modules = BTreeMap::new();
    load(Vec::new(), parse(read("lib.rs")), read, &mut modules);
    let mut listing = Listing { modules: &modules, lines: BTreeSet::new(), reached: BTreeSet::new() };
    listing.module(&[], "sdk");
    let types = modules.values().flatten().filter(|item| matches!(item, Item::Struct(_) | Item::Enum(_)));
    let names = types.filter_map(head_of).map(|(name, ..)| name);
    let unreached = names.filter(|name| !listing.reached.contains(name)).collect();
    for item in modules.values().flatten() {
        match item {
            Item::Impl(block) => listing.implementation(block, &unreached),
            Item::Macro(item) => listing.of_macro(item),
            _ => {}
        }
    }
    // An interface is still there on every target if the fake host's module offers all of its names.
    let is_faked = |name: &&str| listing.lines.contains(&format!("[native] sdk::{name}::* is {name}::*"));
    let of_wasm = listing.lines.iter().filter_map(|line| line.strip_prefix("[wasm] "));
    let everywhere = of_wasm.filter(|line| line.rsplit("::").next().filter(is_faked).is_some()).map(String::from);
    everywhere.chain(listing.lines.iter().cloned()).collect()
}
