//! What the saves hold at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;
use std::path::Path;

use statecast::{EntityId, Server, ServerSettings};
use statecast_save::SaveFile;

use crate::Result;
use crate::game::{CARRIED, LOOSE, Ledger, NAMES, Thing};

#[derive(Debug, Default)]
pub(crate) struct Audit {
    pub(crate) handovers: u32,
    pub(crate) calls: u32,
    /// Players, items and calls, in words.
    pub(crate) lost: Vec<String>,
    pub(crate) duplicated: Vec<String>,
}

impl Audit {
    /// `made` is what shards have said was saved. Without it, a player that was lost and made again would pass.
    pub(crate) fn of(folder: &Path, users: &[String], made: &BTreeSet<EntityId>) -> Result<Audit> {
        let (mut found, mut ids, mut ledgers) = (BTreeMap::<String, usize>::new(), BTreeSet::new(), Vec::new());
        for name in NAMES {
            let file = SaveFile::open(folder.join(name))?;
            let mut names: Vec<String> = file.users_here().map(|user| user.0.into()).collect();
            let mut snapshots = vec![file.world().clone()];
            for away in file.users_away() {
                let (user, snapshot) = away?;
                names.push(user.into());
                snapshots.push(snapshot);
            }
            for snapshot in snapshots {
                let mut server = Server::new(ServerSettings::default())?;
                server.restore(&snapshot)?;
                names.extend(server.world().iter::<Thing>().map(|thing| thing.1.0));
                ledgers.extend(server.world().iter::<Ledger>().map(|ledger| ledger.1));
                ids.extend(snapshot.entities());
            }
            names.into_iter().for_each(|name| *found.entry(name).or_default() += 1);
        }
        let ledgers = ledgers.try_into().map_err(|_| "a shard does not have one ledger")?;
        let mut audit = Audit::count(users, &found, &ledgers);
        audit.lost.extend(made.difference(&ids).map(|id| format!("entity {id}")));
        Ok(audit)
    }

    fn count(users: &[String], found: &BTreeMap<String, usize>, ledgers: &[Ledger; 3]) -> Audit {
        let mut audit = Audit::default();
        let makers = users.iter().map(|user| (user.as_str(), CARRIED)).chain(NAMES.map(|name| (name, LOOSE)));
        let things = makers.flat_map(|(whose, count)| (0..count).map(move |number| format!("{whose}/{number}")));
        audit.lost.extend(things.chain(users.iter().cloned()).filter(|name| !found.contains_key(name)));
        audit.duplicated.extend(found.iter().flat_map(|(name, count)| repeat_n(name.clone(), count - 1)));
        for (to, ledger) in ledgers.iter().enumerate() {
            let (mut lost, mut again) = (ledger.skipped, ledger.repeated);
            for (made, run) in ledgers.iter().map(|sender| sender.made[to]).zip(ledger.run) {
                (lost, again) = (lost + made.saturating_sub(run), again + run.saturating_sub(made));
                audit.calls += made;
            }
            let calls = |count: u32| repeat_n(format!("a call to {}", NAMES[to]), count as usize);
            audit.lost.extend(calls(lost));
            audit.duplicated.extend(calls(again));
            audit.handovers += ledger.arrived;
        }
        audit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_missing_or_twice_there_is_named() {
        let loose = NAMES.iter().flat_map(|name| (0..LOOSE).map(move |number| (format!("{name}/{number}"), 1)));
        let own = [("ann", 1), ("ann/0", 2), ("ann/1", 1), ("ann/3", 1)].map(|(name, count)| (name.to_owned(), count));
        let mut ledgers: [Ledger; 3] = Default::default();
        (ledgers[0].made[1], ledgers[1].run[0], ledgers[2].repeated) = (5, 4, 1);
        let audit = Audit::count(&["ann".into()], &loose.chain(own).collect(), &ledgers);
        assert_eq!(audit.lost, ["ann/2", "a call to caves"]);
        assert_eq!(audit.duplicated, ["ann/0", "a call to sky"]);
    }
}
