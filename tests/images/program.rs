//! Passes images and samplers through Rust bindings.

mod kernels {
    include!("access.rs");
}

use kernels::Range;
use kernels::image::{Addressing, Channel, Filter, Image, ImageMut, Layout, Order, Sampler};

fn main() {
    let layout = Layout::new(Order::Rg, Channel::Half, [2, 2, 1]).with_pitches(12, 0);
    let (one, mut halves, mut colour) = (Range::new(&[1]), [0u16; 10], [0f32; 4]);
    assert!(Image::new(layout, &halves[1..]).is_none());

    let mut image = ImageMut::new(layout, &mut halves).unwrap();
    unsafe { kernels::write_2d(one, &mut image, &mut [1, 1, 0, 0], &mut [2f32, 4.0, 6.0, 8.0]) }.unwrap();
    let sampler = Sampler::new(true, Addressing::Repeat, Filter::Linear);
    unsafe { kernels::sample_2d(one, &image, sampler, &mut [0f32; 4], &mut colour) }.unwrap();
    assert_eq!(colour, [0.5, 1.0, 0.0, 1.0]);
    assert_eq!(halves[8..], [0x4000, 0x4400]);
}
