//! A schema as people read it. Names have no control characters, so they are safe to print.

use statecast::{Audience, CallDef, FieldDef, Interpolation, Recorded, Schema};

pub(super) fn describe(schema: &Schema) -> String {
    let components = schema
        .components()
        .map(|(_, def)| def.fields.iter().fold(format!("component {}\n", def.name), |text, def| text + &field(def)));
    let prefabs = schema.prefabs().map(|(_, def)| {
        let components: Vec<&str> = def.components.iter().map(|(name, _)| name.as_str()).collect();
        format!("prefab {} [{}]\n", def.name, components.join(", "))
    });
    components.chain(prefabs).chain(schema.calls().map(call)).collect()
}

/// The word for who is sent a field, unless that is everyone.
pub(super) fn audience(def: &FieldDef) -> Option<&'static str> {
    Some(match def.audience {
        _ if def.recorded == Recorded::Only => "recordings only",
        Audience::Everyone => return None,
        Audience::Owner => "the owner",
        Audience::AllButOwner => "all but the owner",
        Audience::FirstSend => "everyone, once",
        Audience::FirstSendThenOwner => "everyone once, then the owner",
        Audience::Group(_) => "a group",
        Audience::Server => "the server",
        _ => "chosen clients",
    })
}

fn field(def: &FieldDef) -> String {
    let notes = [
        audience(def).map(|whom| format!("to {whom}")),
        def.is_position.then(|| "position".into()),
        (def.interpolation != Interpolation::None).then(|| "interpolated".into()),
        (def.recorded == Recorded::Never).then(|| "never recorded".into()),
    ];
    format!("  {}: {}{}\n", def.name, def.ty, aside(notes))
}

fn call(def: &CallDef) -> String {
    let args: Vec<String> = def.args.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
    let reply = def.reply.as_ref().map(|(ty, _)| format!(" -> {ty}")).unwrap_or_default();
    let notes = [
        Some(format!("to {:?}", def.route).to_lowercase()),
        def.channel.is_none().then(|| "unreliable".into()),
        def.is_open.then(|| "open".into()),
    ];
    format!("call {}({}){reply}{}\n", def.title(), args.join(", "), aside(notes))
}

fn aside<const N: usize>(notes: [Option<String>; N]) -> String {
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    if notes.is_empty() { String::new() } else { format!("  ({})", notes.join("; ")) }
}
