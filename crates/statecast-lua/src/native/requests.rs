//! Requests and authority.

use statecast::RequestId;

use super::args::Args;
use super::{Native, done};
use crate::events::Ticket;
use crate::host::{Fault, Host};

pub(super) const ALL: &[(&str, Native)] = &[
    ("replicate", |host, args| Ok(done(host.client()?.replicate(args.entity()?)?))),
    ("request_authority", |host, args| Ok(done(host.client()?.request_authority(args.entity()?)?))),
    ("release_authority", |host, args| Ok(done(host.client()?.release_authority(args.entity()?)?))),
    ("request_despawn", |host, args| Ok(done(host.client()?.request_despawn(args.entity()?)?))),
    ("has_authority", |host, args| Ok(host.client()?.has_authority(args.entity()?).into())),
    ("authority", |host, args| Ok(host.world().authority(args.entity()?).into())),
    ("set_authority", |host, args| {
        let (entity, holder) = (args.entity()?, args.optional(|args| args.client(host))?);
        Ok(done(host.server()?.set_authority(entity, holder)?))
    }),
    ("auto_accept", |host, args| Ok(done(host.server()?.auto_accept(args.entity()?, args.flag()?)?))),
    // That a request no longer holds is ordinary play, and no error of the script's.
    ("accept", |host, args| {
        let request = answering(host, args)?;
        Ok(host.server()?.accept(request).is_ok().into())
    }),
    ("refuse", |host, args| {
        let (request, why) = (answering(host, args)?, args.optional(Args::text)?);
        Ok(done(host.server()?.refuse(request, &why.unwrap_or_default()).ok()))
    }),
];

fn answering(host: &mut Host, args: &mut Args) -> Result<RequestId, Fault> {
    let Ticket::Request(request) = *args.ticket()? else { return Err("that is a call; answer it with `reply`".into()) };
    if host.answered.last() != Some(&request) {
        host.answered.push(request);
    }
    Ok(request)
}
