fn main() -> spirlift::Result<()> {
    // "../pi.cl" would do as well, on a machine that has clang.
    spirlift::Build::new().file("../pi.O2.spv").compile("kernels")
}
