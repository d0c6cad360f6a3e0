//! Tells cargo about the folders that are built into the binary.

fn main() {
    for folder in ["../../prompts", "../../examples/skiff", "../kit/src"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
