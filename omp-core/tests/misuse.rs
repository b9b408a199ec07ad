//! Programs that the API or its macros must refuse, each function with its error in the `.stderr` file beside it.

#[test]
fn misuses_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
