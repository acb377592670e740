//! Each compile error, as the user reads it. `TRYBUILD=overwrite` refreshes the snapshots.

#[test]
fn compile_errors() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
