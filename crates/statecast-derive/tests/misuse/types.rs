//! Attributes that do not suit the field's type, and types that cannot be fields.

use statecast::Replicate;

#[derive(Replicate)]
struct PrecisionOnAnInteger {
    #[net(precision = 0.1)]
    field: u32,
}

#[derive(Replicate)]
struct HalfOnAString {
    #[net(half)]
    field: String,
}

#[derive(Replicate)]
struct AngleOnAListOfIntegers {
    #[net(angle)]
    field: Vec<u8>,
}

#[derive(Replicate)]
struct BitsOnAFloat {
    #[net(bits = 8)]
    field: f32,
}

#[derive(Replicate)]
struct RangeOnABool {
    #[net(range = 0..=1)]
    field: bool,
}

#[derive(Replicate)]
struct QuaternionOfThree {
    #[net(quaternion)]
    field: [f32; 3],
}

#[derive(Replicate)]
struct ThresholdOnAList {
    #[net(threshold = 0.5)]
    field: Vec<f32>,
}

#[derive(Replicate)]
struct PositionOfOne {
    #[net(position)]
    field: f32,
}

#[derive(Replicate)]
struct NoConversion {
    #[net(via = [f32; 3])]
    field: String,
}

#[derive(Replicate)]
struct NotReplicated {
    field: Handle,
}

#[derive(Replicate)]
struct NotACodec {
    #[net(codec = Handle)]
    field: u8,
}

struct Handle;

#[derive(Replicate)]
struct Private {
    #[net(to = owner)]
    field: u8,
}

#[derive(Replicate)]
struct NestsAnAudience {
    field: Private,
}

#[derive(Replicate, Default)]
struct SlerpOfThree {
    #[net(interpolate = slerp)]
    field: [f32; 3],
}

fn main() {}
