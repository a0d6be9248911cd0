//! What happens to entities: patches, signals, calls and departures.

use super::bytes::{Input, Output, invalid};
use crate::base::{EntityId, Error};
use crate::schema::{CallIndex, FieldId, PrefabId, Schema, Stored, VISIBILITY};
use crate::snapshot::{Called, Links, Op, Patch, Signal};
use crate::world::Departure;

/// The form numbers the policy's presence and two fields from 0, and then the game's. Links are not fields there.
const FIRST_FIELD: u32 = VISIBILITY.0 - 1;
const REASONS: [Departure; 4] = [Departure::Despawned, Departure::OutOfView, Departure::TornOff, Departure::Moved];

/// Ids that only go up are written as the gaps between their bits.
#[derive(Debug, Default)]
pub(super) struct Ascending(u64);

impl Ascending {
    pub(super) fn before(entity: EntityId) -> Ascending {
        Ascending(entity.to_bits().saturating_sub(1))
    }
}

impl Output {
    fn next_id(&mut self, last: &mut Ascending, id: EntityId) -> &mut Output {
        self.uint(id.to_bits() - std::mem::replace(&mut last.0, id.to_bits()))
    }

    pub(super) fn patch(&mut self, schema: &Schema, last: &mut Ascending, patch: &Patch) -> Result<(), Error> {
        let prefab = patch.birth.flatten();
        self.next_id(last, patch.id).flags([patch.birth.is_some(), prefab.is_some(), patch.links.is_some()]);
        prefab.into_iter().for_each(|prefab| _ = self.uint(prefab.0));
        if let Some(Links { parent, owner, pawn, authority, is_controller }) = patch.links {
            self.flags([parent.is_some(), owner.is_some(), pawn.is_some(), authority.is_some(), is_controller]);
            [parent, owner, pawn, authority].into_iter().flatten().for_each(|link| _ = self.entity(link));
        }
        self.count(patch.ops.len());
        let mut next = FIRST_FIELD;
        for (field, op) in &patch.ops {
            let (gap, ty) = (field.0 - std::mem::replace(&mut next, field.0 + 1), &schema.info(*field).def.ty);
            match op {
                Op::Set(_) if schema.is_presence(*field) => _ = self.uint(gap << 2),
                Op::Set(value) => self.uint(gap << 2).stored(ty, value)?,
                Op::Unset => _ = self.uint(gap << 2 | 1),
                Op::Edit(edits) => self.uint(gap << 2 | 2).edits(ty, edits.iter().map(|it| (&it.0, it.1.as_ref())))?,
            }
        }
        Ok(())
    }

    pub(super) fn signal(&mut self, signal: &Signal) -> Result<(), Error> {
        self.entity(signal.entity).uint(signal.field.0 - FIRST_FIELD).uint(signal.times);
        Ok(())
    }

    pub(super) fn call(&mut self, schema: &Schema, call: &Called) -> Result<(), Error> {
        self.uint(call.index.0).flags([call.entity.is_some(), call.is_private]);
        call.entity.into_iter().for_each(|entity| _ = self.entity(entity));
        let ty = &schema.calls[call.index.0 as usize].args;
        self.value(ty, &ty.load_bytes(&call.args))
    }

    pub(super) fn departure(&mut self, last: &mut Ascending, left: &(EntityId, Departure)) -> Result<(), Error> {
        self.next_id(last, left.0).choice(&REASONS, &left.1)
    }
}

fn field(schema: &Schema, from: u32, gap: u32) -> Result<FieldId, Error> {
    let field = from.checked_add(gap).map(FieldId);
    field.filter(|field| schema.field(*field).is_some()).ok_or_else(|| invalid("an unknown field"))
}

impl Input<'_> {
    fn next_id(&mut self, last: &mut Ascending) -> Result<EntityId, Error> {
        let bits = last.0.checked_add(self.uint()?).filter(|bits| *bits > last.0);
        last.0 = bits.ok_or_else(|| invalid("entities are out of order"))?;
        Ok(EntityId::from_bits(last.0))
    }

    pub(super) fn patch(&mut self, schema: &Schema, last: &mut Ascending) -> Result<Patch, Error> {
        let (id, [enters, has_prefab, has_links]) = (self.next_id(last)?, self.flags()?);
        let prefab = self.maybe(has_prefab, Input::uint)?.map(PrefabId);
        let links = self.maybe(has_links, Input::links)?;
        let mut next = FIRST_FIELD;
        let ops = self.many(|this| {
            let code: u32 = this.uint()?;
            let field = field(schema, next, code >> 2)?;
            next = field.0 + 1;
            let op = match code & 3 {
                0 if schema.is_presence(field) => Ok(Op::Set(Stored::present())),
                0 => this.stored(schema.info(field)).map(Op::Set),
                1 => Ok(Op::Unset),
                2 => this.edits(&schema.info(field).def.ty).map(Op::Edit),
                _ => Err(invalid("an unknown sort of change")),
            };
            Ok((field, op.map_err(|error| error.about(format_args!("entity {id}: {}", schema.title(field))))?))
        })?;
        Ok(Patch { id, birth: enters.then_some(prefab), links, ops })
    }

    fn links(&mut self) -> Result<Links, Error> {
        let [parent, owner, pawn, authority, is_controller] = self.flags()?;
        let mut link = |flag| self.maybe(flag, Input::entity).map(|link| link.and_then(EntityId::some));
        let (parent, owner, pawn, authority) = (link(parent)?, link(owner)?, link(pawn)?, link(authority)?);
        Ok(Links { parent, owner, pawn, authority, is_controller })
    }

    pub(super) fn signal(&mut self, schema: &Schema) -> Result<Signal, Error> {
        Ok(Signal { entity: self.entity()?, field: field(schema, FIRST_FIELD, self.uint()?)?, times: self.uint()? })
    }

    pub(super) fn call(&mut self, schema: &Schema) -> Result<Called, Error> {
        let (index, [has_entity, is_private]) = (CallIndex(self.uint()?), self.flags()?);
        let entity = self.maybe(has_entity, Input::entity)?;
        let ty = &schema.call(index).ok_or_else(|| invalid("an unknown call"))?.args;
        Ok(Called { index, entity, args: ty.encode(&self.lone_value(ty)?)?, is_private })
    }

    pub(super) fn departure(&mut self, last: &mut Ascending) -> Result<(EntityId, Departure), Error> {
        Ok((self.next_id(last)?, *self.choice(&REASONS, "reason for leaving")?))
    }
}
