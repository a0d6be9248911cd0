//! It is read, and never compiled.

#[cfg(feature = "doors")]
mod doors {
    /// A door.
    #[derive(Clone)]
    pub struct Door {
        pub width: f32,
        hinge: Hinge,
    }

    struct Hinge;

    pub struct Latch;

    impl Door {
        pub fn open(&mut self, by: Key) -> bool {
            true
        }

        fn creak(&self) {}
    }

    impl Clone for Hinge {}
    impl From<Hinge> for Door {}
    impl Default for Door {}
}

pub use doors::Door;

#[non_exhaustive]
pub enum Key {
    Brass { teeth: u8 },
}

pub trait Lock {
    fn fits(&self, key: Key) -> bool;
    fn oil(&self) {}
}

pub mod limits {
    pub const KEYS: usize = 8;
}

#[doc(hidden)]
pub mod __derive {
    pub use crate::doors::Latch;
}
