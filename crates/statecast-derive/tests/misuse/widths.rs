//! Ranges and bit counts that the field's type cannot hold.

use statecast::Replicate;

#[derive(Replicate)]
struct RangeTooWide {
    #[net(range = 0..=1000)]
    field: u8,
}

#[derive(Replicate)]
struct TooManyBits {
    #[net(bits = 12)]
    field: u8,
}

fn main() {}
