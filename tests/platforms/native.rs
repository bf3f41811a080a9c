//! Prints the report of the game, to be compared with the one from WebAssembly.

fn main() {
    println!("{}", platforms::play());
}
