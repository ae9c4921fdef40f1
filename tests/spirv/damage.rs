//! Cut and corrupted modules get an error or give well-formed IR. They never crash the reader.

use std::panic::catch_unwind;

use fastrand::Rng;
use spirlift::{ErrorKind, Program};

use crate::common::{elements, fixture};

const MODULES: [&str; 4] =
    ["spirv/language.O2", "spirv/language.clang15-O2", "spirv/modern.O2", "spirv/facts.clang15-O0"];

/// Whether a module is accepted. `SPIRLIFT_DAMAGE_ROUNDS` makes the tests try more of them.
fn survives(spirv: &[u8], what: &str) -> bool {
    match catch_unwind(|| crate::read(spirv).map(drop)) {
        Ok(Err(error)) if error.kind() == ErrorKind::Internal => panic!("{what}: {error}"),
        Ok(outcome) => outcome.is_ok(),
        Err(_) => panic!("{what} made the reader panic"),
    }
}

/// The position of each instruction's first word.
fn starts(words: &[u32]) -> Vec<usize> {
    let next = |&start: &usize| {
        Some(start + (words[start] >> 16) as usize).filter(|&next| next < words.len())
    };
    std::iter::successors(Some(5), next).collect()
}

/// Changes one instruction in a way that usually leaves the rest readable.
fn mutate(words: &mut Vec<u32>, rng: &mut Rng) {
    let starts = starts(words);
    let [start, other] = [(); 2].map(|()| starts[rng.usize(..starts.len())]);
    let (length, other_length) = (words[start] as usize >> 16, words[other] as usize >> 16);
    let operand = start + rng.usize(..length);
    match rng.u8(..8) {
        0 => words[start] = words[start] & !0xffff | words[other] & 0xffff,
        1 => _ = words.drain(start..start + length),
        2 => _ = words.splice(start..start, words[other..other + other_length].to_vec()),
        _ if operand == start => words[start] = words[start] & !0xffff | rng.u32(..404),
        3 => {
            words.remove(operand);
            words[start] -= 1 << 16;
        }
        4 => words[operand] = [0, 1, 2, 3, 16, 64, 1 << 31, u32::MAX][rng.usize(..8)],
        5 => words[operand] = words[operand].wrapping_add_signed(rng.i32(-3..=3)),
        _ => words[operand] = rng.u32(..words[3]),
    }
}

#[test]
fn a_cut_module_is_never_taken_for_whole() {
    let spirv = fixture("bench/saxpy.O2");
    let accepted = (0..spirv.len()).filter(|&length| survives(&spirv[..length], "a cut module"));
    // Just before the entry points, it is a whole library with nothing in it.
    let kernels = |length| Program::new(&spirv[..length]).unwrap().kernels().len();
    assert_eq!(accepted.map(kernels).collect::<Vec<_>>(), [0]);
}

#[test]
fn corrupted_modules_are_refused_or_well_formed() {
    let rounds = std::env::var("SPIRLIFT_DAMAGE_ROUNDS").map_or(150, |n| n.parse().unwrap());
    let mut accepted = 0;
    for name in MODULES {
        let whole = elements::<u32>(&fixture(name));
        for seed in 0..rounds {
            let (mut words, mut rng) = (whole.clone(), Rng::with_seed(seed));
            (0..rng.u8(1..=2)).for_each(|_| mutate(&mut words, &mut rng));
            accepted +=
                u64::from(survives(bytemuck::cast_slice(&words), &format!("{name}, seed {seed}")));
        }
    }
    assert!((1..rounds * MODULES.len() as u64).contains(&accepted), "{accepted} were accepted");
}

/// Mutation rarely makes an instruction that a fixture lacks, so this tries each one with operands
/// of every kind.
#[test]
fn any_instruction_takes_any_operands() {
    let types = [
        "void",
        "bool",
        "boolx4",
        "i8x4",
        "i32",
        "i32x4",
        "i64",
        "f16",
        "f32",
        "f32x3",
        "f64x16",
        "global_i32",
        "generic_f32",
        "two",
    ];
    let constants =
        ["0", "1", "2", "2:i32", "3:i32", "3:i32", "1:i32", "%x", "%i", "%out", "%all", "%ids"];
    let rounds = std::env::var("SPIRLIFT_DAMAGE_ROUNDS").map_or(10, |n| n.parse().unwrap());
    let mut rng = Rng::with_seed(1);
    for (name, operand_count) in crate::grammar::instructions_in_functions() {
        for _ in 0..rounds {
            let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
            let (usual, other) = (pick(&types[1..]), pick(&types));
            let mut text = name.replace("TYPE", pick(&[usual, usual, other]));
            for _ in 0..(operand_count + pick(&["", "-", "-", "-", "--"]).len()).saturating_sub(1) {
                let ty = pick(&[usual, usual, "", "", "any"]);
                text += &match ty {
                    "" => format!(" {}", pick(&constants)),
                    "any" => format!(" null:{}", pick(&types[1..])),
                    _ => format!(" null:{ty}"),
                };
            }
            let body = format!("{text}; %result = OpCopyObject %i32 %i");
            survives(&crate::programs::module("%two = OpTypeStruct %i32 %i32", &body), &text);
        }
    }
}
