//! The derives work where a macro adds them to types that come from outside it.

use statecast::{Call, Replicate, Server, ServerSettings};

macro_rules! derive {
    ($name:ident: $($item:item)*) => {$(#[derive($name, Clone, Debug, PartialEq)] $item)*};
}

derive! {
    Replicate:
    #[derive(Default)]
    struct Body { x: f32, #[net(bits = 4)] steps: u16, mood: Mood }
    #[derive(Default)]
    enum Mood { #[default] Calm, Angry { at: u8 } }
}

derive! {
    Call:
    #[net(to = server, reply = bool)]
    struct Knock { times: u8 }
}

#[test]
fn a_type_that_a_macro_derives_is_written_and_read() {
    let mut server = Server::new(ServerSettings::default()).unwrap();
    let world = server.world_mut();
    world.add_call(Knock::definition()).unwrap();
    for mood in [Mood::Calm, Mood::Angry { at: 3 }] {
        let body = Body { x: 1.5, steps: 7, mood };
        let entity = world.spawn(body.clone()).unwrap();
        assert_eq!(world.get(entity), Ok(body));
    }
}
