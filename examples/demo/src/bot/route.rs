//! Finding the way across the map.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use crate::body::{Point, distance};
use crate::map::Land;
use crate::portal;

type Tile = [i32; 2];

/// The way to one point from anywhere. It takes doors to be open, and keeps clear of a portal that is not its goal.
#[derive(Debug, Default)]
pub struct Route {
    goal: Point,
    /// For each tile, the next on the way.
    next: HashMap<Tile, Tile>,
}

impl Route {
    /// Searches outwards from the goal.
    pub fn to(land: Land, goal: Point) -> Route {
        let portal = Some(portal::place(land)).filter(|portal| *portal != goal);
        let (mut next, mut edge) = (HashMap::from([(tile(goal), tile(goal))]), VecDeque::from([tile(goal)]));
        while let Some([x, y]) = edge.pop_front() {
            for [dx, dy] in [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]] {
                // A diagonal must not cut a corner.
                let swept = [[x + dx, y + dy], [x + dx, y], [x, y + dy]];
                let is_open = swept.into_iter().all(|each| each == [x, y] || !land.is_solid(middle(each)));
                if is_open && let Entry::Vacant(entry) = next.entry([x + dx, y + dy]) {
                    entry.insert([x, y]);
                    // A way may start beside the portal, but none leads past it.
                    if portal.is_none_or(|portal| distance(portal, middle([x + dx, y + dy])) > 1.5) {
                        edge.push_back([x + dx, y + dy]);
                    }
                }
            }
        }
        Route { goal, next }
    }

    /// Where it leads.
    pub fn goal(&self) -> Point {
        self.goal
    }

    /// Which way to go from a point: nowhere once it is there, or if there is no way.
    pub fn direction(&self, from: Point) -> [f64; 2] {
        let Some(next) = self.next.get(&tile(from)).copied().map(middle) else { return [0.0; 2] };
        let length = distance(from, next);
        if length < 0.2 { [0.0; 2] } else { [0, 1].map(|axis| ((next[axis] - from[axis]) / length).clamp(-1.0, 1.0)) }
    }
}

fn tile(point: Point) -> Tile {
    point.map(|part| part.floor() as i32)
}

fn middle(tile: Tile) -> Point {
    tile.map(|part| f64::from(part) + 0.5)
}
