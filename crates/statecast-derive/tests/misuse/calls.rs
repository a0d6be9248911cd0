//! Attributes that are wrong on a call.

use statecast::Call;

#[derive(Call)]
struct NoRoute;

#[derive(Call)]
#[net(to = everyone)]
struct UnknownRoute;

#[derive(Call)]
#[net(to = server, channel = 8)]
struct ChannelTooHigh;

#[derive(Call)]
#[net(to = server, unreliable, channel = 1)]
struct UnreliableChannel;

#[derive(Call)]
#[net(to = server, unreliable, reply = bool)]
struct UnreliableReply;

#[derive(Call)]
#[net(to = server, timeout = 2)]
struct TimeoutWithoutReply;

#[derive(Call)]
#[net(to = server)]
struct AudienceOnAnArgument {
    #[net(to = owner)]
    field: u8,
}

#[derive(Call)]
#[net(to = server, in_step)]
struct InStepOnTheServer;

fn main() {}
