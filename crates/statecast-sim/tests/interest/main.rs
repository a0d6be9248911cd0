//! Who may call, who sees what, and what goes first, as short stories on the simulator.

mod audiences;
mod budget;
mod call_delivery;
mod call_guards;
mod call_routes;
mod distance;
mod explain;
mod loading;
mod observers;
mod ownership;
mod secrecy;
mod send_rates;
mod spectators;
mod support;
mod ties;
mod visibility;
