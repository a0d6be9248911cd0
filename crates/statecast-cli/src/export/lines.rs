//! The lines of an export. `docs/recordings.md` lists them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};

use serde_json::{Value as Json, json};
use statecast::{Changes, ComponentId, Delta, Departure, EntityId, FieldId, Schema, Snapshot, Tick, Type};
use statecast_save::{Recording, SaveFile};

use super::json::{Streamed, array, entity, integer, object};

pub(super) struct Lines<W> {
    out: W,
    /// How many components, prefabs and calls have been written.
    defined: [usize; 3],
}

/// Where a save has a user's entities.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    World,
    Away,
}

/// All that happens to one entity's links and values on a tick.
struct Edit {
    entity: EntityId,
    enters: bool,
    is_linked: bool,
    components: BTreeMap<String, Vec<(String, FieldId)>>,
    removed: Vec<Json>,
    withheld: Vec<Json>,
}

fn component_name(schema: &Schema, component: ComponentId) -> String {
    schema.component(component).map_or_else(String::new, |def| def.name.to_string())
}

fn names(schema: &Schema, field: FieldId) -> (String, String) {
    schema
        .field(field)
        .map(|(component, def)| (component_name(schema, component), def.name.to_string()))
        .unwrap_or_default()
}

fn title(schema: &Schema, field: FieldId) -> Json {
    let (component, field) = names(schema, field);
    format!("{component}.{field}").into()
}

fn typed(name: &str, ty: &Type) -> Json {
    json!({ "name": name, "type": ty.to_string() })
}

impl<W: Write> Lines<W> {
    pub(super) fn new(out: W) -> Lines<W> {
        Lines { out, defined: [0; 3] }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// The keys keep their order, so that a person finds the type and the tick first.
    fn line<'a>(&mut self, sort: &str, tick: Tick, rest: impl IntoIterator<Item = (&'a str, Json)>) -> io::Result<()> {
        self.begin(sort, tick, rest)?;
        self.out.write_all(b"}\n")
    }

    /// A line whose last member may be large.
    fn long_line<'a>(
        &mut self,
        sort: &str,
        tick: Tick,
        rest: impl IntoIterator<Item = (&'a str, Json)>,
        (key, last): (&str, impl Display),
    ) -> io::Result<()> {
        self.begin(sort, tick, rest)?;
        writeln!(self.out, r#","{key}":{last}}}"#)
    }

    fn begin<'a>(&mut self, sort: &str, tick: Tick, rest: impl IntoIterator<Item = (&'a str, Json)>) -> io::Result<()> {
        write!(self.out, r#"{{"type":"{sort}","tick":{}"#, integer(tick.get()))?;
        rest.into_iter().try_for_each(|(key, member)| write!(self.out, r#","{key}":{member}"#))
    }

    pub(super) fn head(&mut self, recording: &Recording) -> io::Result<()> {
        let (first, last) = recording.ticks().into_inner();
        let members = [
            ("last_tick", integer(last.get())),
            ("tick_rate", recording.tick_rate().into()),
            ("viewer", entity(recording.viewer())),
            ("cut_short", recording.is_cut_short().into()),
        ];
        self.line("recording", first, members)
    }

    pub(super) fn save_head(&mut self, save: &SaveFile) -> io::Result<()> {
        self.line("save", save.world().tick(), [("format", save.format().into()), ("version", save.version().into())])
    }

    pub(super) fn user(
        &mut self,
        tick: Tick,
        user: &str,
        controller: Option<EntityId>,
        place: Place,
    ) -> io::Result<()> {
        let away = ("away", (place == Place::Away).into());
        self.line("user", tick, [("user", user.into()), ("controller", entity(controller)), away])
    }

    /// All of a snapshot that has a schema of its own.
    pub(super) fn snapshot(&mut self, state: &Snapshot) -> io::Result<()> {
        self.defined = [0; 3];
        self.tick(state, &Snapshot::default().changes_to(state).map_err(io::Error::other)?)
    }

    /// `state` is as `changes` left it.
    pub(super) fn tick(&mut self, state: &Snapshot, changes: &Changes) -> io::Result<()> {
        let (schema, tick) = (state.schema(), changes.tick());
        self.definitions(schema, tick)?;
        let mut open: Option<Edit> = None;
        for delta in changes.iter(schema) {
            let edited = Edit::entity_of(&delta);
            open.take_if(|edit| Some(edit.entity) != edited).map_or(Ok(()), |edit| self.edit(state, edit))?;
            match edited {
                Some(entity) => open.get_or_insert_with(|| Edit::new(entity)).add(state, &delta),
                None => self.event(schema, tick, &delta)?,
            }
        }
        open.map_or(Ok(()), |edit| self.edit(state, edit))
    }

    fn definitions(&mut self, schema: &Schema, tick: Tick) -> io::Result<()> {
        let [components, prefabs, calls] = self.defined;
        for (_, def) in schema.components().skip(components) {
            let fields = def.fields.iter().map(|field| {
                let [name, ty] = [field.name.to_string(), field.ty.to_string()].map(Json::from);
                fmt::from_fn(move |f| {
                    write!(f, r#"{{"name":{name},"type":{ty},"default":{}}}"#, Streamed(&field.default))
                })
            });
            self.long_line("define_component", tick, [("name", def.name.as_str().into())], ("fields", array(fields)))?;
            self.defined[0] += 1;
        }
        for (_, def) in schema.prefabs().skip(prefabs) {
            let components = object(def.components.iter().map(|(name, values)| (name.as_str(), Streamed(values))));
            self.long_line("define_prefab", tick, [("name", def.name.as_str().into())], ("components", components))?;
            self.defined[1] += 1;
        }
        for def in schema.calls().skip(calls) {
            let args = def.args.iter().map(|(name, ty)| typed(name, ty)).collect();
            let members =
                [("namespace", def.namespace.as_str().into()), ("name", def.name.as_str().into()), ("args", args)];
            self.line("define_call", tick, members)?;
            self.defined[2] += 1;
        }
        Ok(())
    }

    fn edit(&mut self, state: &Snapshot, edit: Edit) -> io::Result<()> {
        let id = edit.entity;
        let mut members = vec![("entity", entity(Some(id)))];
        if edit.enters {
            let prefab = state.prefab(id).and_then(|prefab| state.schema().prefab(prefab));
            members.push(("prefab", prefab.map(|def| def.name.as_str()).into()));
            members.push(("controller", state.is_controller(id).into()));
        }
        if edit.enters || edit.is_linked {
            let links = [state.parent(id), state.owner(id), state.pawn(id), state.authority(id)].map(entity);
            members.extend(["parent", "owner", "pawn", "authority"].into_iter().zip(links));
        }
        let lists = [("removed", edit.removed), ("withheld", edit.withheld)];
        members.extend(lists.into_iter().filter(|list| !list.1.is_empty()).map(|(key, list)| (key, list.into())));
        let components = edit.components.iter().map(|(component, fields)| {
            let values = fields
                .iter()
                .filter_map(move |(name, field)| Some((name.as_str(), Streamed(state.value(id, *field)?))));
            (component.as_str(), object(values))
        });
        let sort = if edit.enters { "enter" } else { "change" };
        self.long_line(sort, state.tick(), members, ("components", object(components)))
    }

    fn event(&mut self, schema: &Schema, tick: Tick, delta: &Delta) -> io::Result<()> {
        let about = |id: &EntityId| ("entity", entity(Some(*id)));
        match delta {
            Delta::Level { name, .. } => self.line("level", tick, [("name", (*name).into())]),
            Delta::Forced { entity, field, .. } => {
                self.line("force", tick, [about(entity), ("field", title(schema, *field))])
            }
            Delta::Triggered { entity, field, times, .. } => self.line(
                "trigger",
                tick,
                [about(entity), ("field", title(schema, *field)), ("times", (*times).into())],
            ),
            Delta::Called { call, entity: id, args, is_private, .. } => {
                let name = [("namespace", call.namespace.as_str().into()), ("name", call.name.as_str().into())];
                let rest = [("entity", entity(*id)), ("private", (*is_private).into())];
                self.long_line("call", tick, name.into_iter().chain(rest), ("args", Streamed(args)))
            }
            Delta::Disappeared { entity, reason, .. } => {
                let reason = match reason {
                    Departure::Despawned => "despawned",
                    Departure::Moved => "moved",
                    Departure::TornOff => "torn_off",
                    _ => "out_of_view",
                };
                self.line("leave", tick, [about(entity), ("reason", reason.into())])
            }
            _ => Ok(()),
        }
    }
}

impl Edit {
    fn new(entity: EntityId) -> Edit {
        let (components, removed, withheld) = Default::default();
        Edit { entity, enters: false, is_linked: false, components, removed, withheld }
    }

    fn entity_of(delta: &Delta) -> Option<EntityId> {
        match *delta {
            Delta::Appeared { entity, .. }
            | Delta::Linked { entity, .. }
            | Delta::Added { entity, .. }
            | Delta::Removed { entity, .. }
            | Delta::Changed { entity, .. }
            | Delta::Withheld { entity, .. } => Some(entity),
            _ => None,
        }
    }

    fn add(&mut self, state: &Snapshot, delta: &Delta) {
        let schema = state.schema();
        match *delta {
            Delta::Appeared { .. } => self.enters = true,
            Delta::Linked { .. } => self.is_linked = true,
            Delta::Added { component, .. } => _ = self.components.insert(component_name(schema, component), Vec::new()),
            Delta::Removed { component, .. } => self.removed.push(component_name(schema, component).into()),
            Delta::Withheld { field, .. } => self.withheld.push(title(schema, field)),
            Delta::Changed { field, .. } => {
                let (component, name) = names(schema, field);
                self.components.entry(component).or_default().push((name, field));
            }
            _ => {}
        }
    }
}
