//! Each misuse of the derives is a compile error that points at its field.
//!
//! After changing a message, run this with `TRYBUILD=overwrite` and read the difference.

#[test]
fn misused_attributes_are_compile_errors_at_the_field() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
