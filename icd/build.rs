fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The driver's threads outlive `dlclose`, so its code must too.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
