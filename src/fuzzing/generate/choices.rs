//! The source of a generator's decisions: a seed, or the bytes of a coverage-guided fuzzer.

/// A stream of decisions. The lowest answer to each question is the simplest.
pub(crate) enum Choices<'a> {
    /// The state of SplitMix64, which is spelled out here so that a seed means the same for ever.
    Seeded(u64),
    /// What is left of the bytes. After them, every answer is 0.
    Bytes(&'a [u8]),
}

impl Choices<'_> {
    fn take(&mut self, bytes: usize) -> u64 {
        match self {
            Self::Seeded(state) => {
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
                mixed ^ mixed >> 31
            }
            Self::Bytes(rest) => (0..bytes).fold(0, |word, _| {
                word << 8 | u64::from(rest.split_off_first().copied().unwrap_or(0))
            }),
        }
    }

    pub(crate) fn bits(&mut self) -> u64 {
        self.take(8)
    }

    /// A number below `end`, which is at least 1.
    pub(crate) fn below(&mut self, end: usize) -> usize {
        (self.take(if end <= 256 { 1 } else { 4 }) % end as u64) as usize
    }

    /// True about once in `times`.
    pub(crate) fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    pub(crate) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// One of the options, if there are any.
    pub(crate) fn any<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        (!options.is_empty()).then(|| options.swap_remove(self.below(options.len())))
    }

    /// An option, chosen in proportion to its weight. The first has a weight above 0.
    pub(crate) fn weighted<T: Copy>(&mut self, options: &[(usize, T)]) -> T {
        let mut left = self.below(options.iter().map(|option| option.0).sum());
        let reached =
            |option: &&(usize, T)| left.checked_sub(option.0).map(|rest| left = rest).is_none();
        options.iter().find(reached).unwrap_or(&options[0]).1
    }
}
