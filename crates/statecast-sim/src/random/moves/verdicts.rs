//! Answering requests, and making in the model what accepting one does.

use statecast::{Audience, Change, Request, RequestKind, Type, Value};

use super::{requests, writes};
use crate::checker::state::{State, sort};
use crate::checker::{Verdict, brief, require};
use crate::random::dealings::DECLINED;
use crate::random::game::Game;
use crate::random::model::Handle;

/// Follows what the server did by itself during the step: the changes that it accepted, and authority given back.
pub(crate) fn follow_automatic(game: &mut Game) -> Vec<Request> {
    let automatic = game.dealings.take_automatic();
    for request in &automatic {
        game.tell(format_args!("the hook accepts {}", brief(request)));
        let followed = change(game, request, None, true);
        game.judge.note(followed);
    }
    for (client, entity) in game.dealings.released.clone() {
        let held = game.model.find(entity).filter(|handle| game.model.holder(*handle) == Some(client));
        if let Some(handle) = held.filter(|_| game.sim.server().authority(entity).is_none()) {
            game.model.set_holder(handle, None);
        }
    }
    automatic
}

/// Answers some of the open requests, or in a calm all. Those from `first_new` on came in the step just made.
pub(crate) fn answer_some(game: &mut Game, first_new: usize, automatic: &[Request]) {
    let open = std::mem::take(&mut game.dealings.open);
    let is_prompt = game.is_calm || game.dealings.undisputed.is_some();
    for (index, (request, holders)) in open.iter().enumerate() {
        if !(is_prompt || game.dice.chance(game.profile.promptness)) {
            game.dealings.open.push((request.clone(), *holders));
            continue;
        }
        let about = open.iter().map(|other| &other.0).chain(automatic).filter(|other| other.entity == request.entity);
        let answered = answer(game, request, *holders, index >= first_new && about.count() == 1);
        game.judge.note(answered.map_err(|violation| violation.client(request.sender).entity(request.entity)));
    }
    for client in game.dealings.unflushed.clone() {
        if !game.stays(client) || requests::flush(game, client).is_some() {
            game.dealings.unflushed.remove(&client);
        }
    }
}

/// `is_fresh`: nothing has happened to the entity since the request was described.
fn answer(game: &mut Game, request: &Request, holders: u32, is_fresh: bool) -> Verdict {
    let accepts = game.dealings.undisputed.is_some() || game.dice.chance(0.8);
    let server = game.sim.server_mut();
    let answered = if accepts { server.accept(request.id) } else { server.refuse(request.id, DECLINED) };
    game.tell(format_args!("accepting request {} is {accepts}: {answered:?}", request.id));
    if let Err(error) = answered {
        let is_here = game.model.viewers.contains_key(&request.sender);
        let must_hold =
            is_here && (!accepts || is_fresh && request.kind == RequestKind::Change && holds(game, request));
        require!(!must_hold, OneWriter, "its request could not be answered: {error}");
        return Ok(());
    }
    game.dealings.asked.entry(request.id).and_modify(|asked| asked.is_accepted = Some(accepts));
    match (request.kind, game.model.find(request.entity)) {
        _ if !accepts => {}
        (RequestKind::Spawn, None) => spawn(game, request)?,
        (RequestKind::Change, _) => change(game, request, Some(holders), is_fresh)?,
        (RequestKind::Authority, Some(handle)) => game.model.set_holder(handle, Some(request.sender)),
        (RequestKind::Despawn, Some(handle)) => {
            let may = holds(game, request) || game.model.owning_client(handle) == Some(request.sender);
            require!(may, OneWriter, "it despawned what it neither holds nor owns");
            game.model.despawn(handle);
        }
        _ => require!(false, OneWriter, "{} was accepted", brief(request)),
    }
    Ok(())
}

fn holds(game: &Game, request: &Request) -> bool {
    game.model.find(request.entity).is_some_and(|handle| game.model.holder(handle) == Some(request.sender))
}

fn spawn(game: &mut Game, request: &Request) -> Verdict {
    let handle = game.model.spawn(request.entity, request.prefab);
    apply(game, handle, request, None)?;
    game.model.set_owner(handle, Some(game.model.viewers[&request.sender].controller));
    let made = game.dealings.asked.get_mut(&request.id).and_then(|asked| asked.made.take()).unwrap_or_default();
    for cell in made.cells().filter(|cell| game.model.fields[&cell.field].audience == Audience::Everyone) {
        let has = game.model[handle].state.cell(cell.field).map(|cell| &cell.value);
        require!(has == Some(&cell.value), OneWriter, "it made {}, and proposed {}", brief(cell), brief(&has));
    }
    if let Some(field) = game.dice.pick(game.model[handle].state.cells().map(|cell| cell.field))
        && game.dice.chance(0.3)
    {
        writes::write_field(game, handle, field);
    }
    if game.dice.chance(0.5) {
        requests::grant(game, handle, Some(request.sender));
    }
    Ok(())
}

fn change(game: &mut Game, request: &Request, holders: Option<u32>, is_fresh: bool) -> Verdict {
    let handle = game.model.find(request.entity).filter(|_| holds(game, request));
    let handle = handle.filter(|handle| holders.is_none_or(|holders| holders == game.model[*handle].holders));
    require!(handle.is_some(), OneWriter, "{} was accepted under an authority since lost", brief(request));
    let outcome = (!is_fresh).then(|| State::read(game.sim.world(), request.entity));
    handle.map_or(Ok(()), |handle| apply(game, handle, request, outcome.as_ref()))
}

/// Makes a request's changes in the model. Of one that has waited, the server may leave out what has been written over
/// since, so there its `outcome` chooses between the old and the new.
fn apply(game: &mut Game, handle: Handle, request: &Request, outcome: Option<&State>) -> Verdict {
    for change in &request.changes {
        match *change {
            Change::Added { component, .. } if outcome.is_none_or(|state| state.part(component).is_some()) => {
                game.model.insert(handle, component, &[]);
            }
            Change::Removed { component, .. } if outcome.is_none_or(|state| state.part(component).is_none()) => {
                game.model.remove(handle, component);
            }
            Change::Field { field, ref new, .. } if game.model[handle].state.cell(field).is_some() => {
                let (ty, mut new) = (&game.model.fields[&field].ty, new.clone());
                sort(ty, &mut new);
                let has = outcome.and_then(|state| state.cell(field)).map_or(&new, |cell| &cell.value);
                match (ty, &new) {
                    (Type::Trigger, &Value::Int(times)) => game.model.store(handle, field, Value::Int(0), times as u64),
                    _ => {
                        // Edits apply to whatever a collection holds by then.
                        let is_edit = matches!(ty, Type::List(_) | Type::Set(_) | Type::Map(..));
                        let fits = is_edit || *has == new || has == game.model.value(handle, field);
                        require!(fits, OneWriter, "it proposed {}, and the server took {}", brief(&new), brief(has));
                        game.model.store(handle, field, has.clone(), 0);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}
