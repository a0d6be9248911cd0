//! The island, which is drawn in `map.txt`.
//!
//! | Tile | Is | Tile | Is |
//! |---|---|---|---|
//! | `.` | Grass | `S` | Where players start |
//! | `:` | A path | `D` | The left half of a door |
//! | `_` | A floor | `C` | A cart's home |
//! | `=` | A bridge | `*`, `+` | Where a gem grows, on grass or on a floor |
//! | `~` | Water | `X` | A chest |
//! | `#` | A wall | `p`, `B`, `G` | The pitch, the ball's home, the goal |
//! | `T` | A tree | `O` | The middle of a target's track |

use std::sync::LazyLock;

use statecast::{Error, PrefabDef, Replicate, Server};

use crate::body::Point;

static ROWS: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("map.txt").lines().collect());

/// The map as a component. It never changes, so each client is sent it once and it costs nothing afterwards.
#[derive(Replicate, Debug, Default)]
pub struct Map {
    /// From north to south.
    pub rows: Vec<String>,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    let prefab = world.add_prefab(PrefabDef::new("map").with(Map::default()))?;
    world.spawn_prefab(prefab, Map { rows: ROWS.iter().map(|row| row.to_string()).collect() }).map(drop)
}

/// The tile under a point. Beyond the map there is water.
pub fn tile([x, y]: Point) -> char {
    let row = ROWS.get(y as usize).filter(|_| x >= 0.0 && y >= 0.0);
    row.and_then(|row| row.as_bytes().get(x as usize)).map_or('~', |tile| char::from(*tile))
}

/// Whether nothing can stand there.
pub fn is_solid(point: Point) -> bool {
    "~O#TX".contains(tile(point))
}

/// The middle of each tile that is one of these.
pub fn find(tiles: &str) -> impl Iterator<Item = Point> {
    let rows = ROWS.iter().enumerate();
    rows.flat_map(move |(y, row)| {
        row.match_indices(move |tile| tiles.contains(tile)).map(move |(x, _)| [x as f64 + 0.5, y as f64 + 0.5])
    })
}
