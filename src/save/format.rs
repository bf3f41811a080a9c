//! How a snapshot is written and read.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::format_1;
use super::snapshot::{Pages, Snapshot};
use super::state::{SchedulerState, ScriptState};
use crate::behaviour::{AnchorId, OwnerKey};
use crate::codec::{Bytes, Error, VERSION, check_version};
use crate::collections::Id;
use crate::ecs::saving::Standing;
use crate::host::saving::{Listed, is_in_outline, with_callers_entities};

const FORMAT: &str = "segue snapshot";

/// What the user's serde format sees. All but the entities is encoded by segue, so that every format
/// gives back the very same numbers.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Snapshot")]
struct Envelope {
    #[serde(deserialize_with = "known_format")]
    format: String,
    #[serde(deserialize_with = "known_version")]
    version: u32,
    entities: Vec<OwnerKey>,
    checksum: u32,
    data: Bytes,
}

/// The contents of `Envelope::data`. The scripts are in the order of their numbers.
type Contents = (SchedulerState, Vec<(OwnerKey, Standing)>, Vec<Arc<ScriptState>>);

fn read_whole<T: DeserializeOwned>(bytes: &[u8], entities: Vec<OwnerKey>) -> Option<T> {
    let (count, listed) = (entities.len(), Listed { entities: entities.into(), read: 0.into() });
    let (value, rest) = listed.during(|| postcard::take_from_bytes(bytes)).ok()?;
    (rest.is_empty() && listed.read.get() == count).then_some(value)
}

impl Envelope {
    fn contents(self) -> Option<Contents> {
        if self.version > 1 {
            return read_whole(&self.data.0, self.entities);
        }
        let (scheduler, scripts): (_, Vec<format_1::Script>) =
            read_whole(&self.data.0, self.entities)?;
        let scripts: Vec<_> =
            scripts.into_iter().map(|it| it.convert().map(Arc::new)).collect::<Option<_>>()?;
        // In format 1, taking the snapshot had looked for the entities of the scripts that had not begun.
        let new = scripts.iter().filter(|script| script.is_new());
        let owners = new.filter_map(|script| Some((script.header.owner?, Standing::Missed)));
        Some((scheduler, owners.collect(), scripts))
    }

    fn open(self) -> Result<Snapshot, Error> {
        let damaged = |how| Error::new(format_args!("the snapshot is damaged: {how}"));
        if crc32fast::hash(&self.data.0) != self.checksum {
            return Err(damaged("its checksum does not match"));
        }
        let (scheduler, owners, states) =
            self.contents().ok_or_else(|| damaged("it does not decode"))?;
        let is_in_order = states.is_sorted_by(|a, b| a.header.number < b.header.number)
            && states.last().is_none_or(|last| last.header.number <= scheduler.latest);
        if !(is_in_order && scheduler.is_valid() && states.iter().all(|state| state.is_valid())) {
            return Err(damaged("it holds a value that is out of range"));
        }
        let mut scripts = Pages::default();
        let rows = (1..).filter_map(AnchorId::from_index);
        rows.zip(states).for_each(|(row, state)| scripts.set(row, Some(state)));
        Ok(Snapshot { scheduler, owners, scripts, is_loaded: true })
    }
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let format = Some(String::deserialize(deserializer)?).filter(|format| format == FORMAT);
    format.ok_or_else(|| Error::new("this is not a snapshot of segue's scripts").hand_over())
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    check_version(u32::deserialize(deserializer)?).map_err(Error::hand_over)
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_whole = !is_in_outline();
        let mut scripts = Vec::from_iter(self.scripts.iter().filter(|_| is_whole).map(|it| it.1));
        scripts.sort_unstable_by_key(|script| script.header.number);
        let (listed, contents) = (Listed::default(), (&self.scheduler, &self.owners, scripts));
        let bytes =
            listed.during(|| postcard::to_allocvec(&contents)).map_err(ser::Error::custom)?;
        let envelope = Envelope {
            format: FORMAT.to_owned(),
            version: VERSION,
            entities: listed.entities.take(),
            checksum: crc32fast::hash(&bytes),
            data: Bytes(bytes),
        };
        with_callers_entities(|| envelope.serialize(serializer)).map_err(ser::Error::custom)?
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let envelope = with_callers_entities(|| Envelope::deserialize(deserializer));
        envelope.map_err(Error::hand_over)??.open().map_err(Error::hand_over)
    }
}
