//! The derives of `statecast`. Use them through that crate.

mod attributes;
mod bevy;
mod call;
mod component;
mod interpolation;
mod members;
mod replicate;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Makes a struct or an enum a field type, and, if it has a `Default`, a component.
///
/// ```
/// use statecast::{EntityId, Replicate, Trigger};
///
/// #[derive(Replicate, Default)]
/// #[net(name = "Hero", rate = 10)]
/// struct Player {
///     #[net(precision = 0.01, position, interpolate)]
///     position: [f32; 3],
///     #[net(angle, bits = 10, interpolate)]
///     yaw: f32,
///     #[net(range = 0..=100)]
///     health: u8,
///     #[net(to = owner)]
///     items: Vec<String>,
///     target: Option<EntityId>,
///     jump: Trigger,
///     #[net(skip)]
///     frames_drawn: u64,
/// }
/// ```
///
/// Each field of a component gets a handle, such as `Player::HEALTH`. An enum as a component has one field, `value`.
///
/// On the type:
///
/// | Attribute | Meaning |
/// |---|---|
/// | `name = "Hero"` | Its name in the schema, in place of the type's. |
/// | `rate = 10` | A change to it makes its entity due at most this many times a second. |
///
/// On a field. Those about numbers reach through `Option`, arrays and collections (a map's values):
///
/// | Attribute | Meaning |
/// |---|---|
/// | `range = 0..=100`, or `bits = 6` | An integer in that range, or of that many bits. |
/// | `precision = 0.01`, with or without `range = -1.0..=1.0` | A float, rounded to that step. |
/// | `range = -1.0..=1.0, bits = 8` | A float, rounded to fit that many bits. |
/// | `half` | A 16-bit float. |
/// | `angle`, with `bits = 16` unless given | Radians. |
/// | `quaternion`, with `bits = 12` unless given | A rotation, as `[x, y, z, w]`. |
/// | `via = [f32; 3]` | Sent as that type, through `Clone` and `Into` both ways: for a maths library's types. In an `Option` or a `Vec`, name that too: `via = Vec<[f32; 3]>`. |
/// | `from = Quat::from_array`, `into = Mat2::to_cols_array` | Beside `via`, a function in place of either `Into`. `into` takes a reference. |
/// | `codec = MyCodec` | Sent as the bytes of a `Codec`. |
/// | `serde` | Sent as serde's bytes. It needs the `serde` feature. |
/// | `name = "hp"` | Its name in the schema. A variant takes this too. |
/// | `skip` | Not replicated. It reads as its default. |
///
/// On a component's own fields only. A struct that uses these cannot be nested in another:
///
/// | Attribute | Meaning |
/// |---|---|
/// | `to = ..` | Its audience: `everyone`, `owner`, `all_but_owner`, `first_send`, `first_send_then_owner`, `group("red")`, `chosen` or `server`. |
/// | `record = never`, `record = only` | It is kept out of recordings, or sent to no client but those of a replay. |
/// | `threshold = 0.5` | A write that moves no number by this much is ignored. |
/// | `position` | It is the entity's place, for visibility and priority by distance. |
/// | `interpolate` | Clients show it smoothly, in the way that suits its type. |
/// | `interpolate = ..` | In this way: `none`, `step`, `linear`, `angle`, `slerp`, or `with(function)` for a `fn(&T, &T, f32) -> T` of the game's own. |
#[proc_macro_derive(Replicate, attributes(net))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    replicate::expand(&parse_macro_input!(input as DeriveInput), None)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Makes a struct a remote procedure call, whose arguments are its fields.
///
/// ```
/// use statecast::{Call, EntityId};
///
/// #[derive(Call)]
/// #[net(to = server, reply = bool, timeout = 2.5)]
/// struct Open {
///     door: EntityId,
///     #[net(range = 0..=9999)]
///     code: u16,
/// }
/// ```
///
/// | Attribute | Meaning |
/// |---|---|
/// | `to = ..` | Where it runs: `server`, `owner`, `viewers` or `clients`. It is required. |
/// | `open` | Any client that sees an entity may make it on that entity, not only the owner. |
/// | `channel = 1` | The channel on which it is ordered, from 0 (the default) to 7. |
/// | `unreliable` | It is sent once, and runs at most once. |
/// | `in_step` | A client holds it until it shows the tick on which the call was made. |
/// | `reply = Type`, with `timeout = 10` seconds unless given | It expects a reply. |
/// | `namespace = "mod"`, `name = "Open"` | Its names in the schema. |
///
/// Fields take the attributes of [`Replicate`](derive@Replicate), apart from those for a component's own fields.
#[proc_macro_derive(Call, attributes(net))]
pub fn derive_call(input: TokenStream) -> TokenStream {
    call::expand(&parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// `statecast`'s `Replicate`, with the same `#[net(..)]` attributes, for a type in a Bevy game.
///
/// A field may also be an `Entity`, a vector or a `Quat`, alone or in an option, an array or a collection. These are
/// known by their names, so an alias for one is not. The type needs no `Default`: without one, its defaults are zeros.
#[proc_macro_derive(BevyReplicate, attributes(net))]
pub fn derive_bevy_replicate(input: TokenStream) -> TokenStream {
    bevy::replicate(parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// `statecast`'s `Call`, with the same `#[net(..)]` attributes, for a call in a Bevy game.
///
/// An argument may also be an `Entity`, a vector or a `Quat`, alone or in an option, an array or a collection.
#[proc_macro_derive(BevyCall, attributes(net))]
pub fn derive_bevy_call(input: TokenStream) -> TokenStream {
    bevy::call(parse_macro_input!(input as DeriveInput)).unwrap_or_else(syn::Error::into_compile_error).into()
}
