use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use statecast_derive::Replicate;

use super::ramp::Ramp;
use crate::base::Moment;
use crate::schema::NameHash;

/// The state of an animation graph: its parameters and, for a game that wants them, the state that each layer is in.
///
/// A state is kept as the tick at which it began and its speed. So a running clip or cross-fade costs no bytes, and a
/// client that joins late is at the right frame. Setting what is already set changes nothing, so a game may do that on
/// every tick.
///
/// ```
/// use std::time::Duration;
/// use statecast::{Animator, Moment, NameHash, Tick};
///
/// let at = |tick| Moment::new(Tick::new(tick), 30.0);
/// let mut animator = Animator::default();
/// animator.set_float("speed", 1.5);
/// animator.play(0, "walk", at(0));
/// animator.cross_fade(0, "run", Duration::from_secs(1), at(60));
///
/// let pose = animator.pose(0, at(75)).unwrap();
/// assert_eq!((pose.clip.state, pose.clip.seconds, pose.clip.weight), (NameHash::of("run"), 0.5, 0.5));
/// assert_eq!(pose.fading.unwrap().seconds, 2.5);
/// ```
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[net(name = "statecast.Animator")]
pub struct Animator {
    #[net(precision = 0.001, interpolate)]
    floats: BTreeMap<NameHash, f32>,
    ints: BTreeMap<NameHash, i32>,
    /// Those that are true.
    bools: BTreeSet<NameHash>,
    /// How often each has been fired. A count survives loss, and tells a late joiner nothing.
    triggers: BTreeMap<NameHash, u16>,
    layers: BTreeMap<u8, Layer>,
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
struct Layer {
    playing: Playing,
    weight: f32,
    fade: Option<Fade>,
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
struct Playing {
    state: NameHash,
    seconds: Ramp,
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
struct Fade {
    from: Playing,
    /// From 0 to 1, and on.
    progress: Ramp,
}

/// What one layer of an [`Animator`] shows at a moment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// The state that it is in, or is fading to.
    pub clip: Clip,
    /// The state that it is fading from.
    pub fading: Option<Clip>,
    /// The weight of the whole layer.
    pub weight: f32,
}

/// One state of a [`Pose`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clip {
    /// Its name.
    pub state: NameHash,
    /// How far it has played. The game wraps or clamps this to the clip's length.
    pub seconds: f64,
    /// How many seconds it plays in a second.
    pub speed: f32,
    /// Its share of the layer. The two of a cross-fade add up to 1.
    pub weight: f32,
}

/// Parameters. One that was never set is zero or false.
impl Animator {
    /// A float. It is kept to a thousandth, and clients interpolate it.
    pub fn float(&self, name: impl Into<NameHash>) -> f32 {
        self.floats.get(&name.into()).copied().unwrap_or(0.0)
    }

    /// Sets a float.
    pub fn set_float(&mut self, name: impl Into<NameHash>, value: f32) {
        self.floats.insert(name.into(), value);
    }

    /// An integer.
    pub fn int(&self, name: impl Into<NameHash>) -> i32 {
        self.ints.get(&name.into()).copied().unwrap_or(0)
    }

    /// Sets an integer.
    pub fn set_int(&mut self, name: impl Into<NameHash>, value: i32) {
        self.ints.insert(name.into(), value);
    }

    /// A bool.
    pub fn bool(&self, name: impl Into<NameHash>) -> bool {
        self.bools.contains(&name.into())
    }

    /// Sets a bool.
    pub fn set_bool(&mut self, name: impl Into<NameHash>, value: bool) {
        _ = if value { self.bools.insert(name.into()) } else { self.bools.remove(&name.into()) };
    }

    /// Fires a trigger.
    pub fn fire(&mut self, name: impl Into<NameHash>) {
        let count = self.triggers.entry(name.into()).or_default();
        *count = count.wrapping_add(1);
    }

    /// The triggers that have been fired since an earlier copy, such as the last frame's, and how often.
    pub fn fired_since<'a>(&'a self, earlier: &'a Animator) -> impl Iterator<Item = (NameHash, u32)> + 'a {
        let times =
            |(name, count): (&NameHash, &u16)| (*name, count.wrapping_sub(*earlier.triggers.get(name).unwrap_or(&0)));
        // A count that went back belongs to an animator that was replaced.
        self.triggers
            .iter()
            .map(times)
            .filter(|fired| (1..=u16::MAX / 2).contains(&fired.1))
            .map(|(name, times)| (name, times.into()))
    }
}

/// Layers. A layer costs nothing until it plays, and the methods that adjust one leave it alone until then.
impl Animator {
    /// Puts a layer in a state at once, at its start and at speed 1, unless it is in that state.
    pub fn play(&mut self, layer: u8, state: impl Into<NameHash>, now: Moment) {
        self.cross_fade(layer, state, Duration::ZERO, now);
    }

    /// Like [`play`](Self::play), with the old state going on and fading out over `duration`. If a cross-fade is under
    /// way, the one of its states that has the greater weight is the old state.
    pub fn cross_fade(&mut self, layer: u8, state: impl Into<NameHash>, duration: Duration, now: Moment) {
        let playing = Playing { state: state.into(), seconds: Ramp::new(0.0, 1.0, now) };
        let layer = self.layers.entry(layer).or_insert(Layer { playing, weight: 1.0, fade: None });
        if layer.playing.state != playing.state {
            let from = layer.fade.filter(|fade| fade.progress.at(now) < 0.5).map_or(layer.playing, |fade| fade.from);
            let fade = || Fade { from, progress: Ramp::new(0.0, duration.as_secs_f32().recip(), now) };
            *layer = Layer { playing, fade: (!duration.is_zero()).then(fade), ..*layer };
        }
    }

    /// Moves a layer's state to that many seconds from its start. Zero plays it again.
    pub fn seek(&mut self, layer: u8, seconds: f64, now: Moment) {
        self.adjust(layer, |layer| layer.playing.seconds = Ramp::new(seconds, layer.playing.seconds.speed, now));
    }

    /// Makes a layer's state go on from where it is at another speed. Zero holds it, and less plays it backwards.
    pub fn set_speed(&mut self, layer: u8, speed: f32, now: Moment) {
        self.adjust(layer, |layer| layer.playing.seconds.set_speed(speed, now));
    }

    /// Sets the weight of a layer, which is 1 at first.
    pub fn set_weight(&mut self, layer: u8, weight: f32) {
        self.adjust(layer, |layer| layer.weight = weight);
    }

    fn adjust(&mut self, layer: u8, change: impl FnOnce(&mut Layer)) {
        self.layers.entry(layer).and_modify(change);
    }

    /// Takes a layer away.
    pub fn stop(&mut self, layer: u8) {
        self.layers.remove(&layer);
    }

    /// The layers that are playing, in order.
    pub fn layers(&self) -> impl Iterator<Item = u8> {
        self.layers.keys().copied()
    }

    /// What a layer shows at a moment, if it is playing. A client passes
    /// [`shown_moment_of`](crate::Client::shown_moment_of) the entity.
    pub fn pose(&self, layer: u8, now: Moment) -> Option<Pose> {
        let Layer { playing, weight, fade } = *self.layers.get(&layer)?;
        let clip =
            |Playing { state, seconds }, weight| Clip { state, seconds: seconds.at(now), speed: seconds.speed, weight };
        let share = fade.map_or(1.0, |fade| fade.progress.at(now).clamp(0.0, 1.0) as f32);
        let fading = fade.filter(|_| share < 1.0).map(|fade| clip(fade.from, 1.0 - share));
        Some(Pose { clip: clip(playing, share), fading, weight })
    }
}
