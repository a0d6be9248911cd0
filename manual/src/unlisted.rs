//! The parts of the API that the listings in `api/` cannot show: auto traits, and what macros implement.

use statecast::{EntityId, Value};

const fn is_send<T: Send + 'static>() {}
const fn is_shared<T: Send + Sync + 'static>() {}
const fn is_value<T: Into<Value>>() {}

macro_rules! check {
    ($check:ident: $($ty:ty),*) => {$(const _: () = $check::<$ty>();)*};
}

check!(is_send: statecast::Server, statecast::Client, statecast_net::ServerNet, statecast_net::ClientNet);
check!(is_send: statecast_save::Save, statecast_save::Recorder, statecast_save::Recording, statecast_shard::Shard);
check!(is_shared: statecast::World, statecast::Snapshot, statecast::Value, statecast::ServerEvent, statecast::ClientEvent);
check!(is_shared: statecast::Error, statecast_net::Error, statecast_save::Error, statecast_shard::Error);
check!(is_shared: statecast_net::Doorkeeper, statecast_shard::Cluster, statecast_inspect::Inspector);
check!(is_value: bool, u8, u16, u32, u64, i8, i16, i32, i64, f32, f64, &str, String, EntityId);
