//! One shard's time on one connection.

use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::kv::Watch;
use async_nats::{Event, Request, Subscriber};
use futures_util::StreamExt;
use tokio::sync::mpsc::Receiver;

use super::directory::{Directory, LEASE, describe};
use super::{Desk, unreachable};
use crate::Error;
use crate::cluster::{Input, Output, check_life, check_origin, lock, name_taken};
use crate::limits::MAX_SHARDS;
use crate::message::encode;

const BEAT: Duration = Duration::from_secs(1);

pub(super) struct Session {
    directory: Directory,
    lost: Receiver<Event>,
    notices: Subscriber,
    broadcasts: Subscriber,
    letters: pull::Stream,
    changes: Watch,
}

impl Session {
    pub(super) async fn begin(desk: &mut Desk) -> Result<Session, Error> {
        let ((directory, lost), own) = (Directory::connect(&desk.settings).await?, &desk.own);
        let (client, address) = (&directory.client, directory.subject("notice", &own.name));
        // A shard that was killed is still listed, so it is asked. Of two that start at once, only one can then write.
        let revision = directory.live.entry(&own.name).await.map_err(unreachable)?.map_or(0, |entry| entry.revision);
        if client.send_request(address.clone(), Request::new().timeout(Some(BEAT))).await.is_ok() {
            return Err(name_taken(&own.name));
        }
        check_origin(own, &directory.claim("origin", &own.origin.to_string(), &own.name).await?)?;
        let bound = directory.holder("life", &own.origin.to_string()).await?;
        check_life(own, &desk.life, bound.as_deref())?;
        let notices = client.subscribe(address).await.map_err(unreachable)?;
        let broadcasts = client.subscribe(directory.subject("all", "shards")).await.map_err(unreachable)?;
        if directory.live.update(&own.name, encode(own).into(), revision).await.is_err() {
            // The entry may have expired meanwhile.
            directory.live.create(&own.name, encode(own).into()).await.map_err(|_| name_taken(&own.name))?;
        }
        let filter_subject = directory.subject("letter", &own.name);
        let config = pull::Config { durable_name: Some(own.name.clone()), filter_subject, ..pull::Config::default() };
        let consumer =
            directory.letters().await?.get_or_create_consumer(&own.name, config).await.map_err(unreachable)?;
        let letters = consumer.messages().await.map_err(unreachable)?;
        let changes = directory.live.watch_all().await.map_err(unreachable)?;
        let listed = directory.list().await?.into_iter().map(|shard| (shard.name.clone(), (shard, Instant::now())));
        *lock(&desk.live) = listed.collect();
        desk.is_bound = bound.is_some();
        Ok(Session { directory, lost, notices, broadcasts, letters, changes })
    }

    /// It ends well when the shard is dropped.
    pub(super) async fn run(mut self, desk: &mut Desk) -> Result<(), Error> {
        let (mut beat, closed) = (tokio::time::interval(BEAT), || unreachable("the connection was lost"));
        beat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = self.lost.recv() => return Err(closed()),
                output = desk.outputs.recv() => match output {
                    Some(output) => self.post(desk, output).await?,
                    None => return self.directory.live.delete(&desk.own.name).await.map_err(unreachable),
                },
                notice = self.notices.next() => match notice.ok_or_else(closed)? {
                    async_nats::Message { reply: Some(asker), .. } => self.publish(asker.to_string(), Vec::new()).await?,
                    notice => desk.inbox.push(Input::Bytes(notice.payload.into())),
                },
                notice = self.broadcasts.next() => desk.inbox.push(Input::Bytes(notice.ok_or_else(closed)?.payload.into())),
                letter = self.letters.next() => {
                    let letter = letter.ok_or_else(closed)?.map_err(unreachable)?;
                    desk.inbox.push(Input::Bytes(letter.payload.to_vec()));
                    letter.ack().await.map_err(unreachable)?;
                }
                change = self.changes.next() => {
                    let (entry, mut live) = (change.ok_or_else(closed)?.map_err(unreachable)?, lock(&desk.live));
                    live.remove(&entry.key);
                    let shard = describe(&entry).filter(|_| live.len() < MAX_SHARDS);
                    live.extend(shard.map(|shard| (entry.key, (shard, Instant::now()))));
                }
                _ = beat.tick() => {
                    lock(&desk.live).retain(|_, shard| shard.1.elapsed() < LEASE);
                    // Nothing waits for the answer, so letters keep moving. If none comes, the watch goes quiet.
                    let (live, own) = (self.directory.live.clone(), desk.own.clone());
                    tokio::spawn(async move { live.put(&own.name, encode(&own).into()).await });
                    if !lock(&desk.live).contains_key(&desk.own.name) {
                        return Err(unreachable("JetStream does not answer"));
                    }
                }
            }
        }
    }

    async fn publish(&self, subject: String, bytes: Vec<u8>) -> Result<(), Error> {
        self.directory.client.publish(subject, bytes.into()).await.map_err(unreachable)
    }

    async fn post(&self, desk: &mut Desk, output: Output) -> Result<(), Error> {
        let directory = &self.directory;
        match output {
            Output::Letter(to, bytes) => self.publish(directory.subject("letter", &to), bytes).await?,
            Output::Notice(Some(to), bytes) => self.publish(directory.subject("notice", &to), bytes).await?,
            Output::Notice(None, bytes) => self.publish(directory.subject("all", "shards"), bytes).await?,
            Output::BindOrigin if desk.is_bound => {}
            Output::BindOrigin => {
                let bound = directory.claim("life", &desk.own.origin.to_string(), &desk.life).await?;
                check_life(&desk.own, &desk.life, Some(&bound))?;
                desk.is_bound = true;
            }
            Output::Describe(own) => desk.own = own,
            Output::Claim(user) => {
                let (directory, name, inbox) = (directory.clone(), desk.own.name.clone(), desk.inbox.clone());
                tokio::spawn(async move {
                    directory.claim("user", &user, &name).await.map(|shard| inbox.push(Input::Home { user, shard }))
                });
            }
        }
        Ok(())
    }
}
