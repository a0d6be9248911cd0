//! Components and field types that most games would otherwise write.

mod animator;
mod placement;
mod ramp;
mod timer;
mod transform;

pub use animator::{Animator, Clip, Pose};
pub(crate) use placement::{Placement, TransformFields};
pub(crate) use ramp::retime;
pub use timer::Timer;
pub use transform::Transform;
