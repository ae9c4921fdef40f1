//! Images and samplers, as kernels and hosts both see them.
//!
//! In the IR an image is a constant pointer to a [`RawImage`], and a sampler is an `i32`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Scalar, Space, Type};
use crate::error::{Error, Result};

named_enum! {
    /// The axes of an image.
    #[derive(Serialize, Deserialize)]
    ImageShape {
        #[serde(rename = "1d")]
        D1 = "1d",
        #[serde(rename = "1d_buffer")]
        D1Buffer = "1d_buffer",
        #[serde(rename = "1d_array")]
        D1Array = "1d_array",
        #[serde(rename = "2d")]
        D2 = "2d",
        #[serde(rename = "2d_array")]
        D2Array = "2d_array",
        #[serde(rename = "3d")]
        D3 = "3d",
    }
}

impl ImageShape {
    /// What each coordinate runs along: 0 is the width, 1 the height and 2 the depth or layers.
    pub fn axes(self) -> &'static [usize] {
        match self {
            Self::D1 | Self::D1Buffer => &[0],
            Self::D1Array => &[0, 2],
            Self::D2 => &[0, 1],
            Self::D2Array | Self::D3 => &[0, 1, 2],
        }
    }

    /// Whether the last coordinate chooses a layer.
    pub fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array)
    }

    /// Whether an access takes these coordinates, and gives or takes this texel.
    pub(super) fn accepts(self, image: Type, coordinates: &[Type], texel: Type) -> bool {
        image == IMAGE
            && coordinates.len() == self.axes().len()
            && [Type::I32, Type::F32].iter().any(|ty| coordinates.iter().all(|given| given == ty))
            && texel.lanes() == 4
            && matches!(texel.scalar(), Scalar::I32 | Scalar::F32)
    }
}

named_enum! {
    /// What a kernel may do with an image or pipe.
    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    Access {
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
}

named_enum! {
    /// Which channels a texel stores, in order.
    ChannelOrder {
        R = "r",
        A = "a",
        Rg = "rg",
        Ra = "ra",
        Rgba = "rgba",
        Bgra = "bgra",
        Argb = "argb",
        Abgr = "abgr",
        /// One channel that is read as all four.
        Intensity = "intensity",
        /// One channel that is read as red, green and blue.
        Luminance = "luminance",
        Depth = "depth",
        /// Red, green and blue are stored on the sRGB curve.
        Srgba = "srgba",
        /// Red, green and blue are stored on the sRGB curve.
        Sbgra = "sbgra",
    }
}

impl ChannelOrder {
    /// Its value as a `cl_channel_order`.
    pub fn code(self) -> u32 {
        match self {
            Self::R => 0x10b0,
            Self::A => 0x10b1,
            Self::Rg => 0x10b2,
            Self::Ra => 0x10b3,
            Self::Rgba => 0x10b5,
            Self::Bgra => 0x10b6,
            Self::Argb => 0x10b7,
            Self::Intensity => 0x10b8,
            Self::Luminance => 0x10b9,
            Self::Depth => 0x10bd,
            Self::Srgba => 0x10c1,
            Self::Sbgra => 0x10c2,
            Self::Abgr => 0x10c3,
        }
    }

    /// The component that each stored channel is written from: 0 for red, up to 3 for alpha.
    pub fn components(self) -> &'static [usize] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Ra => &[0, 3],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }

    /// The stored channel that a component is read from. Without one it is 0, or for alpha 1.
    pub(crate) fn channel_of(self, component: usize) -> Option<usize> {
        match self {
            Self::Intensity => Some(0),
            Self::Luminance => (component < 3).then_some(0),
            _ => self.components().iter().position(|&stored| stored == component),
        }
    }

    /// Whether colours are stored on the sRGB curve.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra)
    }
}

named_enum! {
    /// How a channel is stored. Kernels see the normalised types as floats from 0 or -1 to 1.
    ChannelType {
        Snorm8 = "snorm8",
        Snorm16 = "snorm16",
        Unorm8 = "unorm8",
        Unorm16 = "unorm16",
        Int8 = "int8",
        Int16 = "int16",
        Int32 = "int32",
        Uint8 = "uint8",
        Uint16 = "uint16",
        Uint32 = "uint32",
        Half = "half",
        Float = "float",
    }
}

impl ChannelType {
    /// Its value as a `cl_channel_type`.
    pub fn code(self) -> u32 {
        // Three packed types lie between the normalised types and the rest.
        0x10d0 + self as u32 + if self > Self::Unorm16 { 3 } else { 0 }
    }

    /// The size of one channel.
    pub fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Int8 | Self::Uint8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Int16 | Self::Uint16 | Self::Half => 2,
            Self::Int32 | Self::Uint32 | Self::Float => 4,
        }
    }

    /// Whether kernels see integers, not floats.
    pub fn is_integer(self) -> bool {
        (Self::Int8..=Self::Uint32).contains(&self)
    }
}

/// How the texels of an image are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    pub(crate) order: ChannelOrder,
    pub(crate) channel: ChannelType,
}

impl ImageFormat {
    /// Red, green, blue and alpha, a byte each, seen as floats from 0 to 1.
    pub const RGBA8: Self = Self { order: ChannelOrder::Rgba, channel: ChannelType::Unorm8 };
    /// Red, green, blue and alpha, a float each.
    pub const RGBA_FLOAT: Self = Self { order: ChannelOrder::Rgba, channel: ChannelType::Float };

    /// The format with these channels of this type.
    ///
    /// # Errors
    /// If OpenCL does not allow the two together.
    pub fn new(order: ChannelOrder, channel: ChannelType) -> Result<Self> {
        use ChannelOrder::*;
        let allowed = match order {
            R | A | Rg | Ra | Rgba => true,
            Bgra | Argb | Abgr => channel.bytes() == 1,
            Intensity | Luminance => !channel.is_integer(),
            Depth => matches!(channel, ChannelType::Unorm16 | ChannelType::Float),
            Srgba | Sbgra => channel == ChannelType::Unorm8,
        };
        let format = Self { order, channel };
        allowed
            .then_some(format)
            .ok_or_else(|| Error::invalid(format!("there is no image format {format}")))
    }

    /// Every supported format.
    pub fn all() -> impl Iterator<Item = Self> {
        let with_order = |&order| ChannelType::ALL.iter().flat_map(move |&ty| Self::new(order, ty));
        ChannelOrder::ALL.iter().flat_map(with_order)
    }

    /// Which channels there are.
    pub fn order(self) -> ChannelOrder {
        self.order
    }

    /// How each channel is stored.
    pub fn channel_type(self) -> ChannelType {
        self.channel
    }

    /// The size of one texel.
    pub fn texel_bytes(self) -> usize {
        self.order.components().len() * self.channel.bytes()
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}", self.order.name(), self.channel.name())
    }
}

named_enum! {
    /// What a read gives for a coordinate outside the image.
    Addressing {
        /// The kernel promises not to ask. If it does, it gets the nearest texel.
        None = "none",
        /// The nearest texel.
        ClampToEdge = "clamp_to_edge",
        /// The border colour: zeros, with an alpha of 1 if the format has none.
        Clamp = "clamp",
        /// The image tiles the plane. It needs normalised coordinates.
        Repeat = "repeat",
        /// The image and its mirror image tile the plane. It needs normalised coordinates.
        MirroredRepeat = "mirrored_repeat",
    }
}

named_enum! {
    /// How a read treats a position between the centres of texels.
    Filter {
        Nearest = "nearest",
        Linear = "linear",
    }
}

/// How a kernel reads an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler(u32);

impl Sampler {
    pub(crate) const NORMALISED: u32 = 1;
    pub(crate) const ADDRESSING: u32 = 0xe;
    pub(crate) const LINEAR: u32 = 0x20;
    /// What a read with no sampler does.
    pub(crate) const PLAIN: Self = Self::new(false, Addressing::None, Filter::Nearest);

    /// A sampler. With `normalised` coordinates, an image reaches from 0 to 1.
    pub const fn new(normalised: bool, addressing: Addressing, filter: Filter) -> Self {
        Self(normalised as u32 | Self::bits_of(addressing) | 0x10 << filter as u32)
    }

    /// Every combination of settings.
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        let with = |&mode| {
            let filters = Filter::ALL.iter();
            filters.flat_map(move |&filter| [false, true].map(|it| Self::new(it, mode, filter)))
        };
        Addressing::ALL.iter().flat_map(with)
    }

    /// What it was made from.
    pub(crate) fn settings(self) -> (bool, Addressing, Filter) {
        let filter = if self.0 & Self::LINEAR == 0 { Filter::Nearest } else { Filter::Linear };
        let addressing = Addressing::ALL[(self.0 & Self::ADDRESSING) as usize >> 1];
        (self.0 & Self::NORMALISED != 0, addressing, filter)
    }

    pub(crate) const fn bits_of(addressing: Addressing) -> u32 {
        (addressing as u32) << 1
    }

    /// Its value in OpenCL C, a sum of `CLK_` constants.
    pub fn bits(self) -> u32 {
        self.0
    }
}

/// The type of an image in the IR.
pub(crate) const IMAGE: Type = Type::ptr(Space::Constant);

/// The most texels along one axis, which keeps the arithmetic on coordinates within an `i32`.
pub const MAX_IMAGE_EXTENT: usize = 1 << 27;

/// What an image argument points to. Generated headers declare it as `spirlift_image`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct RawImage {
    /// The address of the first texel.
    pub(crate) data: u64,
    /// The bytes from one row to the next, and from one slice or layer to the next.
    pub(crate) pitch: [u64; 2],
    /// The width, the height, and the depth or number of layers.
    pub(crate) size: [u32; 3],
    pub(crate) order: u32,
    pub(crate) channel_type: u32,
}

impl RawImage {
    /// Its bytes in memory.
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let [width, height, depth] = self.size;
        let wide = [self.data, self.pitch[0], self.pitch[1]].map(u64::to_le_bytes);
        let narrow = [width, height, depth, self.order, self.channel_type, 0].map(u32::to_le_bytes);
        [wide.as_flattened(), narrow.as_flattened()].concat()
    }
}

/// What is known of an argument when a kernel is compiled for one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KnownArgument {
    Image(ImageFormat),
    Sampler(Sampler),
    /// The bits of an integer, or of a short vector of them with its first lane lowest.
    Integer(u128),
    /// A buffer that shares no byte with another argument.
    Apart,
    /// The same, and the kernel only counts into it, so each thread gets a copy in its place.
    Tally,
}
