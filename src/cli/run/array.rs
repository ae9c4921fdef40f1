//! The contents of a buffer, with what is known about its type and shape.

use std::borrow::Cow;
use std::path::Path;

use super::element::Element;
use super::{mismatch, npy, png};
use crate::error::{Error, Result};
use crate::object::files::failure;

pub(super) struct Array {
    /// Little-endian, and in C order.
    pub(super) bytes: Vec<u8>,
    /// What it is printed as. For records, it is bytes.
    pub(super) element: Element,
    /// The type as NumPy's header spells it.
    pub(super) descr: String,
    pub(super) shape: Vec<usize>,
}

impl Array {
    /// A one-dimensional array.
    pub(super) fn flat(element: Element, bytes: Vec<u8>) -> Self {
        let order = if element.size == 1 { '|' } else { '<' };
        let descr = format!("'{order}{}{}'", element.letter(), element.size);
        Self { shape: vec![bytes.len() / element.size], bytes, element, descr }
    }

    pub(super) fn zeros(element: Element, shape: Vec<usize>) -> Result<Self> {
        let size = shape.iter().try_fold(element.size, |size, &length| size.checked_mul(length));
        let bytes = size.and_then(|size| bytemuck::try_zeroed_vec(size).ok());
        let bytes =
            bytes.ok_or_else(|| Error::limit("there is not enough memory for so many zeros"))?;
        Ok(Self { shape, ..Self::flat(element, bytes) })
    }

    /// The elements of a one-dimensional array in another shape.
    pub(super) fn with_shape(self, shape: Vec<usize>) -> Result<Self> {
        let count = self.shape[0];
        if shape.iter().copied().try_fold(1, usize::checked_mul) != Some(count) {
            return Err(mismatch(format!("{count} elements do not fill the shape {shape:?}")));
        }
        Ok(Self { shape, ..self })
    }

    /// Reads a NumPy array or a PNG, or else raw bytes.
    pub(super) fn read(path: &Path, raw_element: Element) -> Result<Self> {
        let bytes = read_file(path)?;
        if is_named(path, "npy") || npy::recognises(&bytes) {
            npy::decode(bytes)
        } else if is_named(path, "png") || png::recognises(&bytes) {
            png::decode(&bytes)
        } else {
            Self::raw(raw_element, bytes)
        }
    }

    pub(super) fn raw(element: Element, bytes: Vec<u8>) -> Result<Self> {
        if !bytes.len().is_multiple_of(element.size) {
            return Err(mismatch(format!(
                "its {} bytes are not a whole number of {element}",
                bytes.len()
            )));
        }
        Ok(Self::flat(element, bytes))
    }

    /// What a file of this name holds for it.
    pub(super) fn file_contents(&self, path: &Path) -> Result<Cow<'_, [u8]>> {
        if is_named(path, "png") {
            return png::encode(self).map(Cow::from).map_err(|error| error.within(path.display()));
        }
        Ok(if is_named(path, "npy") {
            npy::encode(self).into()
        } else {
            self.bytes.as_slice().into()
        })
    }

    /// Its elements, or the first and last few if there are more than `most`.
    pub(super) fn text(&self, most: usize) -> String {
        let join = |bytes: &[u8]| {
            bytes
                .chunks(self.element.size)
                .map(|bytes| self.element.show(bytes))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (count, end) = (self.bytes.len() / self.element.size, 8 * self.element.size);
        if count <= most {
            return join(&self.bytes);
        }
        let (first, last) = (join(&self.bytes[..end]), join(&self.bytes[self.bytes.len() - end..]));
        format!("{first} ... {last} ({count} elements; --print shows all)")
    }
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| failure("read", path, &cause))
}

fn is_named(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}

/// Reads `640,480` or `640x480`. A size such as `0x10` is refused, since it could mean either.
pub(super) fn parse_shape(text: &str) -> Option<Vec<usize>> {
    let sizes = text.split([',', 'x']).map(|size| size.trim().parse().ok());
    sizes
        .collect::<Option<_>>()
        .filter(|_| !text.split(',').any(|size| size.trim().starts_with("0x")))
}
