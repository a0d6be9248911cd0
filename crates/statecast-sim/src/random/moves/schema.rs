//! Adding definitions, at the start and while the game runs.

use std::time::Duration;

use statecast::{CallDef, Component, ComponentDef, FieldDef, PrefabDef, Route, Type, Value};

use crate::checker::brief;
use crate::checker::state::State;
use crate::random::definitions::{self, Body};
use crate::random::game::Game;
use crate::random::model::round;
use crate::random::profile::TIMEOUT;
use crate::random::values::Source;

const MOST_COMPONENTS: usize = 12;

pub(super) fn set_up(game: &mut Game) {
    let spot = definitions::spot(&mut game.dice);
    for def in [Body::definition(), spot] {
        add_component(game, def);
    }
    for _ in 0..game.dice.count(1..=4) {
        add_random_component(game);
    }
    for _ in 0..game.dice.count(0..=2) {
        add_prefab(game);
    }
    for route in [Route::Server, Route::Server, Route::Owner, Route::Viewers, Route::Clients] {
        add_call(game, route);
    }
}

pub(super) fn grow(game: &mut Game) -> Option<()> {
    let route = game.dice.one_of([Route::Server, Route::Owner, Route::Viewers, Route::Clients]);
    game.schema_grew = game.steps;
    match game.dice.count(0..=3) {
        0 => add_prefab(game),
        1 => add_call(game, route),
        _ => add_random_component(game),
    }
}

fn add_random_component(game: &mut Game) -> Option<()> {
    let count = Some(game.model.components.len()).filter(|count| *count < MOST_COMPONENTS)?;
    let def = definitions::component(&mut game.dice, &game.profile, format!("C{count}"));
    add_component(game, def)
}

fn add_component(game: &mut Game, def: ComponentDef) -> Option<()> {
    let added = game.sim.world_mut().add_component(def.clone());
    let component = game.accept(added)?;
    let fields: Vec<_> = game.sim.world().schema().fields_of(component).collect();
    game.tell(format_args!("add {component:?} `{}` at rate {:?}", def.name, def.rate));
    for (&field, def) in fields.iter().zip(def.fields) {
        game.tell(format_args!("    {field:?} is {def:?}"));
        let default = round(&def.ty, &def.default);
        game.model.fields.insert(field, FieldDef::default(def, default));
    }
    game.model.components.insert(component, fields);
    Some(())
}

fn add_prefab(game: &mut Game) -> Option<()> {
    let (mut def, mut state) = (PrefabDef::new(format!("P{}", game.model.prefabs.len())), State::default());
    let mut source = Source::plain(game.dice.fork());
    for component in game.dice.some(0.4, game.model.components.keys().copied()) {
        let (mut part, mut values) = (game.model.default_part(component), Vec::new());
        for cell in &mut part.cells {
            let field = &game.model.fields[&cell.field];
            if field.ty != Type::Trigger && game.dice.chance(0.6) {
                let value = source.fresh(&field.ty);
                cell.value = round(&field.ty, &value);
                values.push((field.name.clone(), value));
            }
        }
        def = def.with_values(game.sim.world().schema().component(component)?.name.clone(), Value::Record(values));
        state.add(part);
    }
    game.tell(format_args!("add {}", brief(&def)));
    let added = game.sim.world_mut().add_prefab(def);
    let prefab = game.accept(added)?;
    game.model.prefabs.insert(prefab, state);
    Some(())
}

fn add_call(game: &mut Game, route: Route) -> Option<()> {
    let dice = &mut game.dice;
    let def = CallDef::new(dice.one_of(["", "mod"]), format!("call{}", game.call_defs.len()), route);
    let def = def.arg("serial", Type::int(0..=u32::MAX.into())).arg("about", Type::Entity).arg("payload", Type::Bytes);
    let def = if route == Route::Server && dice.chance(0.4) { def.open() } else { def };
    let def = def.channel(dice.one_of([0, 0, 1, 7]));
    let def = match dice.count(0..=4) {
        0 => def.unreliable(),
        1 => def.reply(Type::int(0..=u32::MAX.into()), dice.one_of([TIMEOUT, Duration::from_millis(400)])),
        _ => def,
    };
    game.tell(format_args!("add {def:?}"));
    let added = game.sim.world_mut().add_call(def.clone());
    game.call_defs.push(def);
    game.accept(added)
}
