//! The skips that wait for the next pass.

use rustc_hash::FxHashMap;

use super::Skip;
use crate::collections::Storage;
use crate::target::Aim;

#[derive(Default)]
pub(super) struct Deferred {
    waiting: Vec<Skip>,
    /// The positions in `waiting` of those that were asked for inside a skip.
    from_skips: FxHashMap<Aim, usize>,
    /// Those that this pass runs, the next one last.
    due: Vec<Skip>,
}

impl Deferred {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    #[cfg(feature = "save")]
    pub fn waiting(&self) -> &[Skip] {
        &self.waiting
    }

    pub fn push(&mut self, skip: Skip) {
        self.waiting.push(skip);
    }

    /// Like `push`, for one that is asked for inside a skip. If another of those has the same target,
    /// the two become one, and this returns `true`. Otherwise a coroutine that skips itself in every
    /// frame would multiply its skips in each pass.
    pub fn merge(&mut self, skip: Skip) -> bool {
        let at = *self.from_skips.entry(skip.aim).or_insert(self.waiting.len());
        let Some(known) = self.waiting.get_mut(at) else {
            self.push(skip);
            return false;
        };
        known.seconds = known.seconds.max(skip.seconds);
        true
    }

    /// Makes all that are waiting due.
    pub fn admit(&mut self) {
        self.due.extend(self.waiting.drain(..).rev());
        self.from_skips.clear();
    }

    #[inline(always)]
    pub fn pop_due(&mut self) -> Option<Skip> {
        self.due.pop()
    }
}

impl Storage for Deferred {
    fn fit(&mut self, skips: usize) {
        self.waiting.fit(skips);
        self.from_skips.fit(skips);
        self.due.fit(skips);
    }

    fn bytes(&self) -> usize {
        self.waiting.bytes() + self.from_skips.bytes() + self.due.bytes()
    }
}
