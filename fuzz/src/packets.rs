//! Datagrams in place of a real peer's, and edits to a real peer's.
//!
//! A *script* is datagrams, each after two bytes of length. A length with the top bit set ends a tick instead.

use crate::game::{Direction, Game};
use crate::{tagged, take, take_number};

/// By this tick the suspect has the schema and some entities.
pub(crate) const JOINED: u16 = 4;
const LAST_TICK: u16 = 20;
const END_OF_TICK: u16 = 0x8000;
const DIRECTIONS: [Direction; 2] = [Direction::ToServer, Direction::ToClient];

fn new_game(has_bystander: bool) -> Game {
    Game::new(has_bystander).expect("the game's own definitions are valid")
}

/// From tick `from` on, all that goes one way is the script's.
pub(crate) fn replace(direction: Direction, from: u16, mut script: &[u8]) -> bool {
    let mut game = new_game(direction == Direction::ToServer);
    (0..from).for_each(|_| game.play(|_, _| {}));
    while !script.is_empty() && game.turn < LAST_TICK {
        game.play(|way, datagrams| {
            if way == direction {
                datagrams.clear();
                while let len @ ..END_OF_TICK = if script.is_empty() { END_OF_TICK } else { take_number(&mut script) } {
                    datagrams.push(take(&mut script, len.into()).to_vec());
                }
            }
        });
    }
    let is_connected = game.is_connected();
    game.finish();
    is_connected
}

/// What really goes that way from tick `from` on: a short run and two longer.
pub(crate) fn scripts(direction: Direction, from: u16) -> Vec<Vec<u8>> {
    let script = |last: u16| {
        let (mut game, mut script) = (new_game(direction == Direction::ToServer), Vec::new());
        (0..from).for_each(|_| game.play(|_, _| {}));
        while game.turn < last {
            game.play(|way, datagrams| {
                if way == direction {
                    datagrams.iter().for_each(|it| script.extend([&(it.len() as u16).to_le_bytes()[..], it].concat()));
                    script.extend(END_OF_TICK.to_le_bytes());
                }
            });
        }
        script
    };
    [from + 3, from + 6, LAST_TICK - 3].map(script).into()
}

/// The hello one way; the welcome and the schema the other.
pub(crate) fn handshake(input: &[u8]) -> bool {
    input.split_first().is_some_and(|(way, script)| replace(DIRECTIONS[usize::from(way % 2)], 0, script))
}

pub(crate) fn handshakes() -> Vec<Vec<u8>> {
    (0..).zip(DIRECTIONS).map(|(tag, direction)| tagged(tag, &scripts(direction, 0)[0])).collect()
}

/// Both ends are real, and answer what they get. Each six bytes edit one datagram: its tick and direction, which of that
/// tick's it is, where, how, and with what.
pub(crate) fn tamper(edits: &[u8]) -> bool {
    let mut game = new_game(true);
    while game.turn < LAST_TICK {
        let turn = game.turn;
        game.play(|way, datagrams| {
            for &[when, which, low, high, how, byte] in edits.as_chunks().0.iter().take(32) {
                if u16::from(when / 2) % LAST_TICK == turn && DIRECTIONS[usize::from(when % 2)] == way {
                    edit(datagrams, (which.into(), u16::from_le_bytes([low, high]).into()), how, byte);
                }
            }
        });
    }
    let is_connected = game.is_connected();
    game.finish();
    is_connected
}

fn edit(datagrams: &mut Vec<Vec<u8>>, (which, at): (usize, usize), how: u8, byte: u8) {
    let Some(which) = which.checked_rem(datagrams.len()) else { return };
    let datagram = &mut datagrams[which];
    let Some(at) = at.checked_rem(datagram.len()) else { return };
    match how % 10 {
        0 | 1 => datagram[at] ^= byte,
        2 | 3 => datagram[at] ^= 1 << (byte % 8),
        4 => datagram[at..].iter_mut().take(8).for_each(|old| *old = byte),
        5 => datagram.insert(at, byte),
        6 => _ = datagram.remove(at),
        7 => datagram.truncate(at),
        8 => _ = datagrams.remove(which),
        _ => datagrams.push(datagrams[which].clone()),
    }
}

/// Edits that change nothing, on early and late ticks and in both directions.
pub(crate) fn harmless_edits() -> Vec<Vec<u8>> {
    (0..2 * LAST_TICK as u8).step_by(5).map(|when| vec![when, 0, 9, 0, 0, 0]).collect()
}
