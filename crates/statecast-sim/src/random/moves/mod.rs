//! What a random game does. Each move is made twice, on the server and in the model, and returns `None` if there was
//! nothing to make it on.

mod calls;
mod checkpoints;
mod frames;
mod lives;
mod mirrors;
mod moving;
mod network;
mod players;
mod policy;
mod requests;
mod schema;
mod sessions;
mod verdicts;
mod writes;

pub(super) use checkpoints::Checkpoints;
#[cfg(test)]
pub(super) use checkpoints::take_checkpoint;
pub(super) use frames::play_frames;
pub(super) use moving::Away;
pub(super) use network::{close_connections, heal_all, trouble_all, welcome};
pub(super) use players::{Booking, follow_joining, follow_leaving};
pub(super) use requests::write_as_holder;
pub(super) use sessions::load_levels;
pub(super) use verdicts::{answer_some, follow_automatic};

use super::definitions::Body;
use super::dice::Dice;
use super::game::Game;

type Move = (&'static str, usize, fn(&mut Game) -> Option<()>);

/// Each with its weight.
pub(super) const MOVES: &[Move] = &[
    ("write", 30, writes::write),
    ("write back", 8, writes::write_back),
    ("edit a collection", 16, writes::edit),
    ("crowd a list", 1, writes::crowd_list),
    ("force", 3, writes::force),
    ("set a local value", 2, writes::set_local),
    ("set a client's local value", 2, writes::set_client_local),
    ("insert a component", 5, writes::insert),
    ("remove a component", 3, writes::remove),
    ("steer", 3, writes::steer),
    ("teleport", 3, writes::teleport),
    ("spawn", 8, lives::spawn),
    ("despawn", 5, lives::despawn),
    ("tear off", 1, lives::tear_off),
    ("withdraw and import", 3, moving::withdraw),
    ("change a mirror", 8, mirrors::change),
    ("set a parent", 6, lives::set_parent),
    ("swap parent and child", 2, lives::swap_with_parent),
    ("set an owner", 6, lives::set_owner),
    ("possess", 3, lives::possess),
    ("tie", 2, lives::tie),
    ("untie", 2, lives::untie),
    ("write atomically", 3, lives::write_atomically),
    ("set a visibility", 5, policy::set_visibility),
    ("force a visibility", 4, policy::force_visibility),
    ("apply a rule", 2, policy::apply_rule),
    ("change a group", 3, policy::change_group),
    ("set an audience", 4, policy::set_audience),
    ("set viewpoints", 2, policy::set_viewpoints),
    ("set a radius", 2, policy::set_radius),
    ("spectate", 2, policy::spectate),
    ("set a priority", 1, policy::set_priority),
    ("set a send rate", 2, policy::set_send_rate),
    ("force an update", 1, policy::force_update),
    ("grow the schema", 1, schema::grow),
    ("call from the server", 8, calls::from_server),
    ("call from a client", 6, calls::from_client),
    ("call and despawn", 2, calls::call_and_despawn),
    ("join", 1, network::join),
    ("leave", 1, network::leave),
    ("hand a player over", 1, players::hand_over),
    ("come back with a ticket", 2, players::come_back),
    ("log in again", 1, players::log_in_again),
    ("hold a controller", 2, players::hold),
    ("release a controller", 1, players::release),
    ("reclaim a controller", 2, players::reclaim),
    ("take a checkpoint", 2, checkpoints::take_checkpoint),
    ("change a link", 1, network::change_link),
    ("set a budget", 1, network::set_budget),
    ("switch sync", 2, policy::switch_sync),
    ("cut a connection", 1, sessions::cut),
    ("resync", 1, sessions::resync),
    ("name a successor", 1, sessions::name_successor),
    ("change level", 1, sessions::change_level),
    ("offer an entity", 6, requests::offer),
    ("write as a holder", 30, requests::write_as_holder),
    ("reshape as a holder", 4, requests::reshape_as_holder),
    ("write without authority", 1, requests::write_without_authority),
    ("ask for authority", 5, requests::ask_for_authority),
    ("ask to despawn", 2, requests::ask_to_despawn),
    ("give authority back", 2, requests::release),
    ("set an authority", 6, requests::set_authority),
    ("accept unasked", 3, requests::trust),
];

/// The moves of one game. Leaving some out lets the others pile up into states that an even mix never reaches.
#[derive(Debug)]
pub(super) struct Deck(Vec<&'static Move>);

impl Deck {
    pub(super) fn new(dice: &mut Dice) -> Deck {
        let share = dice.one_of([0.25, 0.5, 0.8, 1.0]);
        let chosen = dice.some(share, &MOVES[1..]).into_iter().chain(&MOVES[..1]);
        Deck(chosen.flat_map(|it| std::iter::repeat_n(it, it.1 * dice.one_of([1, 1, 1, 3]))).collect())
    }

    pub(super) fn play_tick(&self, game: &mut Game) {
        moving::import_due(game);
        if game.profile.has_motion {
            writes::advance(game);
        }
        for _ in 0..game.dice.count(0..=game.profile.pace) {
            let (name, _, play) = self.0[game.dice.count(0..=self.0.len() - 1)];
            if play(game).is_some() {
                *game.moves.entry(name).or_default() += 1;
            }
        }
    }
}

pub(super) fn set_up(game: &mut Game) {
    schema::set_up(game);
    if game.profile.has_steps {
        let added = game.sim.server_mut().add_input::<Body>();
        game.accept(added);
    }
    for _ in 0..game.profile.clients {
        network::join(game);
    }
    for _ in 0..game.profile.entities {
        lives::spawn(game);
    }
}
