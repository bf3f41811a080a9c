//! Gives the entities in a snapshot new ids.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::snapshot::Snapshot;
use crate::behaviour::OwnerKey;
use crate::codec::Error;
use crate::host::saving::Listed;

/// A copy of `value` with its entities mapped, unless that changes none of them.
fn mapped<T: Serialize + DeserializeOwned>(
    value: &T,
    map: &mut impl FnMut(OwnerKey) -> OwnerKey,
) -> Result<Option<T>, Error> {
    let listed = Listed::default();
    let bytes = listed.during(|| postcard::to_allocvec(value)).map_err(Error::new)?;
    let old = listed.entities.take();
    let new = Vec::from_iter(old.iter().copied().map(map));
    if new == old {
        return Ok(None);
    }
    listed.entities.replace(new);
    listed.during(|| postcard::from_bytes(&bytes)).map(Some).map_err(Error::new)
}

impl Snapshot {
    /// The scripts that mention none of the entities that change stay shared with other snapshots.
    pub(crate) fn map_entities(
        &mut self,
        mut map: impl FnMut(OwnerKey) -> OwnerKey,
    ) -> Result<(), Error> {
        if let Some(scheduler) = mapped(&self.scheduler, &mut map)? {
            self.scheduler = scheduler;
        }
        self.owners.iter_mut().for_each(|(owner, _)| *owner = map(*owner));
        for (row, script) in self.scripts.clone().iter() {
            if let Some(script) = mapped(&**script, &mut map)? {
                self.scripts.set(row, Some(Arc::new(script)));
            }
        }
        Ok(())
    }
}
