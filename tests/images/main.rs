//! Every format, shape, filter and addressing mode, against the specification's formulas.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod objects;
mod reference;

use common::direct::Direct;
use common::{MODES, Mode};
use fastrand::Rng;
use half::f16;
use reference::Modes;
use spirlift::ImageShape::{D1, D1Array, D1Buffer, D2, D2Array, D3};
use spirlift::{
    Addressing, Arg, ChannelOrder, ChannelType, Filter, ImageFormat, ImageLayout, ImageShape,
    NdRange, Sampler,
};

const PRODUCERS: [&str; 4] = ["O0", "O2", "clang15-O0", "clang15-O2"];
const SAMPLED_SHAPES: [ImageShape; 5] = [D1, D1Array, D2, D2Array, D3];
/// A kernel gets its own code for this many sets of formats and samplers, and then general code.
const SPECIALISED: usize = 16;

fn format(order: ChannelOrder, channel: ChannelType) -> ImageFormat {
    ImageFormat::new(order, channel).unwrap()
}

/// A small layout whose rows and slices are padded by odd amounts.
fn padded(shape: ImageShape, format: ImageFormat) -> ImageLayout {
    let tight = ImageLayout::new(shape, format, &[5, 3, 4][..shape.axes().len()]).unwrap();
    let row = tight.row_pitch() + 3;
    tight.with_pitches(row, row * tight.size()[1] + 5).unwrap()
}

fn noise(random: &mut Rng, bytes: usize) -> Vec<u8> {
    (0..bytes).map(|_| random.u8(..)).collect()
}

/// Runs `check` on each case in the interpreter, in specialised code and in general code.
fn everywhere<T>(cases: &[T], check: impl Fn(&Direct, &T)) {
    for (mode, variant) in MODES.into_iter().zip(["O0", "clang15-O2"].into_iter().cycle()) {
        for chunk in cases.chunks(if mode == Mode::Default { SPECIALISED } else { usize::MAX }) {
            let program = Direct::new(&format!("images/access.{variant}"), mode);
            chunk.iter().for_each(|case| check(&program, case));
        }
    }
}

#[test]
fn every_format_is_read_and_written() {
    const WIDTH: usize = 64;
    everywhere(&ImageFormat::all().collect::<Vec<_>>(), |program, &format| {
        let (layout, mut random) =
            (ImageLayout::new(D1Buffer, format, &[WIDTH]).unwrap(), Rng::with_seed(1));
        let (size, ty) = (format.texel_bytes(), format.channel_type());
        let mut from = noise(&mut random, layout.bytes());
        for (texel, top, rest) in [(0, 0, 0), (1, 0xff, 0xff), (2, 0x7f, 0xff), (3, 0x80, 0)] {
            for channel in from[texel * size..][..size].chunks_mut(ty.bytes()) {
                channel.fill(rest);
                channel[ty.bytes() - 1] = top;
            }
        }
        let special = [0.0, 1.0, -1.0, 0.5, 1e9, -1e9, f32::NAN, 1e-6];
        let lane = |i: usize| match ty.is_integer() {
            true => (random.i32(..) >> random.u32(..32)).cast_unsigned(),
            false => special.get(i / 4).map_or(random.f32() * 2.4 - 1.2, |&x| x).to_bits(),
        };
        let written: Vec<u32> = (0..4 * WIDTH).map(lane).collect();
        let (mut read, mut to) = (vec![0u32; 4 * WIDTH], vec![0u8; layout.bytes()]);
        let images =
            [Arg::image(layout, Arg::input(&from)), Arg::image(layout, Arg::buffer(&mut to))];
        let [source, target] = images;
        let args = &mut [source, Arg::buffer(&mut read), target, Arg::input(&written)];
        program.run(if ty.is_integer() { "integers" } else { "floats" }, WIDTH, args);

        let number = |bits: u32| match ty {
            ChannelType::Int8 | ChannelType::Int16 | ChannelType::Int32 => {
                bits.cast_signed().into()
            }
            _ if ty.is_integer() => bits.into(),
            _ => f64::from(f32::from_bits(bits)),
        };
        for x in 0..WIDTH {
            let place = format!("{format}, texel {x}, {:?}", program.mode);
            for (&got, wanted) in
                read[4 * x..].iter().zip(reference::decode(format, &from[x * size..]))
            {
                // The ends of a normalised range are exact, and the rest within 1.5 ulp.
                let slack = if wanted.fract() == 0.0 {
                    0.0
                } else {
                    1.5 * 2f64.powf(wanted.abs().log2().floor() - 23.0)
                };
                let got = number(got);
                let near = got == wanted
                    || (got - wanted).abs() <= slack
                    || (got.is_nan() && wanted.is_nan());
                assert!(near, "{place}: read {got}, not {wanted}");
            }
            let wanted =
                reference::encode(format, std::array::from_fn(|c| number(written[4 * x + c])));
            assert_eq!(to[x * size..][..size], wanted, "{place}");
        }
    });
}

fn all_modes() -> Vec<Modes> {
    let mut all = Vec::new();
    for (&addressing, normalised) in
        Addressing::ALL.iter().flat_map(|mode| [(mode, true), (mode, false)])
    {
        if normalised || !matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
            all.extend(Filter::ALL.iter().map(|&filter| Modes { normalised, addressing, filter }));
        }
    }
    all
}

fn sampler(modes: Modes) -> Arg<'static> {
    Arg::sampler(Sampler::new(modes.normalised, modes.addressing, modes.filter))
}

fn check_sampling(program: &Direct, shape: ImageShape, format: ImageFormat, modes: Modes) {
    let (layout, mut random) = (padded(shape, format), Rng::with_seed(2));
    let texels = noise(&mut random, layout.bytes());
    let mut coordinate = |_| match (modes.normalised, random.bool()) {
        (true, true) => random.f32() * 6.0 - 3.0,
        (true, false) => random.i32(-30..30) as f32 / 10.0 - 1e-9,
        (false, true) => random.f32() * 9.0 - 2.0,
        (false, false) => random.i32(-4..14) as f32 / 2.0,
    };
    let at: Vec<[f32; 4]> = (0..48).map(|_| std::array::from_fn(&mut coordinate)).collect();
    let mut colours = vec![[0f32; 4]; at.len()];
    let image = Arg::image(layout, Arg::input(&texels));
    let args = &mut [image, sampler(modes), Arg::input(&at), Arg::buffer(&mut colours)];
    program.run(&format!("sample_{}", shape.name()), at.len(), args);
    for (&at, got) in at.iter().zip(colours) {
        let wanted = reference::sample(&layout, &texels, modes, at);
        let near =
            got.iter().zip(wanted).all(|(&got, wanted)| (f64::from(got) - wanted).abs() < 1e-6);
        assert!(
            near,
            "{shape:?} {format} {modes:?} at {at:?}, {:?}: {got:?}, not {wanted:?}",
            program.mode
        );
    }
}

#[test]
fn every_sampler_follows_the_formulas() {
    let formats = [
        ImageFormat::RGBA8,
        format(ChannelOrder::Rg, ChannelType::Snorm16),
        format(ChannelOrder::Srgba, ChannelType::Unorm8),
    ];
    let mut cases: Vec<_> = all_modes().into_iter().map(|modes| (D2, formats[0], modes)).collect();
    for (i, modes) in all_modes().into_iter().enumerate() {
        let others = [D2, [D1, D1Array, D2Array, D3, D3][i % 5]];
        cases.extend(others.map(|shape| (shape, formats[1 + i % 2], modes)));
    }
    everywhere(&cases, |program, &(shape, format, modes)| {
        check_sampling(program, shape, format, modes)
    });
    let interpreter = Direct::new("images/access.O0", Mode::Interpreted);
    for (shape, modes) in SAMPLED_SHAPES
        .into_iter()
        .flat_map(|shape| all_modes().into_iter().map(move |modes| (shape, modes)))
    {
        check_sampling(&interpreter, shape, formats[0], modes);
    }
}

#[test]
fn every_order_has_its_border_colour() {
    let modes = Modes { normalised: false, addressing: Addressing::Clamp, filter: Filter::Linear };
    let one_of = |&order| {
        ImageFormat::new(order, ChannelType::Unorm8)
            .or(ImageFormat::new(order, ChannelType::Unorm16))
    };
    let formats: Vec<_> = ChannelOrder::ALL.iter().flat_map(one_of).collect();
    for program in
        [Mode::Interpreted, Mode::Default].map(|mode| Direct::new("images/access.O0", mode))
    {
        formats.iter().for_each(|&format| check_sampling(&program, D1, format, modes));
    }
}

const WILD_INDICES: [i32; 9] = [0, 1, 2, 4, 5, -1, i32::MIN, i32::MAX, 1 << 28];

#[test]
fn integer_coordinates_clamp_or_give_the_border() {
    let format = format(ChannelOrder::Rg, ChannelType::Int16);
    let cases = [
        (D1, Addressing::Clamp),
        (D1Array, Addressing::Clamp),
        (D2, Addressing::ClampToEdge),
        (D2Array, Addressing::None),
        (D3, Addressing::Clamp),
    ];
    everywhere(&cases, |program, &(shape, addressing)| {
        let (layout, mut random) = (padded(shape, format), Rng::with_seed(3));
        let modes = Modes { normalised: false, addressing, filter: Filter::Nearest };
        let texels = noise(&mut random, layout.bytes());
        let at: Vec<[i32; 4]> =
            (0..200).map(|_| [(); 4].map(|()| random.choice(WILD_INDICES).unwrap())).collect();
        let mut colours = vec![[0i32; 4]; at.len()];
        let args = &mut [
            Arg::image(layout, Arg::input(&texels)),
            sampler(modes),
            Arg::input(&at),
            Arg::buffer(&mut colours),
        ];
        program.run(&format!("fetch_{}", shape.name()), at.len(), args);
        for (at, got) in at.iter().zip(colours) {
            let wanted = reference::sample(&layout, &texels, modes, at.map(|i| i as f32));
            assert_eq!(got.map(f64::from), wanted, "{shape:?} at {at:?}, {:?}", program.mode);
        }
    });
}

#[test]
fn writes_outside_an_image_and_to_its_padding_do_nothing() {
    everywhere(&SAMPLED_SHAPES, |program, &shape| {
        let (layout, mut random) = (padded(shape, ImageFormat::RGBA8), Rng::with_seed(4));
        let mut at: Vec<[i32; 4]> =
            (0..200).map(|_| [(); 4].map(|()| random.choice(WILD_INDICES).unwrap())).collect();
        at.push([4, 2, 1, 0]);
        let (mut texels, mut wanted) =
            (vec![7u8; layout.bytes() + 64], vec![7u8; layout.bytes() + 64]);
        let colours = vec![[1.0f32, 0.0, 1.0, 0.0]; at.len()];
        let args = &mut [
            Arg::image(layout, Arg::buffer(&mut texels)),
            Arg::input(&at),
            Arg::input(&colours),
        ];
        program.run(&format!("write_{}", shape.name()), at.len(), args);
        for at in &at {
            let mut index = [0; 3];
            shape.axes().iter().zip(at).for_each(|(&axis, &i)| index[axis] = i.into());
            if let Some(offset) = reference::offset(&layout, index) {
                wanted[offset..][..4].copy_from_slice(&[255, 0, 255, 0]);
            }
        }
        assert_eq!(texels, wanted, "{shape:?}, {:?}", program.mode);
    });
}

/// The interpreter would report a stray read, and in native code one would not give the grey.
#[test]
fn no_float_coordinate_reads_outside_an_image() {
    let wild = [
        f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        f32::MIN,
        2.2e9,
        -2.2e9,
        -1e-30,
        1.0,
    ];
    let at: Vec<[f32; 4]> = wild.iter().flat_map(|&x| wild.map(|y| [x, y, x, 0.0])).collect();
    let modes: Vec<_> = all_modes()
        .into_iter()
        .filter(|modes| modes.normalised && modes.addressing != Addressing::Clamp)
        .collect();
    everywhere(&modes, |program, &modes| {
        let layout = ImageLayout::new(D3, ImageFormat::RGBA_FLOAT, &[2, 2, 2]).unwrap();
        let mut memory = [[9.0f32; 4]; 72];
        memory[32..40].fill([0.5; 4]);
        let mut colours = vec![[0f32; 4]; at.len()];
        let args = &mut [
            Arg::image(layout, Arg::input(&memory[32..40])),
            sampler(modes),
            Arg::input(&at),
            Arg::buffer(&mut colours),
        ];
        program.run("sample_3d", at.len(), args);
        let explained =
            |&x: &f32| (x - 0.5).abs() < 1e-6 || (x.is_nan() && modes.filter == Filter::Linear);
        assert!(colours.as_flattened().iter().all(explained), "{modes:?}, {:?}", program.mode);
    });
}

#[test]
fn queries_are_the_same_from_every_producer() {
    let format = format(ChannelOrder::Rg, ChannelType::Half);
    for program in Direct::all("images/forms", &PRODUCERS) {
        let (mut texels, mut out) = ([[0u8; 2048]; 3], [0; 9]);
        let [rows, planes, volume] = &mut texels;
        let image = |shape, size: &[usize], texels| {
            Arg::image(ImageLayout::new(shape, format, size).unwrap(), Arg::buffer::<u8>(texels))
        };
        let args = &mut [
            image(D1Array, &[2, 3], rows),
            image(D2Array, &[4, 5, 6], planes),
            image(D3, &[7, 8, 9], volume),
            Arg::buffer(&mut out),
        ];
        program.run("queries", 1, args);
        assert_eq!(out, [2, 3, 4, 5, 6, 9, 8, 1, 1]);
    }
}

#[test]
fn depths_halves_and_constant_samplers_work_from_every_producer() {
    let depths =
        ImageLayout::new(D2, format(ChannelOrder::Depth, ChannelType::Float), &[3, 1]).unwrap();
    let halves =
        ImageLayout::new(D2, format(ChannelOrder::Rg, ChannelType::Half), &[2, 1]).unwrap();
    for program in Direct::all("images/forms", &PRODUCERS) {
        let mut smooth = [0f32; 3];
        let args = &mut [
            Arg::image(depths, Arg::input(&[2f32, 4.0, 8.0])),
            Arg::image(depths, Arg::buffer(&mut smooth)),
        ];
        program.run("smooth_depths", 3, args);
        assert_eq!(smooth, [1.0, 3.0, 6.0]);

        let mut texels = [0.25, -3.0, 100.0, 0.0].map(|x| f16::from_f32(x).to_bits());
        program.run("double_halves", 2, &mut [Arg::image(halves, Arg::buffer(&mut texels))]);
        assert_eq!(texels.map(|bits| f16::from_bits(bits).to_f32()), [1.5, -5.0, 201.0, 1.0]);
    }
}

#[test]
fn an_image_that_does_not_fit_is_refused() {
    let program = Direct::new("images/forms.O2", Mode::Default);
    let layout = |shape, size: &[usize]| ImageLayout::new(shape, ImageFormat::RGBA8, size);
    let refusal = |arg| {
        program.try_run("double_halves", &NdRange::new(&[1]), &mut [arg]).unwrap_err().to_string()
    };
    let (square, mut texels) = (layout(D2, &[2, 2]).unwrap(), [[0u8; 16]; 3]);
    let [short, line, plain] = &mut texels;
    assert!(
        refusal(Arg::image(square, Arg::buffer(&mut short[1..])))
            .ends_with("16 bytes, but has only 15")
    );
    assert!(refusal(Arg::image(square, Arg::input(&[0u8; 16]))).ends_with("cannot be an input"));
    assert!(
        refusal(Arg::image(layout(D1, &[4]).unwrap(), Arg::buffer(line)))
            .ends_with("a 2d image, not a 1d one")
    );
    assert!(refusal(Arg::buffer(plain)).ends_with("takes an image, not a buffer"));
    assert!(
        layout(D2, &[0, 1]).is_err()
            && layout(D2, &[1]).is_err()
            && layout(D3, &[1 << 27; 3]).is_err()
    );
    assert!(square.with_pitches(7, 0).is_err() && square.with_pitches(8, 15).is_err());
}
