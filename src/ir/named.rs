//! Enums whose variants have a spelling in the text form.

/// Declares an enum together with the text name of each variant.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every variant, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The spelling in IR text.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant with this spelling.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }

        impl $crate::ir::named::Suffix for $name {
            fn write(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(out, ".{}", self.name())
            }

            fn read(parts: &mut std::str::Split<'_, char>) -> Option<Self> {
                Self::from_name(parts.next()?)
            }
        }
    };
}

use std::fmt;
use std::str::Split;

/// An immediate of an operation, written after its name as in `icmp.slt` or `extract.2`.
pub(super) trait Suffix: Sized {
    fn write(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result;
    fn read(parts: &mut Split<'_, char>) -> Option<Self>;
}

macro_rules! numeric_suffix {
    ($($number:ty),*) => {$(
        impl Suffix for $number {
            fn write(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(out, ".{self}")
            }

            fn read(parts: &mut Split<'_, char>) -> Option<Self> {
                parts.next()?.parse().ok()
            }
        }
    )*};
}

numeric_suffix!(u8, u32, u64);
