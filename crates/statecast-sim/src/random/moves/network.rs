//! Clients coming and going, and what their links do to them.

use statecast::{Client, ClientId, DisconnectReason, Error, limits};

use super::{lives, sessions};
use crate::random::definitions::Body;
use crate::random::dice::Dice;
use crate::random::game::{Game, Seat};
use crate::random::profile::random_budget;
use crate::random::scene::Scene;
use crate::random::traffic::Meter;
use crate::{Direction, LinkSettings};

const MOST_CLIENTS: usize = 4;

fn healthy(seat: &Seat) -> LinkSettings {
    LinkSettings::default().max_datagram(seat.datagram)
}

fn faulty(game: &mut Game, client: ClientId) -> LinkSettings {
    let (seat, now, dice) = (&game.seats[&client], game.sim.now(), &mut game.dice);
    let longest = (game.profile.storms[0] as f64 * 800.0 / game.profile.tick_rate) as usize;
    let window = |dice: &mut Dice| (now + dice.millis(0..=longest / 4), dice.millis(50..=longest));
    let mut link = healthy(seat).delay(dice.one_of([0, 1, 1, 4]) * dice.millis(5..=80));
    for fault in dice.some(0.35, 0..8) {
        link = match (fault, window(dice)) {
            (0, _) => link.loss(dice.one_of([0.05, 0.2, 0.5])),
            (1, _) => link.bursts(0.05, dice.one_of([3, 12])),
            (2, _) => link.duplication(0.2),
            (3, _) => link.reordering(0.25, dice.millis(20..=700)),
            (4, _) => link.jitter(dice.millis(5..=120)),
            (5, _) => link.bandwidth(dice.one_of([3_000, 20_000]), seat.datagram * dice.count(1..=4)),
            (6, (start, lasting)) if dice.chance(0.6) => link.outage(start, lasting),
            (7, (start, lasting)) if dice.chance(0.5) => link.stall(start, lasting / 2),
            _ => link,
        };
    }
    link
}

fn troubled(game: &Game) -> Vec<ClientId> {
    let is_troubled = |id: &ClientId| game.seats.get(id).is_some_and(|seat| seat.is_troubled);
    game.sim.clients().filter(is_troubled).collect()
}

fn trouble(game: &mut Game, client: ClientId, direction: Direction) {
    let link = faulty(game, client);
    game.tell(format_args!("the link {direction:?} of client {client} is {link:?}"));
    game.sim.set_one_way(client, direction, link);
}

pub(crate) fn trouble_all(game: &mut Game) {
    for client in troubled(game) {
        trouble(game, client, Direction::ToClient);
        trouble(game, client, Direction::ToServer);
    }
}

pub(crate) fn heal_all(game: &mut Game) {
    game.tell(format_args!("the links heal"));
    for client in troubled(game) {
        game.sim.set_link(client, healthy(&game.seats[&client]));
        sessions::wake(game, client);
    }
}

pub(super) fn change_link(game: &mut Game) -> Option<()> {
    let (client, direction) =
        (game.dice.pick(troubled(game))?, game.dice.one_of([Direction::ToClient, Direction::ToServer]));
    trouble(game, client, direction);
    Some(())
}

/// What a client has been through before it comes to this server.
type Journey<'a> = &'a dyn Fn(&mut Client) -> Result<(), Error>;

pub(super) fn join(game: &mut Game) -> Option<()> {
    join_after(game, None).map(drop)
}

pub(super) fn join_after(game: &mut Game, journey: Option<Journey>) -> Option<ClientId> {
    if game.seats.len() >= MOST_CLIENTS {
        return None;
    }
    let mut client = Client::new(Game::client_settings());
    let is_local = journey.is_none() && game.recording.observer.is_some() && game.dice.chance(0.15);
    let is_troubled = !is_local && (!game.profile.has_twin || game.recording.observer.is_none());
    let can_resume = is_troubled && game.dice.chance(0.6);
    if can_resume {
        let keyed = client.set_resume_key(u128::from(game.dice.bits()).to_le_bytes());
        game.accept(keyed);
    }
    game.accept(journey.map_or(Ok(()), |journey| journey(&mut client)));
    if game.dice.chance(0.3) {
        let registered = client.world_mut().register::<Body>();
        game.accept(registered);
    }
    let datagram = if is_local { limits::MAX_DATAGRAM } else { game.dice.one_of([400, 600, 1100, 1500]) };
    let seat = Seat { datagram, is_troubled, is_local, can_resume, ..Seat::default() };
    let id =
        if is_local { game.sim.add_local_client(client) } else { game.sim.add_client_with(client, healthy(&seat)) };
    game.tell(format_args!("client {id} connects: {seat:?}"));
    game.seats.insert(id, seat);
    game.recording.observer.get_or_insert(id);
    meter(game, id, game.profile.budget.filter(|_| !is_local));
    if game.steps > 0 {
        game.judge.checker.iter_mut().for_each(|checker| checker.came_late(id));
        [Direction::ToClient, Direction::ToServer]
            .into_iter()
            .filter(|_| is_troubled)
            .for_each(|way| trouble(game, id, way));
    }
    if game.profile.has_binders && game.judge.checker.is_some() {
        game.judge.scenes.insert(id, Scene::new(Dice::new(game.steps ^ id.get() << 48)));
    }
    Some(id)
}

/// What a game does on `Joined`.
pub(crate) fn welcome(game: &mut Game, client: ClientId) {
    if game.dice.chance(0.7) {
        lives::possess_by(game, client);
    }
}

fn meter(game: &mut Game, client: ClientId, budget: Option<u64>) {
    let (tick_rate, send_every) = (game.profile.tick_rate, game.profile.send_every);
    game.seats.entry(client).and_modify(|seat| {
        seat.meter = budget.map(|budget| Meter::new(budget, tick_rate, send_every, seat.datagram));
    });
}

pub(super) fn set_budget(game: &mut Game) -> Option<()> {
    let client = game.client().filter(|client| game.seats[client].is_troubled)?;
    let budget = random_budget(&mut game.dice);
    game.tell(format_args!("give client {client} the budget {budget:?}"));
    meter(game, client, budget);
    let set = game.sim.server_mut().set_budget(client, budget);
    game.accept(set)
}

/// Sets the time at which some client's connection closes.
pub(super) fn choose_leaver(game: &mut Game, may_leave: fn(&Seat) -> bool) -> Option<ClientId> {
    let client = game.client().filter(|client| game.recording.observer != Some(*client))?;
    let seat = game.seats.get_mut(&client).filter(|seat| seat.closes_in.is_none() && may_leave(seat))?;
    seat.closes_in = Some(game.dice.count(1..=20));
    Some(client)
}

pub(super) fn leave(game: &mut Game) -> Option<()> {
    let client = choose_leaver(game, |_| true)?;
    let way = game.dice.one_of(["is kicked", "leaves", "crashes"]);
    game.tell(format_args!("client {client} {way}"));
    match way {
        "is kicked" => {
            game.sim.server_mut().kick(client, "at random");
            game.model.leave(client);
        }
        "leaves" => game.sim.client_mut(client).disconnect("at random"),
        _ => {
            game.judge.ledger.crashed.insert(client);
            remove(game, client);
        }
    }
    Some(())
}

fn remove(game: &mut Game, client: ClientId) {
    game.sim.remove_client(client);
    game.judge.scenes.remove(&client);
    game.judge.checker.iter_mut().for_each(|checker| checker.forget(client));
}

/// Plays the transport for those who are leaving, just before a tick.
pub(crate) fn close_connections(game: &mut Game) {
    let closing = game.seats.iter().filter_map(|(client, seat)| Some((*client, seat.closes_in?)));
    for (client, steps) in closing.collect::<Vec<_>>() {
        game.seats.entry(client).and_modify(|seat| seat.closes_in = steps.checked_sub(1));
        let is_running = !game.judge.ledger.crashed.contains(&client);
        if steps == 1 && game.seats[&client].can_resume {
            // To a client that can resume, the end of a connection is no more than an interruption.
            is_running.then(|| game.sim.client_mut(client).disconnect("closed"));
            game.sim.server_mut().kick(client, "closed");
            game.model.leave(client);
        } else if steps == 1 {
            let reason = DisconnectReason::Transport("closed".into());
            is_running.then(|| game.sim.client_mut(client).handle_close(reason.clone()));
            game.sim.server_mut().handle_close(client, reason);
            game.model.leave(client);
        } else if steps == 0 {
            game.seats.remove(&client);
            is_running.then(|| remove(game, client));
        }
    }
    game.model.leavers.clone().into_iter().for_each(|controller| lives::part_belongings(game, controller));
}
