//! The two lands, which are drawn in `island.txt` and `cave.txt`.
//!
//! | Tile | Is | Tile | Is |
//! |---|---|---|---|
//! | `.` | Grass | `S` | Where players start |
//! | `:` | A path | `D` | The left half of a door |
//! | `_` | A floor | `C` | A cart's home |
//! | `=` | A bridge | `*`, `+` | Where a gem grows, on the ground or on a floor |
//! | `~` | Water | `X` | A chest |
//! | `#` | A wall | `p`, `B`, `G` | The pitch, the ball's home, the goal |
//! | `T` | A tree | `O` | The middle of a target's track |
//! | `,`, `M` | The cave's ground, bare or with mushrooms | `P` | The portal |
//! | `R`, `K` | Rock, a crystal | | |

use std::sync::LazyLock;

use statecast::{Error, PrefabDef, Replicate, Server, World};

use crate::body::Point;

static ISLAND: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("island.txt").lines().collect());
static CAVE: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("cave.txt").lines().collect());

/// A part of the game that has a server of its own.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub enum Land {
    /// The surface, where players join.
    #[default]
    Island,
    /// What is under it.
    Cave,
}

/// The map as a component. It never changes, so each client is sent it once and it costs nothing afterwards.
#[derive(Replicate, Debug, Default)]
pub struct Map {
    /// From north to south.
    pub rows: Vec<String>,
}

/// Says which land a world is. It is apart from [`Map`] so that reading it copies no rows.
#[derive(Replicate, Debug, Default)]
pub struct Signpost {
    /// This one.
    pub land: Land,
}

pub(crate) fn set_up(server: &mut Server, land: Land) -> Result<(), Error> {
    let world = server.world_mut();
    let prefab = world.add_prefab(PrefabDef::new("map").with(Map::default()).with(Signpost::default()))?;
    let rows = land.rows().iter().map(|row| row.to_string()).collect();
    world.spawn_prefab(prefab, (Map { rows }, Signpost { land })).map(drop)
}

impl Land {
    /// The land of a server's world, or of a client's once that has loaded.
    pub fn of(world: &World) -> Land {
        world.iter::<Signpost>().next().map(|(_, signpost)| signpost.land).unwrap_or_default()
    }

    fn rows(self) -> &'static [&'static str] {
        match self {
            Land::Island => &ISLAND,
            Land::Cave => &CAVE,
        }
    }

    /// The tile under a point. Beyond the map there is water.
    pub fn tile(self, [x, y]: Point) -> char {
        let row = self.rows().get(y as usize).filter(|_| x >= 0.0 && y >= 0.0);
        row.and_then(|row| row.as_bytes().get(x as usize)).map_or('~', |tile| char::from(*tile))
    }

    /// Whether nothing can stand there.
    pub fn is_solid(self, point: Point) -> bool {
        "~O#TXRK".contains(self.tile(point))
    }

    /// The middle of each tile that is one of these.
    pub fn find(self, tiles: &str) -> impl Iterator<Item = Point> {
        let rows = self.rows().iter().enumerate();
        rows.flat_map(move |(y, row)| {
            row.match_indices(move |tile| tiles.contains(tile)).map(move |(x, _)| [x as f64 + 0.5, y as f64 + 0.5])
        })
    }
}
