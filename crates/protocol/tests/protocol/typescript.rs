use std::{env, fs};

#[test]
fn the_generated_module_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/src/generated/protocol.ts");
    let module = antiphon_protocol::typescript::module();
    if env::var_os("ANTIPHON_BLESS").is_some() {
        fs::write(path, &module).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap().lines().eq(module.lines()),
        "protocol.ts is stale: run `ANTIPHON_BLESS=1 cargo test --workspace --test protocol typescript`"
    );
}
