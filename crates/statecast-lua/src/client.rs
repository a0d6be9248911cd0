use std::collections::VecDeque;
use std::fmt;

use statecast::{Client, ClientEvent, ClientSettings, EntityId, Time, Value};

use crate::events::{self, Event};
use crate::host::End;
use crate::vm::Vm;
use crate::{Error, Mod, ModSettings, Output, mods};

/// With this many calls waiting for the world to load, the mods start without the rest of it.
const MOST_HELD: usize = 256;

/// The mods of a client. Pass every event to [`handle`](Self::handle), and call
/// [`frame`](Self::frame) before each of the client's ticks.
///
/// The mods start when the client has [`Loaded`](ClientEvent::Loaded), and are then told of all that is there. On
/// a shard they also wait for its player. When it is [`Moving`](ClientEvent::Moving), they start afresh.
pub struct ClientMods {
    vm: Vm,
    mods: Vec<Mod>,
    settings: ModSettings,
    stage: Stage,
    has_loaded: bool,
    /// What the mods said on earlier servers, and is unread.
    output: VecDeque<Output>,
}

enum Stage {
    Loading(Vec<Event>),
    /// Since the time of its first frame.
    Running(Option<Time>),
    Refused,
}

impl ClientMods {
    /// Makes the sandbox. No script runs yet.
    pub fn new(mods: &[Mod], settings: &ModSettings) -> Result<ClientMods, Error> {
        let vm = Vm::new(End::Client(Box::new(Client::new(ClientSettings::default()))), mods, settings)?;
        let (mods, settings, stage) = (mods.to_vec(), settings.clone(), Stage::Loading(Vec::new()));
        Ok(ClientMods { vm, mods, settings, stage, has_loaded: false, output: VecDeque::new() })
    }

    /// Shows the mods an event. If the server turns out to have a mod that is missing here, or another version of one,
    /// the client leaves, and the error says which.
    pub fn handle(&mut self, client: &mut Client, event: &ClientEvent) -> Result<(), Error> {
        if let ClientEvent::Connected { .. } = event {
            self.mods = mods::compare(client.world().schema(), &self.mods).inspect_err(|error| {
                client.disconnect(&error.to_string());
                self.stage = Stage::Refused;
            })?;
        }
        let for_mods = || events::of_client(event, client.world(), &self.vm.host.borrow().watched);
        match &mut self.stage {
            Stage::Loading(held) => {
                held.extend(matches!(event, ClientEvent::Call(_)).then(for_mods).flatten());
                self.has_loaded |= *event == ClientEvent::Loaded;
                let has_player = || client.pawn().is_some() || !mods::is_shard(client.world().schema());
                if *event == ClientEvent::Loaded && has_player() || held.len() == MOST_HELD {
                    let held = std::mem::take(held);
                    self.start(client, held);
                }
            }
            Stage::Running(_) => for_mods().into_iter().for_each(|event| self.vm.raise(client, event)),
            Stage::Refused => {}
        }
        if let ClientEvent::Moving { .. } = event {
            let output = std::iter::from_fn(|| self.poll_output()).collect();
            *self = ClientMods { output, ..ClientMods::new(&self.mods, &self.settings)? };
        }
        Ok(())
    }

    /// Runs the dirty events, predicted steps, tasks and `tick` handlers that are due.
    pub fn frame(&mut self, client: &mut Client, now: Time) {
        // Here all events have been heard, so the mods are not told twice of what came with the player.
        if let Stage::Loading(held) = &mut self.stage
            && self.has_loaded
            && client.pawn().is_some()
        {
            let held = std::mem::take(held);
            self.start(client, held);
        }
        if let Stage::Running(start) = &mut self.stage {
            self.vm.host.borrow_mut().now = now;
            self.vm.tick(client, now.since(*start.get_or_insert(now)).as_secs_f64());
        }
    }

    /// Raises an event of the game's own, for `statecast.on(name, ..)`. Until the mods have started, nobody hears it.
    pub fn emit(&mut self, client: &mut Client, name: &str, data: Value) {
        if let Stage::Running(_) = self.stage {
            self.vm.raise(client, Event::new(name, data));
        }
    }

    /// The next thing that a mod has printed or got wrong.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.output.pop_front().or_else(|| self.vm.poll_output())
    }

    fn start(&mut self, client: &mut Client, calls: Vec<Event>) {
        self.stage = Stage::Running(None);
        let story = story_so_far(client);
        self.vm.begin(client, &self.mods);
        self.vm.finish_starting(client);
        story.into_iter().chain(calls).for_each(|event| self.vm.raise(client, event));
    }
}

/// The events that would bring an empty world to this one.
fn story_so_far(client: &Client) -> Vec<Event> {
    let world = client.world();
    let mut entities: Vec<EntityId> = world.entities().collect();
    entities
        .sort_by_cached_key(|&entity| (std::iter::successors(Some(entity), |it| world.parent(*it)).count(), entity));
    let appeared = entities.iter().map(|entity| ("appeared", *entity));
    let owned = client.owned().map(|entity| ("ownership_gained", entity));
    let held =
        entities.iter().filter(|entity| client.has_authority(**entity)).map(|entity| ("authority_gained", *entity));
    let all = appeared.chain(owned).chain(client.pawn().map(|pawn| ("possessed", pawn))).chain(held);
    all.map(|(name, entity)| Event::about(name, entity)).collect()
}

impl fmt::Debug for ClientMods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientMods")
            .field("mods", &self.mods.iter().map(Mod::name).collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
