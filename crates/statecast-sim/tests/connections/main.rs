//! Getting in, coming back and being put right, as short stories on the simulator.

mod admission;
mod checked;
mod repairs;
mod resuming;
mod support;
