//! A crate's API, an item to a line.
//!
//! It is read from the source, since rustdoc's JSON needs a nightly compiler and changes with it. It does not see
//! auto traits, so `manual/` asserts those that users rely on.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use quote::{ToTokens, quote};
use syn::{Attribute, Fields, ImplItem, Item, TraitItem, UseTree, Visibility, parse_quote};

/// An item, its module's path if that is public, and the conditions of all that it is in.
struct Found {
    item: Item,
    module: Option<String>,
    conditions: Vec<Attribute>,
}

pub(crate) fn listing(lib: &Path) -> Vec<String> {
    let mut found = Vec::new();
    collect(read(lib), lib.parent().unwrap(), Some(""), &[], &mut found);
    let uses = found.iter().filter_map(|found| if let Item::Use(it) = &found.item { Some(it) } else { None });
    let exported: BTreeSet<_> = uses.filter(|it| is_public(&it.vis)).flat_map(|it| words(&it.tree)).collect();
    let is_reachable = |found: &Found, name: &String| found.module.is_some() || exported.contains(name);
    let named = |is_public: bool| -> BTreeSet<String> {
        let names = found.iter().filter_map(|found| Some((found, name(&found.item)?)));
        names.filter(|(found, name)| is_public == (name.1 && is_reachable(found, &name.0))).map(|it| it.1.0).collect()
    };
    let public = named(true);
    let private = &named(false) - &public;
    let mut lines = BTreeSet::new();
    for one in &found {
        let (conditions, module) = (&one.conditions, one.module.as_deref().unwrap_or_default());
        let conditions = text(quote!(#(#conditions)* struct X;)).replace("struct X;", "");
        for (owner, line) in describe(&one.item, &public, &private, &found) {
            if is_reachable(one, &owner) || public.contains(&owner) {
                lines.insert(format!("{module}{owner}: {conditions}{line}"));
            }
        }
    }
    lines.into_iter().collect()
}

fn read(file: &Path) -> Vec<Item> {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items
}

/// `path` is the module's, if a user can name it.
fn collect(items: Vec<Item>, folder: &Path, path: Option<&str>, conditions: &[Attribute], found: &mut Vec<Found>) {
    for item in items {
        match item {
            Item::Mod(module) if is_unlisted(&module.attrs) => {}
            Item::Mod(module) => {
                let (name, conditions) = (module.ident.to_string(), [conditions, &kept(&module.attrs)].concat());
                let files = [folder.join(format!("{name}.rs")), folder.join(&name).join("mod.rs")];
                let items = module.content.map_or_else(|| read(&files[usize::from(files[1].exists())]), |it| it.1);
                let path = is_public(&module.vis).then(|| format!("{name}::"));
                collect(items, &folder.join(name), path.as_deref(), &conditions, found);
            }
            Item::Use(it) if path.is_none() || is_unlisted(&it.attrs) => {}
            item => found.push(Found { item, module: path.map(String::from), conditions: conditions.to_vec() }),
        }
    }
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn is_unlisted(attributes: &[Attribute]) -> bool {
    attributes.contains(&parse_quote!(#[cfg(test)])) || attributes.contains(&parse_quote!(#[doc(hidden)]))
}

/// The attributes that bear on what a user can write.
fn kept(attributes: &[Attribute]) -> Vec<Attribute> {
    let names = ["cfg", "derive", "non_exhaustive", "deprecated", "repr", "proc_macro_derive"];
    attributes.iter().filter(|attribute| names.iter().any(|name| attribute.path().is_ident(name))).cloned().collect()
}

/// A type's or a trait's name, and whether it is listed.
fn name(item: &Item) -> Option<(String, bool)> {
    let (ident, visibility, attributes) = match item {
        Item::Struct(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Type(it) => (&it.ident, &it.vis, &it.attrs),
        _ => return None,
    };
    Some((ident.to_string(), is_public(visibility) && !is_unlisted(attributes)))
}

fn words(tokens: impl ToTokens) -> Vec<String> {
    let text = tokens.to_token_stream().to_string();
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).map(String::from).collect()
}

/// An item on one line, without a body.
fn text(item: impl ToTokens) -> String {
    let pretty = prettyplease::unparse(&syn::parse2(item.to_token_stream()).unwrap());
    let line = pretty.split_whitespace().collect::<Vec<_>>().join(" ");
    let tidy = [("( ", "("), (", )", ")"), ("< ", "<"), (", >", ">"), (", }", " }"), (", {", " {"), (" {}", "")];
    tidy.iter().fold(line, |line, (from, to)| line.replace(from, to))
}

/// What is between the outermost braces.
fn inner(item: impl ToTokens) -> String {
    let text = text(item);
    text[text.find('{').unwrap() + 1..text.len() - 1].trim().into()
}

fn imports(tree: &UseTree, prefix: &str) -> Vec<(String, String)> {
    match tree {
        UseTree::Path(path) if path.ident.to_string().starts_with("statecast") => {
            imports(&path.tree, &format!("{}::", path.ident))
        }
        UseTree::Path(path) => imports(&path.tree, prefix),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| imports(tree, prefix)).collect(),
        UseTree::Name(it) => vec![(it.ident.to_string(), format!("pub use {prefix}{};", it.ident))],
        UseTree::Rename(it) => vec![(it.rename.to_string(), format!("pub use {prefix}{};", it.ident))],
        UseTree::Glob(_) => panic!("a glob would export what is not listed"),
    }
}

fn bare(mut fields: Fields) -> Fields {
    fields.iter_mut().for_each(|field| field.attrs = kept(&field.attrs));
    fields
}

/// An item's lines, each with the name that it is sorted under.
fn describe(
    item: &Item,
    public: &BTreeSet<String>,
    private: &BTreeSet<String>,
    all: &[Found],
) -> Vec<(String, String)> {
    let under =
        |owner: &dyn ToString, lines: Vec<String>| lines.into_iter().map(|line| (owner.to_string(), line)).collect();
    match item {
        _ if name(item).is_some_and(|name| !name.1) => vec![],
        Item::Use(it) if is_public(&it.vis) => {
            let attributes = kept(&it.attrs);
            let conditions = text(quote!(#(#attributes)* struct X;)).replace("struct X;", "");
            imports(&it.tree, "").into_iter().map(|(name, line)| (name, format!("{conditions}{line}"))).collect()
        }
        Item::Const(it) if is_public(&it.vis) && !is_unlisted(&it.attrs) => {
            under(&it.ident, vec![text(syn::ItemConst { attrs: kept(&it.attrs), ..it.clone() })])
        }
        Item::Type(it) => under(&it.ident, vec![text(syn::ItemType { attrs: kept(&it.attrs), ..it.clone() })]),
        Item::Fn(it) if is_public(&it.vis) && !is_unlisted(&it.attrs) => {
            let (attributes, signature) = (kept(&it.attrs), &it.sig);
            under(&signature.ident, vec![text(quote!(#(#attributes)* pub #signature {}))])
        }
        Item::Struct(it) => {
            let head = syn::ItemStruct { attrs: kept(&it.attrs), fields: Fields::Unit, ..it.clone() };
            let is_closed = it.fields.iter().any(|field| !is_public(&field.vis));
            let head = text(head).replace(';', if is_closed { " { .. }" } else { "" });
            let fields = it.fields.iter().zip(it.fields.members()).filter(|(field, _)| is_public(&field.vis));
            let fields = fields.map(|(syn::Field { ty, .. }, member)| {
                inner(quote!(struct X { pub name: #ty })).replacen("name", &member.to_token_stream().to_string(), 1)
            });
            under(&it.ident, std::iter::once(head).chain(fields).collect())
        }
        Item::Enum(it) => {
            let head = text(syn::ItemEnum { attrs: kept(&it.attrs), variants: Default::default(), ..it.clone() });
            let variants = it.variants.iter().map(|it| {
                let variant = syn::Variant { attrs: kept(&it.attrs), fields: bare(it.fields.clone()), ..it.clone() };
                inner(quote!(enum X { #variant }))
            });
            under(&it.ident, std::iter::once(head).chain(variants).collect())
        }
        Item::Trait(it) => {
            let head = text(syn::ItemTrait { attrs: kept(&it.attrs), items: vec![], ..it.clone() });
            let member = |member: &TraitItem| {
                let mut member = member.clone();
                let (attributes, is_provided) = match &mut member {
                    TraitItem::Fn(it) => (&mut it.attrs, it.default.take().is_some()),
                    TraitItem::Const(it) => (&mut it.attrs, it.default.take().is_some()),
                    TraitItem::Type(it) => (&mut it.attrs, false),
                    _ => panic!("a trait has a macro"),
                };
                let hidden = if is_unlisted(attributes) { "hidden " } else { "" };
                *attributes = kept(attributes);
                format!("{hidden}{}{}", if is_provided { "provided " } else { "" }, inner(quote!(trait X { #member })))
            };
            under(&it.ident, std::iter::once(head).chain(it.items.iter().map(member)).collect())
        }
        Item::Impl(it) if !is_unlisted(&it.attrs) => {
            let named = [words(&it.self_ty), it.trait_.as_ref().map_or(vec![], |it| words(&it.1))].concat();
            let owner = named.iter().find(|word| public.contains(*word));
            let is_private = named.iter().any(|word| private.contains(word));
            owner.filter(|_| !is_private).map_or(vec![], |owner| under(owner, members(it)))
        }
        // One that implements a public trait is listed as it is written.
        Item::Macro(it) if it.ident.is_none() => {
            let defines = |found: &&Found| matches!(&found.item, Item::Macro(rules) if rules.ident.as_ref() == it.mac.path.get_ident());
            let rules = all.iter().find(defines).map_or(vec![], |found| words(&found.item));
            let mut traits = [rules, words(&it.mac.tokens)].concat();
            traits = traits.windows(2).filter(|pair| pair[1] == "for").map(|pair| pair[0].clone()).collect();
            let line = || format!("{}!({})", it.mac.path.to_token_stream(), it.mac.tokens);
            traits.iter().find(|name| public.contains(*name)).map_or(vec![], |owner| under(owner, vec![line()]))
        }
        _ => vec![],
    }
}

fn members(block: &syn::ItemImpl) -> Vec<String> {
    let head = text(syn::ItemImpl { attrs: kept(&block.attrs), items: vec![], ..block.clone() });
    let is_plain = block.trait_.is_none() && block.generics.params.is_empty() && kept(&block.attrs).is_empty();
    let member = |member: &ImplItem| match member {
        ImplItem::Fn(it) if is_public(&it.vis) && !is_unlisted(&it.attrs) => {
            let (attributes, signature) = (kept(&it.attrs), &it.sig);
            Some(text(quote!(#(#attributes)* pub #signature {})).replace("(mut self", "(self"))
        }
        ImplItem::Const(it) if is_public(&it.vis) && !is_unlisted(&it.attrs) => {
            let syn::ImplItemConst { ident, ty, .. } = it;
            Some(format!("pub {}", inner(quote!(trait X { const #ident: #ty; }))))
        }
        ImplItem::Type(syn::ImplItemType { ident, ty, .. }) => Some(text(quote!(type #ident = #ty;))),
        ImplItem::Macro(_) => panic!("a macro in `{head}` may make methods that cannot be listed; write them out"),
        _ => None,
    };
    let members =
        block.items.iter().filter_map(member).map(|it| if is_plain { it } else { format!("{head} {{ {it} }}") });
    block.trait_.iter().map(|_| head.clone()).chain(members).collect()
}
