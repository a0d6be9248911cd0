//! `statecast schema`, against a real server.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use statecast::{
    Admission, Call, ComponentDef, EntityId, FieldDef, PrefabDef, Replicate, Server, ServerEvent, ServerSettings, Type,
    Value,
};
use statecast_net::{Clock, Doorkeeper, Listener, ServerNet};

#[derive(Replicate, Default)]
enum Order {
    #[default]
    Idle,
    Follow {
        whom: EntityId,
    },
}

#[derive(Replicate, Default)]
struct Unit {
    #[net(position, interpolate)]
    at: [f32; 2],
    #[net(to = owner)]
    gold: u64,
    orders: Vec<Order>,
    tags: BTreeSet<String>,
    friends: BTreeMap<u8, Option<EntityId>>,
    anything: Value,
}

#[derive(Call)]
#[net(to = server, namespace = "shop", reply = bool)]
struct Buy {
    count: u8,
}

/// What the program prints, or its error.
fn ask(flags: &[&str]) -> Result<String, String> {
    let mut server = Server::new(ServerSettings::default().admission(Admission::Ask)).unwrap();
    let world = server.world_mut();
    world.add_prefab(PrefabDef::new("unit").with(Unit::default())).unwrap();
    world.add_component(ComponentDef::new("a\"; b").field(FieldDef::new("*/ 1", Type::Bool))).unwrap();
    world.add_call(Buy::definition()).unwrap();
    let door = Doorkeeper::default().player_keys().password("swordfish").unwrap();
    let listener = Listener::bind("127.0.0.1:0").unwrap();

    let mut command = Command::new(env!("CARGO_BIN_EXE_statecast"));
    command.arg("schema").arg(listener.address().to_string()).args(flags).env_remove("STATECAST_PASSWORD");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut net, mut clock) = (ServerNet::new(listener), Clock::new(30.0).unwrap());
    while child.try_wait().unwrap().is_none() || server.clients().count() > 0 {
        net.receive(&mut server);
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Applied { client, credentials, .. } => {
                    door.answer(&mut server, &net, client, &credentials)
                }
                ServerEvent::Interrupted { .. } => panic!("it went without saying so"),
                _ => {}
            }
        }
        server.tick(clock.now());
        net.send(&mut server);
        clock.wait();
    }
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn it_lists_components_prefabs_and_calls() {
    let text = ask(&["--password", "swordfish"]).unwrap();
    for part in ["component Unit\n  at: ", "(position; interpolated)\n", "(to the owner)\n", "\nprefab unit [Unit]\n"] {
        assert!(text.contains(part), "{part:?} in {text}");
    }
    assert!(text.contains("\ncall shop.Buy(count: ") && text.ends_with("  (to server)\n"), "{text}");
}

#[test]
fn typescript_has_the_types_that_a_browser_reads_and_odd_names_stay_strings() {
    let expected = r#"// Written by `statecast schema ADDRESS --typescript`.

import type { EntityId } from "statecast-web";

export type Schema = {
  components: {
    Unit: {
      at: [number, number];
      /** Sent to the owner. */
      gold: bigint;
      orders: ({ type: "Idle" } | { type: "Follow"; value: { whom: EntityId | null } })[];
      tags: Set<string>;
      friends: Map<number, EntityId | null>;
      anything: unknown;
    };
    "a\"; b": {
      "*/ 1": boolean;
    };
  };
  calls: {
    "shop.Buy": { args: { count: number }; reply: boolean };
  };
  prefabs: "unit";
};
"#;
    assert_eq!(ask(&["--password", "swordfish", "--typescript"]).unwrap(), expected);
}

#[test]
fn a_server_that_does_not_admit_it_gives_its_reason_and_no_schema() {
    let error = ask(&[]).unwrap_err();
    assert!(error.starts_with("error: cannot join 127.0.0.1:") && error.contains("needs a password"), "{error}");
}
