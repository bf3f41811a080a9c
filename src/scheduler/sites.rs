//! Numbers each pair of a frame type and the line that starts it, so that a slot holds four bytes.

use std::panic::Location;

use rustc_hash::FxHashMap;

use super::frames::FrameType;
use crate::pool::Pool;
use crate::table::{NIL, vec_bytes};

const RECENT: usize = 128;

/// Of a frame type and of a location.
type Addresses = (usize, usize);

pub(super) struct Site {
    pub frame_type: &'static FrameType,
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
        let key = (std::ptr::from_ref(frame_type).addr(), std::ptr::from_ref(location).addr());
        let line = (key.0 / 8 + key.1 / 8) % RECENT;
        match self.recent[line] {
            (known, found) if known == key => found,
            _ => self.look_up(frame_type, location, pool, key, line),
        }
    }

    #[cold]
    fn look_up(
        &mut self,
        frame_type: &'static FrameType,
        location: &'static Location<'static>,
        pool: &mut Pool,
        key: Addresses,
        line: usize,
    ) -> (u32, u32) {
        let site = *self.by_address.entry(key).or_insert_with(|| {
            let class = pool.class_of(frame_type.layout);
            self.all.push(Site { frame_type, location, class, last_list: (NIL, super::NO_PHASE) });
            self.all.len() as u32 - 1
        });
        self.recent[line] = (key, (site, self.all[site as usize].class));
        self.recent[line].1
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
