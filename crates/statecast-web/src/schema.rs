//! The server's schema as JavaScript has it, and look-ups in it.

use statecast::{CallDef, ComponentDef, ComponentId, Error, FieldDef, Float, Name, Schema, Type, Value};

use crate::js::{Js, array, named, object, word};
use crate::values::{record_from_js, to_js};

/// `namespace.name`, or the name alone.
pub(crate) fn title(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}

pub(crate) fn find_call<'a>(schema: &'a Schema, title: &str) -> Option<&'a CallDef> {
    schema.calls().find(|call| match call.namespace.as_str() {
        "" => call.name == *title,
        namespace => title.strip_prefix(namespace).and_then(|rest| rest.strip_prefix('.')) == Some(&call.name),
    })
}

pub(crate) fn arg_type<'a>(call: &'a CallDef, name: &str) -> Option<&'a Type> {
    call.args.iter().find(|arg| arg.0 == *name).map(|arg| &arg.1)
}

pub(crate) fn field_type<'a>(schema: &'a Schema, component: ComponentId, name: &str) -> Option<&'a Type> {
    Some(&schema.field(schema.find_field(component, name)?)?.1.ty)
}

pub(crate) fn component_name(schema: &Schema, component: ComponentId) -> &str {
    schema.component(component).map_or("", |def| &def.name)
}

/// Some or all of a component's fields, as a record.
pub(crate) fn fields_from_js(schema: &Schema, component: ComponentId, fields: Js) -> Result<Value, Error> {
    let prefix = [component_name(schema, component), "."].concat();
    record_from_js(&|name| field_type(schema, component, name), fields, &prefix)
}

pub(crate) fn describe(schema: &Schema) -> Js {
    object([
        ("components", array(schema.components().map(|(_, def)| component(def)))),
        ("prefabs", array(schema.prefabs().map(|(_, def)| &def.name))),
        ("calls", array(schema.calls().map(call))),
    ])
}

fn component(def: &ComponentDef) -> Js {
    object([("name", (&def.name).into()), ("fields", array(def.fields.iter().map(field)))])
}

fn field(def: &FieldDef) -> Js {
    object([
        ("name", (&def.name).into()),
        ("type", describe_type(&def.ty)),
        ("default", to_js(&def.ty, def.default.clone())),
        ("audience", word(&def.audience)),
        ("interpolation", word(&def.interpolation)),
        ("isPosition", def.is_position.into()),
    ])
}

fn call(def: &CallDef) -> Js {
    object([
        ("name", title(&def.namespace, &def.name).into()),
        ("route", word(&def.route)),
        ("args", parts(&def.args)),
        ("reply", def.reply.as_ref().map(|reply| describe_type(&reply.0)).into()),
    ])
}

fn parts(parts: &[(Name, Type)]) -> Js {
    array(parts.iter().map(|(name, ty)| object([("name", name.into()), ("type", describe_type(ty))])))
}

/// Not by `word`, since a type's `Debug` prints floats.
fn kind(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::Int { .. } => "int",
        Type::Float(_) => "float",
        Type::Angle { .. } => "angle",
        Type::Quaternion { .. } => "quaternion",
        Type::Array(..) => "array",
        Type::Option(_) => "option",
        Type::Struct(_) => "struct",
        Type::Enum(_) => "enum",
        Type::Text => "text",
        Type::Bytes => "bytes",
        Type::NameHash => "nameHash",
        Type::Entity => "entity",
        Type::Trigger => "trigger",
        Type::Dynamic => "dynamic",
        Type::Custom(_) => "custom",
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(..) => "map",
        _ => "unknown",
    }
}

fn describe_type(ty: &Type) -> Js {
    let mut members = vec![("kind", kind(ty).into())];
    match ty {
        Type::Int { min, max } => {
            members.extend([("min", *min), ("max", *max)].map(|(name, bound)| (name, to_js(ty, Value::Int(bound)))))
        }
        Type::Float(Float::Stepped { step, range }) => {
            members.push(("precision", (*step).into()));
            members.extend(range.iter().flat_map(|(min, max)| [("min", (*min).into()), ("max", (*max).into())]));
        }
        Type::Array(item, length) => {
            members.extend([("item", describe_type(item)), ("length", u64::from(*length).into())])
        }
        Type::Option(item) | Type::List(item) | Type::Set(item) => members.push(("item", describe_type(item))),
        Type::Map(key, item) => members.extend([("key", describe_type(key)), ("item", describe_type(item))]),
        Type::Struct(all) => members.push(("members", parts(all))),
        Type::Enum(all) => members.push(("variants", parts(all))),
        Type::Custom(codec) => members.push(("codec", codec.into())),
        _ => {}
    }
    named(members)
}
