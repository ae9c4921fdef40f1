//! Computes pi on all cores, with a kernel that the build script compiled.

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

const GROUPS: usize = 4096;
const GROUP_SIZE: usize = 256;

fn main() -> Result<(), kernels::Error> {
    let range = kernels::Range::new(&[GROUPS * GROUP_SIZE]).with_local(&[GROUP_SIZE]);
    let mut shares = vec![0.0; GROUPS];
    // SAFETY: there is a share for each group, and local memory for each of its work-items.
    unsafe { kernels::pi(range, &mut shares, GROUP_SIZE * size_of::<f64>())? };
    println!("pi = {:.10}", shares.iter().sum::<f64>());
    Ok(())
}
