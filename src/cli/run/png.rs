//! PNG files, as arrays of height by width by channels.
//!
//! Samples are taken as they are stored. Gamma and colour profiles are not applied.

use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

use super::array::Array;
use super::element::{Class, Element};
use super::mismatch;
use crate::error::{Error, Result};

pub(super) fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x89PNG\r\n\x1a\n")
}

/// Every kind of PNG becomes red, green, blue and alpha, of 8 or 16 bits each.
pub(super) fn decode(file: &[u8]) -> Result<Array> {
    if !recognises(file) {
        return Err(Error::invalid("this is not a PNG file; convert it to one"));
    }
    let damaged = |cause| Error::invalid(format!("the PNG file cannot be read: {cause}"));
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND | Transformations::ALPHA);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let bytes = reader.output_buffer_size().and_then(|size| bytemuck::try_zeroed_vec(size).ok());
    let mut bytes =
        bytes.ok_or_else(|| Error::limit("there is not enough memory for the picture"))?;
    let frame = reader.next_frame(&mut bytes).map_err(damaged)?;
    bytes.truncate(frame.buffer_size());

    let size = if frame.bit_depth == BitDepth::Sixteen { 2 } else { 1 };
    swap_bytes(&mut bytes, size);
    if frame.color_type == ColorType::GrayscaleAlpha {
        let spread =
            bytes.chunks(2 * size).flat_map(|pixel| [&pixel[..size], &pixel[..size], pixel]);
        bytes = spread.flatten().copied().collect();
    }
    let shape = vec![frame.height as usize, frame.width as usize, 4];
    Ok(Array { shape, ..Array::flat(Element { class: Class::Unsigned, size }, bytes) })
}

/// Floats from 0 to 1 are written with 16 bits.
pub(super) fn encode(array: &Array) -> Result<Vec<u8>> {
    let (height, width, colour) = match array.shape[..] {
        [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
        [height, width, 2] => (height, width, ColorType::GrayscaleAlpha),
        [height, width, 3] => (height, width, ColorType::Rgb),
        [height, width, 4] => (height, width, ColorType::Rgba),
        ref shape => {
            return Err(mismatch(format!(
                "a PNG holds height by width by up to 4 channels, not {shape:?}; save to *.npy"
            )));
        }
    };
    let quantise = |x: f32| ((x * 65535.0).round_ties_even() as u16).to_le_bytes();
    let mut samples: Vec<u8> = match (array.element.class, array.element.size) {
        (Class::Unsigned, 1 | 2) => array.bytes.clone(),
        (Class::Float, 2) => {
            let halves = array.bytes.as_chunks().0.iter().map(|&x| half::f16::from_le_bytes(x));
            halves.flat_map(|x| quantise(x.to_f32())).collect()
        }
        (Class::Float, 4) => array
            .bytes
            .as_chunks()
            .0
            .iter()
            .flat_map(|&x| quantise(f32::from_le_bytes(x)))
            .collect(),
        _ => {
            let element = array.element;
            return Err(mismatch(format!("a PNG cannot hold {element}; save to *.npy")));
        }
    };
    let size = array.element.size.min(2);
    swap_bytes(&mut samples, size);

    let mut file = Vec::new();
    let [width, height] = [width, height].map(|length| u32::try_from(length).unwrap_or(0));
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(colour);
    encoder.set_depth(if size == 2 { BitDepth::Sixteen } else { BitDepth::Eight });
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(&samples)?;
        writer.finish()
    });
    written.map_err(|cause| mismatch(format!("this array cannot be a PNG: {cause}")))?;
    Ok(file)
}

/// PNG is big-endian.
fn swap_bytes(samples: &mut [u8], size: usize) {
    samples.chunks_mut(size).for_each(<[u8]>::reverse);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(colour: ColorType, depth: BitDepth, row: &[u8]) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, 2, 1);
        encoder.set_color(colour);
        encoder.set_depth(depth);
        if colour == ColorType::Indexed {
            encoder.set_palette(&[1, 2, 3, 4, 5, 6][..]);
            encoder.set_trns(&[9][..]);
        }
        encoder.write_header().unwrap().write_image_data(row).unwrap();
        file
    }

    #[test]
    fn every_kind_of_png_becomes_four_channels_and_is_written_back() {
        use {BitDepth::*, ColorType::*};
        let files = [
            (file(Grayscale, One, &[0x40]), "0 0 0 255 255 255 255 255"),
            (file(Grayscale, Sixteen, &[1, 0, 0, 2]), "256 256 256 65535 2 2 2 65535"),
            (file(GrayscaleAlpha, Eight, &[1, 2, 3, 4]), "1 1 1 2 3 3 3 4"),
            (file(Indexed, Two, &[0x40]), "4 5 6 255 1 2 3 9"),
            (file(Rgb, Eight, &[1, 2, 3, 4, 5, 6]), "1 2 3 255 4 5 6 255"),
            (file(Rgba, Eight, &[1, 2, 3, 4, 5, 6, 7, 8]), "1 2 3 4 5 6 7 8"),
        ];
        for (bytes, text) in files {
            let array = decode(&bytes).unwrap();
            assert_eq!((array.text(99).as_str(), &array.shape[..]), (text, &[1, 2, 4][..]));
            assert_eq!(decode(&encode(&array).unwrap()).unwrap().bytes, array.bytes);
        }
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        let whole = file(ColorType::Rgb, BitDepth::Eight, &[1, 2, 3, 4, 5, 6]);
        let trailer = 12;
        assert!((0..whole.len() - trailer).all(|end| decode(&whole[..end]).is_err()));
    }
}
