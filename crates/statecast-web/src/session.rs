//! One client, and the commands that concern its connection.

use std::time::Duration;

use statecast::{
    Capacity, Client, ClientEvent, ClientSettings, DisconnectReason, Error, InterpolationSettings, Moment,
};

use crate::args::{Args, expected, unknown};
use crate::calling::Calling;
use crate::js::{Js, array, object};
use crate::reading::{Layer, Reader};
use crate::stepping::Stepping;
use crate::{events, schema, writing};

/// The core's default would not leave its three budgets room in a 32-bit memory, least of all on a phone.
const MEMORY_LIMIT: usize = 256 << 20;

pub(crate) struct Session {
    client: Client,
    calling: Calling,
    stepping: Stepping,
}

impl Session {
    pub(crate) fn new(args: &mut Args) -> Result<Session, Error> {
        Ok(Session { client: Client::new(settings(args)?), calling: Calling::default(), stepping: Stepping::default() })
    }

    /// A command is named `part.verb`.
    pub(crate) fn run(&mut self, command: &str, args: &mut Args) -> Result<Js, Error> {
        let client = &mut self.client;
        match command.split_once('.').unwrap_or_default() {
            ("world", verb) => Reader { client, layer: Layer::World }.run(verb, args),
            ("shown", verb) => Reader { client, layer: Layer::Shown }.run(verb, args),
            ("replicated", verb) => Reader { client, layer: Layer::Replicated }.run(verb, args),
            ("write", verb) => writing::run(client.world_mut(), verb, args),
            ("step", verb) => self.stepping.run(client, verb, args),
            ("call", verb) => self.calling.run(client, verb, args),
            ("link", verb) => link(client, verb, args),
            ("client", "event") => Ok(self.next_event().into()),
            ("client", verb) => front(client, verb, args),
            _ => Err(unknown("command", command)),
        }
    }

    fn next_event(&mut self) -> Option<Js> {
        loop {
            let (event, schema) = (self.client.poll_event()?, self.client.world().schema());
            if let ClientEvent::CallDropped(dropped) = &event {
                dropped.id.and_then(|id| self.calling.settle(id));
            }
            let described = match event {
                ClientEvent::Connected { client, controller, .. } => {
                    let (id, rate) = (client.get().into(), self.client.tick_rate().unwrap_or_default().into());
                    let welcome = object([("id", id), ("controller", controller.into()), ("tickRate", rate)]);
                    Some(object([("type", "connected".into()), ("id", "welcome".into()), ("value", welcome)]))
                }
                ClientEvent::Moving { address, .. } => {
                    self.calling.forget_heard();
                    Some(object([("type", "moving".into()), ("address", address.into())]))
                }
                ClientEvent::Call(call) => self.calling.hear(schema, call),
                ClientEvent::Reply(reply) => self.calling.answered(reply),
                event => events::describe(schema, event),
            };
            if described.is_some() {
                return described;
            }
        }
    }
}

fn settings(args: &mut Args) -> Result<ClientSettings, Error> {
    let (mut settings, mut shown) = (ClientSettings::default(), InterpolationSettings::default());
    let mut time = |name| args.optional(|args| args.millis(name));
    if let Some(timeout) = time("timeout")? {
        settings = settings.timeout(timeout);
    }
    if let Some(fade) = time("correctionTime")? {
        settings = settings.correction_time(fade);
    }
    if let delay @ ((Some(_), _) | (_, Some(_))) = (time("minDelay")?, time("maxDelay")?) {
        let least = delay.0.unwrap_or_default();
        shown = shown.delay(least..=delay.1.unwrap_or(least.max(Duration::from_millis(500))));
    }
    if let Some(extrapolation) = time("extrapolation")? {
        shown = shown.extrapolation(extrapolation);
    }
    let memory = args.optional(|args| args.whole("memoryLimit", 1 << 30))?;
    Ok(settings
        .interpolation(shown)
        .memory_limit(memory.map_or(MEMORY_LIMIT, |bytes| bytes as usize))
        .send_rate(args.optional(|args| args.amount("sendRate"))?)
        .keep_world(args.optional(Args::flag)?.unwrap_or(false)))
}

/// What a transport does.
fn link(client: &mut Client, command: &str, args: &mut Args) -> Result<Js, Error> {
    Ok(match command {
        "datagram" => client.handle_datagram(&args.bytes()?).into(),
        "closed" => {
            let code = args.whole("code", u8::MAX.into())? as u8;
            client.handle_close(DisconnectReason::from_parts(code, args.text("a reason")?.as_bytes())).into()
        }
        "capacity" => {
            let mut size = |name| args.amount(name).map(|bytes| bytes as usize);
            client.set_capacity(Capacity::new(size("datagram")?, size("room")?)).into()
        }
        "transmit" => array(std::iter::from_fn(|| client.poll_transmit().map(|bytes| Js::Bytes(bytes.into())))),
        "close" => {
            let parts = |reason: DisconnectReason| {
                let (code, words) = reason.to_parts();
                object([("code", u64::from(code).into()), ("reason", words.into())])
            };
            client.poll_close().map(parts).into()
        }
        "room" => client.set_room(&args.text("a room code")?)?.into(),
        "credentials" => client.set_credentials(&args.bytes()?)?.into(),
        "resumeKey" => {
            let key = args.bytes()?.try_into().map_err(|key| expected("16 bytes", &Js::Bytes(key)))?;
            client.set_resume_key(key)?.into()
        }
        "needsDialling" => (client.is_resuming() || client.destination().is_some()).into(),
        _ => return Err(unknown("command", command)),
    })
}

/// What the game asks of the client as a whole.
fn front(client: &mut Client, command: &str, args: &mut Args) -> Result<Js, Error> {
    let ticks = |moment: Option<Moment>| Js::from(moment.map(|moment| moment.tick().get() as f64 + moment.fraction()));
    Ok(match command {
        "tick" => client.tick(args.time()?).into(),
        "id" => client.id().map(|id| id.get()).into(),
        "pawn" => client.pawn().into(),
        "progress" => f64::from(client.progress()).into(),
        "level" => client.level().into(),
        "owned" => array(client.owned()),
        "shownMoment" => ticks(client.shown_moment()),
        "shownDelay" => client.interpolation_delay().into(),
        "oldestRollback" => client.oldest_rollback().into(),
        "schema" => schema::describe(client.world().schema()),
        "stats" => stats(client),
        "watch" => client.world_mut().watch_named(args.text("a component's name")?).into(),
        "ready" => client.ready()?.into(),
        "resync" => client.resync()?.into(),
        "disconnect" => client.disconnect(&args.text("the words to leave with")?).into(),
        "replicate" => client.replicate(args.entity()?)?.to_string().into(),
        "requestAuthority" => client.request_authority(args.entity()?)?.to_string().into(),
        "requestDespawn" => client.request_despawn(args.entity()?)?.to_string().into(),
        "releaseAuthority" => client.release_authority(args.entity()?)?.into(),
        _ => return Err(unknown("command", command)),
    })
}

fn stats(client: &Client) -> Js {
    let stats = client.stats();
    object([
        ("roundTrip", stats.round_trip.into()),
        ("loss", f64::from(stats.loss).into()),
        ("bytesSent", stats.bytes_sent.into()),
        ("bytesReceived", stats.bytes_received.into()),
        ("datagramsSent", stats.datagrams_sent.into()),
        ("datagramsReceived", stats.datagrams_received.into()),
        ("callsDropped", stats.calls_dropped.into()),
        ("rollbacks", stats.rollbacks.into()),
        ("replayedSteps", stats.replayed_steps.into()),
    ])
}
