//! Numbers each pair of a frame type and the line that starts it, so that a slot holds four bytes.

use std::any::TypeId;
use std::panic::Location;

use rustc_hash::FxHashMap;

use super::frames::{FrameType, ResumeFn};
use crate::pool::Pool;
use crate::table::{NIL, hash_of, vec_bytes};

const RECENT: usize = 256;

/// Of a frame type and of a location.
type Addresses = (usize, usize);

#[inline(always)]
fn addresses(frame_type: &FrameType, location: &Location<'_>) -> Addresses {
    (std::ptr::from_ref(frame_type).addr(), std::ptr::from_ref(location).addr())
}

/// Where in `recent` a site goes. The compiler mostly knows these values, so the hash folds away.
#[inline(always)]
fn line(frame_type: &FrameType, location: &Location<'_>) -> usize {
    hash_of((frame_type.id, location.line(), location.column())) as usize % RECENT
}

/// One cache line, with a copy of what a call or a return needs from the frame type.
#[repr(align(64))]
pub(super) struct Site {
    pub frame_type: &'static FrameType,
    pub resume: ResumeFn,
    pub id: TypeId,
    pub location: &'static Location<'static>,
    pub class: u32,
    /// The run list that its frames last joined, and that list's phase.
    pub last_list: (u32, u8),
}

/// Keyed by address. Equal types or lines may then get two sites, which nothing can observe.
pub(super) struct Sites {
    all: Vec<Site>,
    by_address: FxHashMap<Addresses, u32>,
    recent: [(Addresses, (u32, u32)); RECENT],
}

impl Default for Sites {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            by_address: FxHashMap::default(),
            recent: [((0, 0), (NIL, NIL)); RECENT],
        }
    }
}

impl Sites {
    /// The site's number and its pool class.
    #[inline(always)]
    pub fn intern(
        &mut self,
        frame_type: &'static FrameType,
        location: &'static Location<'static>,
        pool: &mut Pool,
    ) -> (u32, u32) {
        self.recall(frame_type, location)
            .unwrap_or_else(|| self.look_up(frame_type, location, pool))
    }

    /// Like `intern`, if the site was used lately.
    #[inline(always)]
    pub fn recall(&self, frame_type: &FrameType, location: &Location<'_>) -> Option<(u32, u32)> {
        let (known, found) = self.recent[line(frame_type, location)];
        (known == addresses(frame_type, location)).then_some(found)
    }

    #[cold]
    fn look_up(
        &mut self,
        frame_type: &'static FrameType,
        location: &'static Location<'static>,
        pool: &mut Pool,
    ) -> (u32, u32) {
        let (key, line) = (addresses(frame_type, location), line(frame_type, location));
        let site = *self.by_address.entry(key).or_insert_with(|| {
            let class = pool.class_of(frame_type.layout, frame_type.id);
            let FrameType { resume, id, .. } = *frame_type;
            let last_list = (NIL, super::NO_PHASE);
            self.all.push(Site { frame_type, resume, id, location, class, last_list });
            self.all.len() as u32 - 1
        });
        self.recent[line] = (key, (site, self.all[site as usize].class));
        self.recent[line].1
    }

    /// # Safety
    ///
    /// `site` came from `intern` on this table, as that of every frame did.
    #[inline(always)]
    pub unsafe fn known(&self, site: u32) -> &Site {
        // SAFETY: as the caller promises, and no site is ever removed.
        unsafe { self.all.get_unchecked(site as usize) }
    }

    pub fn reserve(&mut self, sites: usize) {
        self.all.reserve(sites.saturating_sub(self.all.len()));
        self.by_address.reserve(sites.saturating_sub(self.all.len()));
    }

    pub fn bytes(&self) -> usize {
        vec_bytes(&self.all) + self.by_address.capacity() * 25
    }
}

impl std::ops::Index<u32> for Sites {
    type Output = Site;

    #[inline]
    fn index(&self, site: u32) -> &Site {
        &self.all[site as usize]
    }
}

impl std::ops::IndexMut<u32> for Sites {
    #[inline]
    fn index_mut(&mut self, site: u32) -> &mut Site {
        &mut self.all[site as usize]
    }
}
