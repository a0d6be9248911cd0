use super::World;
use crate::base::{EntityId, Error};

impl World {
    /// Says that what is written to an entity on this tick is a jump, so that clients do not show it gliding there.
    ///
    /// It [forces](Self::force) each of the entity's interpolated fields, which is repeated until every client has
    /// heard of it. Forcing one such field makes just that one jump.
    pub fn teleport(&mut self, entity: EntityId) -> Result<(), Error> {
        let cells = self.state.store.cells(self.state.writable(entity)?);
        let moving: Vec<_> = cells.filter(|cell| self.schema().info(cell.field).def.interpolation.moves()).collect();
        moving.into_iter().try_for_each(|cell| self.force(entity, cell.field))
    }
}
