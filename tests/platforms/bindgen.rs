//! Does what `wasm-bindgen --target nodejs --out-dir OUT WASM` does. As a dependency of this crate,
//! the tool always has the same version as the game's `wasm-bindgen`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, wasm, out] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: bindgen WASM OUT".into());
    };
    Ok(wasm_bindgen_cli_support::Bindgen::new().input_path(wasm).nodejs(true)?.generate(out)?)
}
