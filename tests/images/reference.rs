//! The specification's formulas for image formats and samplers, written out plainly.

use half::f16;
use spirlift::{Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageLayout};

/// A letter for each stored channel, and what a read gives for red, green, blue and alpha.
fn letters(order: ChannelOrder) -> (&'static str, &'static str) {
    use ChannelOrder::*;
    match order {
        R | Depth => ("r", "r001"),
        A => ("a", "000a"),
        Rg => ("rg", "rg01"),
        Ra => ("ra", "r00a"),
        Rgba | Srgba => ("rgba", "rgba"),
        Bgra | Sbgra => ("bgra", "rgba"),
        Argb => ("argb", "rgba"),
        Abgr => ("abgr", "rgba"),
        Intensity => ("r", "rrrr"),
        Luminance => ("r", "rrr1"),
        _ => panic!("{order:?} has no reference"),
    }
}

/// The least and greatest stored integer, and whether the greatest stands for 1.
fn range(ty: ChannelType) -> (f64, f64, bool) {
    use ChannelType::*;
    let values = 256f64.powi(ty.bytes() as i32);
    let normalised = matches!(ty, Snorm8 | Snorm16 | Unorm8 | Unorm16);
    match ty {
        Snorm8 | Snorm16 | Int8 | Int16 | Int32 => (-values / 2.0, values / 2.0 - 1.0, normalised),
        _ => (0.0, values - 1.0, normalised),
    }
}

fn decode_channel(ty: ChannelType, bytes: &[u8]) -> f64 {
    let bits = bytes.iter().rev().fold(0u32, |bits, &byte| bits << 8 | u32::from(byte));
    let (least, most, normalised) = range(ty);
    let number = if f64::from(bits) > most { f64::from(bits) + 2.0 * least } else { bits.into() };
    match ty {
        ChannelType::Half => f16::from_bits(bits as u16).into(),
        ChannelType::Float => f32::from_bits(bits).into(),
        _ if normalised => (number / most).max(-1.0),
        _ => number,
    }
}

fn encode_channel(ty: ChannelType, x: f64) -> Vec<u8> {
    let (least, most, normalised) = range(ty);
    let scaled = if normalised { (x as f32 * most as f32).round_ties_even().into() } else { x };
    let bits = match ty {
        ChannelType::Half => f16::from_f32(x as f32).to_bits().into(),
        ChannelType::Float => (x as f32).to_bits(),
        _ => scaled.clamp(least, most) as i64 as u32,
    };
    bits.to_le_bytes()[..ty.bytes()].to_vec()
}

pub fn decode(format: ImageFormat, texel: &[u8]) -> [f64; 4] {
    let ((stored, read), ty) = (letters(format.order()), format.channel_type());
    std::array::from_fn(|component| match read.as_bytes()[component] {
        b'0' => 0.0,
        b'1' => 1.0,
        letter => {
            let channel = stored.find(char::from(letter)).unwrap();
            match decode_channel(ty, &texel[channel * ty.bytes()..][..ty.bytes()]) {
                c if !format.order().is_srgb() || letter == b'a' => c,
                c if c <= 0.04045 => c / 12.92,
                c => ((c + 0.055) / 1.055).powf(2.4),
            }
        }
    })
}

pub fn encode(format: ImageFormat, colour: [f64; 4]) -> Vec<u8> {
    let channel = |letter| match colour["rgba".find(letter).unwrap()] {
        c if !format.order().is_srgb() || letter == 'a' => c,
        c if c < 0.0031308 => c * 12.92,
        c => 1.055 * c.powf(1.0 / 2.4) - 0.055,
    };
    let stored = letters(format.order()).0.chars();
    stored.flat_map(|letter| encode_channel(format.channel_type(), channel(letter))).collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Modes {
    pub normalised: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

/// The indices that a coordinate reads along one axis, each with its weight.
fn taps(modes: Modes, s: f32, size: i64) -> Vec<(i64, f64)> {
    let folded = match modes.addressing {
        Addressing::Repeat => s - s.floor(),
        Addressing::MirroredRepeat => (s - 2.0 * (0.5 * s).round_ties_even()).abs(),
        _ => s,
    };
    let u = if modes.normalised { folded * size as f32 } else { folded };
    let address = |i: i64| match modes.addressing {
        Addressing::Clamp => i.clamp(-1, size),
        Addressing::Repeat => i.rem_euclid(size),
        _ => i.clamp(0, size - 1),
    };
    if modes.filter == Filter::Nearest {
        return vec![(address(u.floor() as i64), 1.0)];
    }
    let (first, share) = ((u - 0.5).floor(), f64::from((u - 0.5) - (u - 0.5).floor()));
    vec![(address(first as i64), 1.0 - share), (address(first as i64 + 1), share)]
}

/// Where the texel with these indices along width, height and depth starts, if there is one.
pub fn offset(layout: &ImageLayout, index: [i64; 3]) -> Option<usize> {
    let strides = [layout.format().texel_bytes(), layout.row_pitch(), layout.slice_pitch()];
    let along = |axis: usize| {
        let index = usize::try_from(index[axis]).ok().filter(|&i| i < layout.size()[axis]);
        Some(index? * strides[axis])
    };
    (0..3).map(along).sum()
}

pub fn sample(layout: &ImageLayout, texels: &[u8], modes: Modes, at: [f32; 4]) -> [f64; 4] {
    let (shape, format) = (layout.shape(), layout.format());
    let mut corners = vec![([0; 3], 1.0)];
    for (&axis, s) in shape.axes().iter().zip(at) {
        let size = layout.size()[axis] as i64;
        let taps = match axis == 2 && shape.is_array() {
            true => vec![((s.round_ties_even() as i64).clamp(0, size - 1), 1.0)],
            false => taps(modes, s, size),
        };
        let split = |&(index, weight): &([i64; 3], f64)| {
            taps.iter().map(move |&(i, share)| {
                let mut index = index;
                index[axis] = i;
                (index, weight * share)
            })
        };
        corners = corners.iter().flat_map(split).collect();
    }
    let border = [0.0, 0.0, 0.0, f64::from(letters(format.order()).1.ends_with('1'))];
    let colour = |index| offset(layout, index).map_or(border, |at| decode(format, &texels[at..]));
    std::array::from_fn(|c| corners.iter().map(|&(index, weight)| colour(index)[c] * weight).sum())
}
