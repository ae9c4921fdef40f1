//! Arrays as images, and samplers by name.

use super::array::Array;
use super::element::{Class, Element};
use super::mismatch;
use crate::error::Result;
use crate::{
    Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageLayout, ImageShape, Sampler,
};

/// What a kernel says about an image that it takes.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub(super) shape: ImageShape,
    pub(super) depth: bool,
    /// Whether small integers are to stay integers, and not be normalised.
    pub(super) integers: bool,
}

/// Reads a name such as `rgba-unorm8`.
pub(super) fn format_named(name: &str) -> Option<Result<ImageFormat>> {
    let (order, channel) = name.split_once('-')?;
    let order = ChannelOrder::from_name(order)?;
    let unknown = || {
        let names: Vec<_> = ChannelType::ALL.iter().map(|ty| ty.name()).collect();
        mismatch(format!("{channel:?} is none of {}", names.join(" ")))
    };
    Some(
        ChannelType::from_name(channel)
            .ok_or_else(unknown)
            .and_then(|ty| ImageFormat::new(order, ty)),
    )
}

/// The layout of an array as an image. An array of three channels gets a fourth.
pub(super) fn lay_out(
    array: &mut Array,
    wanted: Wanted,
    stated: Option<ImageFormat>,
) -> Result<ImageLayout> {
    let axes = wanted.shape.axes().len();
    let (sizes, channels) = match array.shape.split_at_checked(axes) {
        Some((sizes, [])) => (sizes, 1),
        Some((sizes, &[channels @ 1..=4])) => (sizes, channels),
        _ => {
            return Err(mismatch(format!(
                "its shape is {:?}, and a {} image needs a PNG or an array with {axes} sizes and then up to 4 channels",
                array.shape,
                wanted.shape.name()
            )));
        }
    };
    let sizes: Vec<_> = sizes.iter().rev().copied().collect();
    let order = match channels {
        1 if wanted.depth => ChannelOrder::Depth,
        1 => ChannelOrder::R,
        2 => ChannelOrder::Rg,
        _ => ChannelOrder::Rgba,
    };
    let natural = channel_type(array.element, wanted.integers)?;
    let format = stated.map_or_else(|| ImageFormat::new(order, natural), Ok)?;
    let texel = |order: ChannelOrder, ty: ChannelType| {
        (order.components().len(), ty.bytes(), matches!(ty, ChannelType::Half | ChannelType::Float))
    };
    if texel(format.order(), format.channel_type()) != texel(order, natural) {
        let element = array.element;
        return Err(mismatch(format!("{channels} channels of {element} cannot be {format}")));
    }
    let layout = ImageLayout::new(wanted.shape, format, &sizes)?;
    if channels == 3 {
        let one = opaque(format.channel_type());
        let texels = array.bytes.chunks(3 * one.len()).flat_map(|colour| [colour, &one]);
        array.bytes = texels.flatten().copied().collect();
        array.shape[axes] = 4;
    }
    Ok(layout)
}

fn channel_type(element: Element, integers: bool) -> Result<ChannelType> {
    Ok(match (element.class, element.size, integers) {
        (Class::Unsigned, 1, false) => ChannelType::Unorm8,
        (Class::Unsigned, 2, false) => ChannelType::Unorm16,
        (Class::Signed, 1, false) => ChannelType::Snorm8,
        (Class::Signed, 2, false) => ChannelType::Snorm16,
        (Class::Unsigned, 1, true) => ChannelType::Uint8,
        (Class::Unsigned, 2, true) => ChannelType::Uint16,
        (Class::Unsigned, 4, _) => ChannelType::Uint32,
        (Class::Signed, 1, true) => ChannelType::Int8,
        (Class::Signed, 2, true) => ChannelType::Int16,
        (Class::Signed, 4, _) => ChannelType::Int32,
        (Class::Float, 2, _) => ChannelType::Half,
        (Class::Float, 4, _) => ChannelType::Float,
        _ => {
            let advice = "convert it, as NumPy's astype does";
            return Err(mismatch(format!("no image has channels of {element}; {advice}")));
        }
    })
}

/// The argument that gives an image with no padding.
pub(in crate::cli) fn image_word(layout: &ImageLayout, bytes: &[u8]) -> String {
    use ChannelType::*;
    let (format, axes) = (layout.format(), layout.shape().axes());
    let class = match format.channel_type() {
        Half | Float => Class::Float,
        Snorm8 | Snorm16 | Int8 | Int16 | Int32 => Class::Signed,
        _ => Class::Unsigned,
    };
    let element = Element { class, size: format.channel_type().bytes() };
    let sizes = axes.iter().rev().map(|&axis| layout.size()[axis]);
    let shape = sizes.chain([format.order().components().len()]).map(|size| size.to_string());
    let shape = shape.collect::<Vec<_>>().join("x");
    if bytes.iter().all(|&byte| byte == 0) {
        return format!("{format}:zeros:{element}:{shape}");
    }
    let numbers: Vec<_> = bytes.chunks(element.size).map(|number| element.show(number)).collect();
    format!("{format}:{element}:{shape}:{}", numbers.join(","))
}

/// The bytes of a channel that is read as 1.
fn opaque(ty: ChannelType) -> Vec<u8> {
    let bits: u32 = match ty {
        ChannelType::Unorm8 | ChannelType::Unorm16 => u32::MAX,
        ChannelType::Snorm8 => 0x7f,
        ChannelType::Snorm16 => 0x7fff,
        ChannelType::Half => half::f16::ONE.to_bits().into(),
        ChannelType::Float => 1f32.to_bits(),
        _ => 1,
    };
    bits.to_le_bytes()[..ty.bytes()].to_vec()
}

/// Reads a list such as `linear,repeat,normalised`.
pub(super) fn parse_sampler(text: &str) -> Result<Sampler> {
    let (mut normalised, mut addressing, mut filter) = (false, None, None);
    for word in text.split(',').map(str::trim) {
        match (Addressing::from_name(word), Filter::from_name(word)) {
            (mode @ Some(_), _) if addressing.is_none() => addressing = mode,
            (_, mode @ Some(_)) if filter.is_none() => filter = mode,
            _ if matches!(word, "normalised" | "normalized") => normalised = true,
            _ => {
                return Err(mismatch(
                    "expected a sampler: a list of nearest or linear, one of none clamp_to_edge \
                     clamp repeat mirrored_repeat, and perhaps normalised",
                ));
            }
        }
    }
    let addressing = addressing.unwrap_or(Addressing::ClampToEdge);
    if !normalised && matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
        return Err(mismatch(format!("{} needs normalised coordinates", addressing.name())));
    }
    Ok(Sampler::new(normalised, addressing, filter.unwrap_or(Filter::Nearest)))
}

/// The list that gives a sampler.
pub(in crate::cli) fn sampler_word(sampler: Sampler) -> String {
    let (normalised, addressing, filter) = sampler.settings();
    let end = if normalised { ",normalised" } else { "" };
    format!("{},{}{end}", filter.name(), addressing.name())
}
