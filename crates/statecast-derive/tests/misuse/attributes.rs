//! Attributes that are wrong whatever the field's type.

use statecast::Replicate;

#[derive(Replicate)]
struct Misspelt {
    #[net(precison = 0.1)]
    field: f32,
}

#[derive(Replicate)]
struct Twice {
    #[net(bits = 3, bits = 4)]
    field: u8,
}

#[derive(Replicate)]
struct NoValue {
    #[net(precision)]
    field: f32,
}

#[derive(Replicate)]
struct NeedlessValue {
    #[net(half = true)]
    field: f32,
}

#[derive(Replicate)]
struct NameNotText {
    #[net(name = hp)]
    field: u8,
}

#[derive(Replicate)]
struct ZeroPrecision {
    #[net(precision = 0.0)]
    field: f32,
}

#[derive(Replicate)]
struct NegativeThreshold {
    #[net(threshold = -1)]
    field: f32,
}

#[derive(Replicate)]
struct NoBits {
    #[net(bits = 0)]
    field: u8,
}

#[derive(Replicate)]
struct WideAngle {
    #[net(angle, bits = 25)]
    field: f32,
}

#[derive(Replicate)]
struct NarrowQuaternion {
    #[net(quaternion, bits = 3)]
    field: [f32; 4],
}

#[derive(Replicate)]
struct OpenRange {
    #[net(range = 0..100)]
    field: u8,
}

#[derive(Replicate)]
struct EmptyRange {
    #[net(range = 9..=1)]
    field: u8,
}

#[derive(Replicate)]
struct FloatRangeAlone {
    #[net(range = 0.0..=1.0)]
    field: f32,
}

#[derive(Replicate)]
struct HalfAndPrecision {
    #[net(half, precision = 0.1)]
    field: f32,
}

#[derive(Replicate)]
struct AngleAndRange {
    #[net(angle, range = 0.0..=1.0)]
    field: f32,
}

#[derive(Replicate)]
struct QuaternionAndThreshold {
    #[net(quaternion, threshold = 0.1)]
    field: [f32; 4],
}

#[derive(Replicate)]
struct PrecisionAndBits {
    #[net(precision = 0.1, bits = 8)]
    field: f32,
}

#[derive(Replicate)]
struct SkipAndAudience {
    #[net(skip, to = owner)]
    field: u8,
}

#[derive(Replicate)]
struct CodecAndVia {
    #[net(codec = Zip, via = u8)]
    field: u8,
}

#[derive(Replicate)]
struct SerdeAndBits {
    #[net(serde, bits = 3)]
    field: u8,
}

#[derive(Replicate)]
struct FromWithoutVia {
    #[net(from = u8::from)]
    field: u8,
}

#[derive(Replicate)]
struct UnknownAudience {
    #[net(to = friends)]
    field: u8,
}

#[derive(Replicate)]
struct RateOnAField {
    #[net(rate = 10)]
    field: u8,
}

#[derive(Replicate)]
struct SameName {
    health: u8,
    #[net(name = "health")]
    field: u8,
}

#[derive(Replicate)]
enum AudienceInAVariant {
    Secret(#[net(to = owner)] u8),
}

#[derive(Replicate)]
enum SameVariant {
    Open,
    #[net(name = "Open")]
    Ajar,
}

#[derive(Replicate)]
#[net(precision = 0.1)]
struct FieldAttributeOnAType {
    field: f32,
}

#[derive(Replicate)]
#[net(rate = 0)]
struct ZeroRate {
    field: u8,
}

#[derive(Replicate)]
struct Borrows<'a> {
    field: &'a str,
}

#[derive(Replicate)]
enum NoVariant {}

#[derive(Replicate)]
union Either {
    field: u8,
}

#[derive(Replicate)]
struct UnknownInterpolation {
    #[net(interpolate = cubic)]
    field: f32,
}

fn main() {}
