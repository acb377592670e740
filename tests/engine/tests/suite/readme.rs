//! The README shows code that is compiled here.

#[test]
fn the_readme_shows_the_example() {
    let (_, example) = include_str!("../../examples/readme.rs")
        .split_once("\n\n")
        .unwrap();
    let block = format!("```rust,ignore\n{example}```");
    assert!(include_str!("../../../../README.md").contains(&block));
}
