//! Draws premultiplied RGBA pixels over others, with code that is written and compiled at run time.

use spirlift::typed::{Routine, U8, U64};

/// Takes the destination, the source and the number of pixels.
type Blend = Routine<(*mut u8, *const u8, u64)>;

/// `source + destination * (255 - alpha) / 255`, on any number of whole pixels.
fn over<'e>(source: U8<'e>, destination: U8<'e>) -> U8<'e> {
    let alpha = source.shuffle((0..source.lanes()).map(|channel| channel | 3));
    let product = destination.cast::<u16>() * (!alpha).cast::<u16>();
    // This is the product divided by 255, rounded to nearest.
    let behind = (product + 128).mul_high(257);
    source.saturating_add(behind.signed().saturating_cast::<u8>())
}

fn compile() -> spirlift::Result<Blend> {
    Blend::new(|e, (destination, source, pixels)| {
        let blend = |pixel: U64<'_>, count: usize| {
            let (from, to) = (source.at(pixel * 4), destination.at(pixel * 4));
            to.store(over(from.load_lanes(4 * count), to.load_lanes(4 * count)));
        };
        let whole_vectors = pixels & !3;
        e.for_each(0, whole_vectors, 4, |pixel| blend(pixel, 4));
        e.for_each(whole_vectors, pixels, 1, |pixel| blend(pixel, 1));
    })
}

#[expect(unsafe_code, reason = "calls native code")]
fn draw(blend: &Blend, destination: &mut [[u8; 4]], source: &[[u8; 4]]) {
    let pixels = destination.len().min(source.len()) as u64;
    // SAFETY: both slices have that many pixels.
    unsafe { blend.call(destination.as_mut_ptr().cast(), source.as_ptr().cast(), pixels) }
}

fn main() -> spirlift::Result<()> {
    let start = std::time::Instant::now();
    let blend = compile()?;
    println!("compiled in {:.2?}", start.elapsed());

    let mut blue = [[0, 0, 255, 255]; 6];
    let fading_red = [255, 204, 153, 102, 51, 0].map(|alpha| [alpha, 0, 0, alpha]);
    draw(&blend, &mut blue, &fading_red);
    println!("{blue:?}");
    Ok(())
}

#[test]
fn every_alpha_blends_as_exact_arithmetic_does() {
    let source: Vec<[u8; 4]> = (0..=255).cycle().take(1027).map(|a| [a, a / 2, 255, a]).collect();
    let before: Vec<[u8; 4]> =
        (0..1027).map(|i: u32| i.wrapping_mul(0x9e37_79b9).to_le_bytes()).collect();
    let mut after = before.clone();
    draw(&compile().unwrap(), &mut after, &source);
    for ((source, before), after) in source.iter().zip(before).zip(after) {
        let behind =
            before.map(|channel| (f64::from(channel) * f64::from(!source[3]) / 255.0).round());
        assert_eq!(after, [0, 1, 2, 3].map(|i| source[i].saturating_add(behind[i] as u8)));
    }
}
