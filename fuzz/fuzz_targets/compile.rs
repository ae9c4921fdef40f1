#![cfg_attr(fuzzing, no_main)]

spirlift_fuzz::entry!(compile);

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mutated = spirlift_fuzz::mutate(&data[..size], seed.into());
    match mutated.filter(|mutated| mutated.len() <= most) {
        Some(mutated) => {
            data[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
});
