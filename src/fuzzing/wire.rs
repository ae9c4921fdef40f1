//! How images and samplers travel to a worker. They are made again by their constructors, so no
//! text can give one that is invalid.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(super) mod layout {
    use super::*;
    use crate::{ImageFormat, ImageLayout, ImageShape};

    pub(in crate::fuzzing) fn serialize<S: Serializer>(
        layout: &ImageLayout,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        let sizes: Vec<_> = layout.shape().axes().iter().map(|&axis| layout.size()[axis]).collect();
        let pitches = [layout.row_pitch(), layout.slice_pitch()];
        (layout.shape(), layout.format().to_string(), sizes, pitches).serialize(out)
    }

    pub(in crate::fuzzing) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<ImageLayout, D::Error> {
        let (shape, name, sizes, [row, slice]) =
            <(ImageShape, String, Vec<usize>, [usize; 2])>::deserialize(from)?;
        let format = ImageFormat::all().find(|format| format.to_string() == name);
        let format = format.ok_or_else(|| Error::custom(format!("{name} is no image format")))?;
        let layout = ImageLayout::new(shape, format, &sizes);
        layout.and_then(|layout| layout.with_pitches(row, slice)).map_err(Error::custom)
    }
}

pub(super) mod sampler {
    use super::*;
    use crate::Sampler;

    pub(in crate::fuzzing) fn serialize<S: Serializer>(
        sampler: &Sampler,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        sampler.bits().serialize(out)
    }

    pub(in crate::fuzzing) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Sampler, D::Error> {
        let bits = u32::deserialize(from)?;
        let sampler = Sampler::all().find(|sampler| sampler.bits() == bits);
        sampler.ok_or_else(|| Error::custom(format!("{bits} is no sampler")))
    }
}
