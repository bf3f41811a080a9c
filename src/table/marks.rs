use super::vec_bytes;

/// A bit for each place of a [`Lists`](super::Lists).
///
/// Where a method takes `count` places from `place` on, that is at least one, and all in one chunk.
#[derive(Default)]
pub(crate) struct Marks(Vec<u64>);

const _: () = assert!(super::CHUNK_ITEMS == u64::BITS as usize);

/// The word that holds the places, their bits in it, and the position of the first.
#[inline(always)]
fn locate(place: u32, count: u32) -> (usize, u64, u32) {
    let offset = place % u64::BITS;
    ((place / u64::BITS) as usize, u64::MAX >> (u64::BITS - count) << offset, offset)
}

impl Marks {
    #[inline]
    pub fn set(&mut self, place: u32, count: u32) {
        let (word, bits, _) = locate(place, count);
        if word >= self.0.len() {
            std::hint::cold_path();
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= bits;
    }

    /// Their bits, with that of `place` lowest.
    #[inline]
    pub fn get(&self, place: u32, count: u32) -> u64 {
        let (word, bits, offset) = locate(place, count);
        self.0.get(word).map_or(0, |word| (word & bits) >> offset)
    }

    /// The first marked places that lie together in the chunk of `place`: the first, and how many.
    #[inline]
    pub fn first_span(&self, place: u32) -> Option<(u32, u32)> {
        let word = *self.0.get((place / u64::BITS) as usize).filter(|word| **word != 0)?;
        let offset = word.trailing_zeros();
        Some((place / u64::BITS * u64::BITS + offset, (word >> offset).trailing_ones()))
    }

    /// Like `get`, and clears them.
    #[inline]
    pub fn take(&mut self, place: u32, count: u32) -> u64 {
        let (marks, (word, bits, _)) = (self.get(place, count), locate(place, count));
        if let Some(word) = self.0.get_mut(word) {
            *word &= !bits;
        }
        marks
    }

    /// Holds room for exactly this many places.
    pub fn fit(&mut self, places: usize) {
        self.0.resize(places.div_ceil(u64::BITS as usize), 0);
        self.0.shrink_to_fit();
    }

    pub fn bytes(&self) -> usize {
        vec_bytes(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_reach_both_ends_of_a_chunk() {
        let mut marks = Marks::default();
        marks.set(64, 64);
        marks.set(191, 1);
        assert_eq!(marks.take(65, 2), 0b11);
        assert_eq!(marks.get(64, 64), !0b110);
        assert_eq!(
            [64, 128, 0].map(|at| marks.first_span(at)),
            [Some((64, 1)), Some((191, 1)), None]
        );
        assert_eq!(marks.get(189, 3), 0b100);
        assert_eq!((marks.get(0, 64), marks.take(640, 1)), (0, 0));
    }
}
