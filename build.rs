//! Says which host the source is being compiled for, and what that host can do.

fn main() {
    let host = match env!("CARGO_PKG_NAME") {
        "bevy_segue" => "bevy",
        "segue_plain" => "plain",
        _ => "legion",
    };
    println!("cargo::rerun-if-changed=Cargo.toml");
    println!(r#"cargo::rustc-check-cfg=cfg(segue_host, values("legion", "bevy", "plain"))"#);
    println!(r#"cargo::rustc-cfg=segue_host="{host}""#);
    // `segue_tables`: the host keeps components in tables. `segue_own_clock`: segue works out the game's time and its fixed steps.
    for (ability, has_it) in
        [("segue_tables", host != "plain"), ("segue_own_clock", host != "bevy")]
    {
        println!("cargo::rustc-check-cfg=cfg({ability})");
        if has_it {
            println!("cargo::rustc-cfg={ability}");
        }
    }
}
