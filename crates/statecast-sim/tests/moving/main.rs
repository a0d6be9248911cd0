//! Entities and clients that leave one running server and join another, as short stories.

mod ids;
mod mirrors;
mod returns;
mod schemas;
mod secrets;
mod support;
mod tickets;
mod trip;
mod vacancies;
