//! The typed builder, from outside: routines, kernels and objects.

#![expect(unsafe_code, reason = "calls native code")]

use bytemuck::Pod;
use spirlift::ir::Module;
use spirlift::typed::{self, Float, Int, Number, Routine, Val};
use spirlift::{Arg, NdRange, Object, ObjectOptions, Options, Program, Target};

/// Checks a vector operation against `expected`, for vectors of 64, 128 and 256 bits. On other
/// targets, which take other instructions or a fallback, it checks that the operation compiles.
fn check<T: Number + Pod, U: Number + Pod + PartialEq + std::fmt::Debug>(
    operation: for<'e> fn(Val<'e, T>, Val<'e, T>) -> Val<'e, U>,
    expected: impl Fn(&[T], &[T]) -> Vec<U>,
) {
    let mut random = fastrand::Rng::with_seed(1);
    for lanes in
        [8, 16, 32].map(|bytes| bytes / size_of::<T>()).into_iter().filter(|&lanes| lanes > 1)
    {
        let routine = Routine::<(*const T, *const T, *mut U)>::new(|_, (a, b, out)| {
            out.store(operation(a.load_lanes(lanes), b.load_lanes(lanes)));
        });
        let routine = routine.unwrap();
        for _ in 0..200 {
            let mut byte =
                || [0, 0xff, 0x80, 0x7f, 0x40, random.u8(..), random.u8(..)][random.usize(..7)];
            let [a, b] = [(); 2].map(|()| {
                let bytes: Vec<u8> = (0..lanes * size_of::<T>()).map(|_| byte()).collect();
                bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect::<Vec<T>>()
            });
            let (expected, mut found) = (expected(&a, &b), vec![U::zeroed(); 32]);
            // SAFETY: the inputs have `lanes` elements, and no vector has more than 32.
            unsafe { routine.call(a.as_ptr(), b.as_ptr(), found.as_mut_ptr()) };
            assert_eq!(
                format!("{:?}", &found[..expected.len()]),
                format!("{expected:?}"),
                "{lanes} lanes"
            );
        }
    }
    let mut module = Module::default();
    typed::function::<(*const T, *const T, *mut U), ()>(&mut module, "f", |_, (a, b, out)| {
        let lanes = 16 / size_of::<T>();
        out.store(operation(a.load_lanes(lanes), b.load_lanes(lanes)));
    });
    let program = Program::from_ir(module, &Options::new()).unwrap();
    for (triple, cpu) in
        [("aarch64-unknown-linux-gnu", None), ("x86_64-unknown-linux-gnu", Some("x86-64-v2"))]
    {
        Object::new(
            &program,
            &ObjectOptions::new().target(Target::new(Some(triple), cpu).unwrap()),
        )
        .unwrap();
    }
}

fn each<T: Copy, U>(lane: impl Fn(T, T) -> U) -> impl Fn(&[T], &[T]) -> Vec<U> {
    move |a, b| a.iter().zip(b).map(|(&a, &b)| lane(a, b)).collect()
}

macro_rules! integer_tests {
    ($($name:ident: $lane:ty),*) => {$(
        #[test]
        fn $name() {
            check::<$lane, _>(|a, b| a.saturating_add(b), each(<$lane>::saturating_add));
            check::<$lane, _>(|a, b| a.saturating_sub(b), each(<$lane>::saturating_sub));
            check::<$lane, _>(|a, b| a.min(b), each(<$lane>::min));
            check::<$lane, _>(|a, b| a.max(b), each(<$lane>::max));
            let high = |a, b| ((a as i128).wrapping_mul(b as i128) >> <$lane>::BITS) as $lane;
            check::<$lane, _>(|a, b| a.mul_high(b), each(high));
            check::<$lane, _>(|a, b| a.average(b), each(|a, b| ((a as i128 + b as i128 + 1) >> 1) as $lane));
            check::<$lane, _>(unpack, |a, b| a.iter().zip(b).flat_map(|(&a, &b)| [a, b]).take(a.len()).collect());
            check::<$lane, _>(|a, _| a.sign_mask(), |a, _| {
                vec![a.iter().rev().fold(0, |mask, &lane| mask << 1 | (lane >> (<$lane>::BITS - 1)) as u32 & 1)]
            });
        }
    )*};
}

fn unpack<'e, T: Int>(a: Val<'e, T>, b: Val<'e, T>) -> Val<'e, T> {
    a.unpack_low(b)
}

integer_tests!(i8_lanes: i8, u8_lanes: u8, i16_lanes: i16, u16_lanes: u16, i32_lanes: i32, u64_lanes: u64);

#[test]
fn packing_saturates() {
    macro_rules! packs {
        ($($wide:ty => $narrow:ty),*) => {$(
            check::<$wide, $narrow>(|a, b| a.pack(b), |a, b| {
                let clamp = |&lane: &$wide| i128::from(lane).clamp(<$narrow>::MIN.into(), <$narrow>::MAX.into());
                a.iter().chain(b).map(|lane| clamp(lane) as $narrow).collect()
            });
        )*};
    }
    packs!(i16 => i8, i16 => u8, u16 => u8, u16 => i8, i32 => i16, i32 => u16, u32 => i32, i32 => u64, i64 => i32);
}

#[test]
fn lanes_move_and_pair_up() {
    check::<i16, _>(
        |a, b| a.mul_add_pairs(b),
        |a, b| {
            let products = each(|a, b| i32::from(a) * i32::from(b))(a, b);
            products.chunks(2).map(|pair| pair[0].wrapping_add(pair[1])).collect()
        },
    );
    check::<u8, _>(
        |a, b| a.unpack_high(b),
        |a, b| a.iter().zip(b).flat_map(|(&a, &b)| [a, b]).skip(a.len()).collect(),
    );
    check::<u8, _>(
        |a, _| a.shuffle((0..a.lanes()).rev()),
        |a, _| a.iter().rev().copied().collect(),
    );
    check::<i32, _>(|a, b| a.shuffle_with(b, [a.lanes(), 1, 1]), |a, b| vec![b[0], a[1], a[1]]);
    check::<u16, _>(
        |a, _| a.high() - a.low(),
        |a, _| each(u16::wrapping_sub)(&a[a.len() / 2..], a),
    );
}

#[test]
fn floats_round_as_rust_does() {
    /// Random bits are seldom near a whole number, so these are made of small integers.
    fn quarters<T: Float>(a: Val<'_, i32>) -> Val<'_, T> {
        (a >> 24).cast::<T>() * 0.25
    }
    let on_quarters = |round: fn(f32) -> f32| each(move |a: i32, _| round((a >> 24) as f32 * 0.25));
    check(|a, _| quarters::<f32>(a).round(), on_quarters(f32::round));
    check(|a, _| quarters::<f32>(a).floor(), on_quarters(f32::floor));
    check(|a, _| quarters::<f64>(a).ceil().cast(), on_quarters(f32::ceil));
    check(|a, _| quarters::<f32>(a).trunc(), on_quarters(f32::trunc));
    check(|a, _| quarters::<f32>(a).round_ties_even(), on_quarters(f32::round_ties_even));
    check::<f32, _>(|a, _| a.round_to_int(), each(|a: f32, _| a.round_ties_even() as i32));
    check::<f32, _>(|a, _| a.sqrt(), each(|a: f32, _| a.sqrt()));
    check::<f64, _>(|a, b| a.min(b), each(|a, b| if a < b { a } else { b }));
}

#[test]
fn loops_branches_and_variables_count_collatz_steps() {
    let steps = Routine::<(u64,), u32>::new(|e, (start,)| {
        let count = e.var(e.constant(0u32));
        let _ = e.while_loop(
            start,
            |n| n.ne(1),
            |n| {
                count.set(count.get() + 1);
                e.if_else((n % 2).eq(0), || n / 2, || 3 * n + 1)
            },
        );
        count.get()
    });
    // SAFETY: the routine touches no memory.
    assert_eq!([1, 6, 27].map(|n| unsafe { steps.as_ref().unwrap().call(n) }), [0, 8, 111]);
}

#[test]
fn a_switch_chooses_among_tables_arrays_and_library_functions() {
    let routine = Routine::<(i32, f64), f64>::new(|e, (choice, x)| {
        e.switch(choice, &[-1, 7, 100], |case| match case {
            Some(-1) => x.powf(x).ln(),
            Some(7) => e.table("primes", &[2.0, 3.0, 5.0]).at(x.cast::<u32>()).load(),
            Some(_) => {
                let array = e.array::<f64>(3);
                array.store(e.vector(&[1.0, 10.0, 100.0]) * x);
                array.at(x.cast::<i64>()).load()
            }
            None => -x,
        })
    });
    // SAFETY: the table and the array have an element 2.
    let results =
        [-1, 7, 100, 0].map(|choice| unsafe { routine.as_ref().unwrap().call(choice, 2.0) });
    assert_eq!(results, [4f64.ln(), 5.0, 200.0, -2.0]);
}

#[test]
fn a_kernel_reverses_each_group_through_local_memory() {
    let mut module = Module::default();
    typed::kernel::<(*mut i32, i32)>(&mut module, "reverse", |e, (data, bonus)| {
        let (shared, own) = (e.local_array::<i32>(20), data.at(e.global_id(0)));
        shared.at(e.local_id(0)).store(own.load());
        e.barrier();
        let mirrored = shared.at(e.local_size(0) - 1 - e.local_id(0)).load();
        own.store(mirrored);
        e.when(e.group_id(0).eq(1), || own.store(mirrored + bonus));
    });
    let kernel = Program::from_ir(module, &Options::new()).unwrap().kernel("reverse").unwrap();
    let mut data: Vec<i32> = (0..40).collect();
    let range = NdRange::new(&[40]).with_local(&[20]);
    // SAFETY: each work-item touches its own element, and groups fit the local array.
    unsafe { kernel.launch(&range, &mut [Arg::buffer(&mut data), Arg::value(100)]) }.unwrap();
    assert_eq!(data, (0..20).rev().chain((120..140).rev()).collect::<Vec<_>>());
}

#[test]
fn c_calls_a_function_from_an_object() {
    let mut module = Module::default();
    typed::function::<(i32, i32), i32>(&mut module, "distance", |_, (a, b)| (a - b).abs());
    let program = Program::from_ir(module, &Options::new()).unwrap();
    let object = Object::new(&program, &ObjectOptions::new().target(Target::host())).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("f.o"), object.bytes()).unwrap();
    std::fs::write(
        path("main.c"),
        "int distance(int, int); int main(void) { return distance(3, 45); }",
    )
    .unwrap();
    let linked = std::process::Command::new("cc")
        .args(["main.c", "f.o", "-o", "main"])
        .current_dir(&folder)
        .status();
    assert!(linked.unwrap().success());
    assert_eq!(std::process::Command::new(path("main")).status().unwrap().code(), Some(42));
}

#[test]
fn mistakes_in_a_body_are_errors() {
    let escaped = Routine::<(i32,), i32>::new(|e, (x,)| {
        let mut inner = x;
        e.when(x.gt(0), || inner = x * x);
        inner
    });
    assert!(escaped.unwrap_err().to_string().contains("is not defined on every path"));
    let asks = Routine::<(), u64>::new(|e, ()| e.global_id(0));
    assert!(asks.unwrap_err().to_string().starts_with("only a kernel"));
    assert!(Routine::<(f32,), f32>::new(|_, (x,)| x.splat(4)).is_err());
}

#[cfg(target_os = "linux")]
#[test]
fn dropping_a_routine_frees_its_code() {
    // Other tests map and unmap meanwhile, but not this much.
    let executable_bytes = || -> u64 {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let ranges = maps.lines().filter_map(|line| line.split_once(" r-x")?.0.split_once('-'));
        let address = |text| u64::from_str_radix(text, 16).unwrap();
        ranges.map(|(start, end)| address(end) - address(start)).sum()
    };
    let routines: Vec<_> =
        (0..200).map(|n| Routine::<(i32,), i32>::new(|_, (x,)| x + n).unwrap()).collect();
    let before = executable_bytes();
    drop(routines);
    assert!(executable_bytes() + 150 * 4096 < before);
}
