//! Sorts entities by how a client holds them and what it may see of them, which decides who can share a block.

use super::blocks::Context;
use super::memo::Key;
use crate::base::{Run, append};
use crate::server::interest::Sight;
use crate::server::view::{Phase, Standing};
use crate::wire::{Form, Samples};

/// Runs by key. The lists are kept between uses for their capacity.
#[derive(Debug, Default)]
pub(super) struct Groups {
    lists: Vec<(Key, Vec<Run>)>,
    len: usize,
}

impl Groups {
    pub(super) fn lists(&self) -> &[(Key, Vec<Run>)] {
        &self.lists[..self.len]
    }

    #[inline]
    fn list(&mut self, key: Key) -> &mut Vec<Run> {
        let index = self.lists[..self.len].iter().position(|list| list.0 == key).unwrap_or(self.len);
        if index == self.len {
            self.len += 1;
            self.lists.resize_with(self.lists.len().max(self.len), || (key, Vec::new()));
            self.lists[index].0 = key;
            self.lists[index].1.clear();
        }
        &mut self.lists[index].1
    }

    #[inline]
    fn add(&mut self, key: Key, run: Run) {
        if run.mask != 0 {
            append(self.list(key), run);
        }
    }

    #[inline]
    fn add_by_sight(&mut self, context: &Context, form: Form, run: Run) {
        let (audiences, eyes) = (&context.frame.interest.audiences, &context.eyes);
        if audiences.are_uniform(eyes) || matches!(form, Form::Leave(_)) {
            return self.add(Key { form, sight: Sight::Others }, run);
        }
        if eyes.own.is_successor {
            return self.add(Key { form, sight: Sight::Everything }, run);
        }
        let custom = audiences.custom(run.page);
        let owner = audiences.private(run.page) & eyes.as_owner(run.page) & !custom;
        self.add(Key { form, sight: Sight::Others }, run.only(!owner & !custom));
        self.add(Key { form, sight: Sight::Owner }, run.only(owner));
        self.add(Key { form, sight: Sight::Client(eyes.own.id) }, run.only(custom));
    }

    /// `runs` is sorted, with one run to a page, and so is each group.
    pub(super) fn sort(&mut self, context: &Context, runs: &[Run]) {
        let (now, baselines) = (context.frame.state.store.now, &context.view.baselines);
        let (audiences, eyes) = (&context.frame.interest.audiences, &context.eyes);
        let usual = usual_form(context);
        self.len = 0;
        let mut behind = baselines.behind();
        let mut runs = runs;
        while let Some((&run, after)) = runs.split_first() {
            behind = &behind[behind.iter().take_while(|entry| entry.0.page < run.page).count()..];
            let next_behind = behind.first().map_or(u32::MAX, |entry| entry.0.page);
            if run.page < next_behind && audiences.are_uniform(eyes) {
                let plain;
                (plain, runs) = runs.split_at(runs.iter().take_while(|run| run.page < next_behind).count());
                self.list(Key { form: usual, sight: Sight::Others }).extend_from_slice(plain);
                continue;
            }
            let mut add = |form: Form, run: Run| self.add_by_sight(context, form, run);
            let mut rest = run.mask;
            runs = after;
            for &(among, Standing { phase, ticks, .. }) in behind.iter().take_while(|entry| entry.0.page == run.page) {
                let (part, baseline) = (run.only(among.mask), ticks[0]);
                let mut by_owner = |form: &dyn Fn(bool) -> Form| {
                    let owned = eyes.own.owned.page(run.page);
                    add(form(true), part.only(owned));
                    add(form(false), part.only(!owned));
                };
                match phase {
                    _ if part.mask == 0 => {}
                    Phase::Entering => by_owner(&|owned| Form::Enter { owned }),
                    Phase::Refreshing => by_owner(&|owned| Form::Refresh { baseline, owned }),
                    Phase::Held => add(Form::Update { baseline, samples: Samples::choose(now, ticks) }, part),
                    Phase::Leaving(why) => add(Form::Leave(why), part),
                }
                rest &= !among.mask;
            }
            add(usual, run.only(rest));
        }
    }
}

fn usual_form(context: &Context) -> Form {
    let horizon = context.view.baselines.horizon();
    Form::Update { baseline: horizon, samples: Samples::usual(context.frame.state.store.now, horizon) }
}

/// Goes through a client's exceptions alongside its blocks, which come in order.
pub(super) struct Standings {
    next: usize,
    usual: Form,
    is_uniform: bool,
}

impl Standings {
    pub(super) fn new(context: &Context) -> Standings {
        let is_uniform = context.frame.interest.audiences.are_uniform(&context.eyes);
        Standings { next: 0, usual: usual_form(context), is_uniform }
    }

    /// The key of a block, if it is plain that all of it is held and seen alike. A packet that is lost takes whole blocks
    /// with it, so that holds for nearly all.
    #[inline(always)]
    pub(super) fn key(&mut self, context: &Context, block: &[Run]) -> Option<Key> {
        let behind = &context.view.baselines.behind()[self.next..];
        if behind.is_empty() && self.is_uniform {
            return Some(Key { form: self.usual, sight: Sight::Others });
        }
        let (audiences, eyes) = (&context.frame.interest.audiences, &context.eyes);
        let start = behind.iter().take_while(|entry| entry.0.page < block[0].page).count();
        let end =
            start + behind[start..].iter().take_while(|entry| entry.0.page <= block[block.len() - 1].page).count();
        self.next += end;
        let form = match &behind[start..end] {
            [] => self.usual,
            within @ [(_, first), ..] if first.phase == Phase::Held && within.len() == block.len() => {
                let covers = |((among, standing), run): (&(Run, Standing), &Run)| {
                    among.page == run.page && run.mask & !among.mask == 0 && standing == first
                };
                let samples = Samples::choose(context.frame.state.store.now, first.ticks);
                within.iter().zip(block).all(covers).then_some(Form::Update { baseline: first.ticks[0], samples })?
            }
            _ => return None,
        };
        let special = |page: u32| audiences.custom(page) | audiences.private(page) & eyes.as_owner(page);
        let is_common = || !eyes.own.is_successor && block.iter().all(|run| run.mask & special(run.page) == 0);
        (self.is_uniform || is_common()).then_some(Key { form, sight: Sight::Others })
    }
}
