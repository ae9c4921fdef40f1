//! An image that all items read through a sampler, and one in which each writes its own texel.

use rspirv::spirv::{AccessQualifier, Capability, Dim, ImageOperands, Op};

use super::writer::{Id, Kind, Ty, Val};
use super::{Choices, Generation};
use crate::fuzzing::Input;
use crate::ir::{Addressing, ChannelOrder, ChannelType, Filter, Scalar, eval};
use crate::{ImageFormat, ImageLayout, ImageShape, Sampler};

/// The width of the image that is written.
const ROW: u64 = 8;

/// The last three arguments of a kernel.
#[derive(Clone, Copy)]
pub(super) struct Images {
    source: ImageLayout,
    sampler: Sampler,
    target: ImageLayout,
}

impl Images {
    pub(super) fn choose(choices: &mut Choices<'_>, items: u64) -> Self {
        let formats = ImageFormat::all().filter(|format| format.order() != ChannelOrder::Depth);
        let formats: Vec<_> = formats.collect();
        let layout = |shape, format, sizes: &[usize]| {
            ImageLayout::new(shape, format, sizes).expect("each axis has a small size")
        };
        use ImageShape::{D1, D1Array, D2, D2Array, D3};
        let shape = choices.pick(&[D2, D2, D2, D1, D1Array, D2Array, D3]);
        let sizes: Vec<_> = shape.axes().iter().map(|_| 1 + choices.below(5)).collect();
        let source = layout(shape, choices.pick(&formats), &sizes);
        let sizes = [ROW, items.div_ceil(ROW)].map(|size| size as usize);
        let target = layout(D2, choices.pick(&formats), &sizes);
        let is_defined = |sampler: &Sampler| match sampler.settings() {
            (_, Addressing::None, _) => false,
            (false, Addressing::Repeat | Addressing::MirroredRepeat, _) => false,
            (_, _, filter) => filter == Filter::Nearest || texel(&source).kind == Kind::Float,
        };
        let sampler = choices.any(Sampler::all().filter(is_defined)).unwrap_or(Sampler::PLAIN);
        Self { source, sampler, target }
    }

    pub(super) fn inputs(&self, seed: u64) -> [Input; 3] {
        let (channel, mut choices) = (self.source.format().channel_type(), Choices::Seeded(seed));
        let texels = (0..self.source.bytes() / channel.bytes()).flat_map(|_| {
            let number = choices.below(64) as f64 / 8.0 - 2.0;
            let bits = match channel {
                ChannelType::Half => eval::encode_float(Scalar::F16, number),
                ChannelType::Float => eval::encode_float(Scalar::F32, number),
                _ => choices.bits(),
            };
            bits.to_le_bytes().into_iter().take(channel.bytes())
        });
        [
            Input::Image(self.source, texels.collect()),
            Input::Sampler(self.sampler),
            Input::Image(self.target, vec![0; self.target.bytes()]),
        ]
    }
}

/// The type that a kernel sees an image's texels as.
fn texel(layout: &ImageLayout) -> Ty {
    (if layout.format().channel_type().is_integer() { Ty::U32 } else { Ty::F32 }).with_lanes(4)
}

impl Generation<'_> {
    /// The types of the source, the sampler and the target.
    pub(super) fn image_types(&mut self, images: Images) -> [Id; 3] {
        self.out.require(Capability::ImageBasic);
        [
            self.image_type(images.source.shape(), AccessQualifier::ReadOnly),
            self.out.declare(Op::TypeSampler, None, &[]),
            self.image_type(images.target.shape(), AccessQualifier::WriteOnly),
        ]
    }

    fn image_type(&mut self, shape: ImageShape, access: AccessQualifier) -> Id {
        let arrayed = u32::from(shape.is_array());
        let dim = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D][shape.axes().len() - 1 - arrayed as usize];
        if dim == Dim::Dim1D {
            self.out.require(Capability::Sampled1D);
        }
        let operands = [self.void(), dim as u32, 0, arrayed, 0, 0, 0, access as u32];
        self.out.declare(Op::TypeImage, None, &operands)
    }

    pub(super) fn access_image(&mut self) {
        let (Some(images), Some([source, sampler, target])) = (self.images, self.body.images)
        else {
            return self.store_output();
        };
        if self.choices.one_in(3) {
            return self.write_texel(target, texel(&images.target));
        }
        let image_type = self.image_type(images.source.shape(), AccessQualifier::ReadOnly);
        let pair_type = self.out.declare(Op::TypeSampledImage, None, &[image_type]);
        let (place, level) = (self.place_in(images), self.out.constant(Ty::F32, 0));
        let pair = self.out.raw(Op::SampledImage, pair_type, &[source, sampler]);
        let operands = [pair, place.id, ImageOperands::LOD.bits(), level.id];
        let colour = self.out.op(Op::ImageSampleExplicitLod, texel(&images.source), &operands);
        self.assign_somewhere(colour);
    }

    /// Coordinates that are in the source, or a little outside it.
    fn place_in(&mut self, images: Images) -> Val {
        let lanes = images.source.shape().axes().len().next_power_of_two() as u32;
        let (normalised, _, filter) = images.sampler.settings();
        let (any, is_whole) = (
            self.expression(Ty::U32.with_lanes(lanes), false),
            !normalised && filter == Filter::Nearest && self.choices.one_in(2),
        );
        let natural = self.out.with_constant(Op::BitwiseAnd, any, if is_whole { 7 } else { 31 });
        let steps = self.out.with_constant(Op::ISub, natural, if is_whole { 2 } else { 8 });
        if is_whole {
            return steps;
        }
        let steps = self.out.op(Op::ConvertSToF, Ty::F32.with_lanes(lanes), &[steps.id]);
        let step: f32 = if normalised { 0.07 } else { 0.3 };
        self.out.with_constant(Op::FMul, steps, step.to_bits().into())
    }

    fn write_texel(&mut self, image: Id, ty: Ty) {
        let (colour, item) = (self.expression(ty, false), self.item_number_as(Ty::U32));
        let colour = self.without_nan(colour);
        let place = [Op::UMod, Op::UDiv].map(|op| self.out.with_constant(op, item, ROW).id);
        let place = self.out.op(Op::CompositeConstruct, Ty::U32.with_lanes(2), &place);
        self.out.effect(Op::ImageWrite, &[image, place.id, colour.id]);
    }
}
