//! How a snapshot is written and read, and the checksum for a whole file.

use std::sync::Arc;

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::Error;
use super::format_1;
use super::snapshot::{Pages, Snapshot};
use super::state::{SchedulerState, ScriptState};
use crate::behaviour::{AnchorId, OwnerKey};
use crate::collections::Id;
use crate::ecs::saving::Data;

const FORMAT: &str = "segue snapshot";
const VERSION: u32 = 2;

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
    data: serdect::slice::HexLowerOrBin,
}

/// The contents of `Envelope::data`. The scripts are in the order of their numbers.
type Contents = (SchedulerState, Vec<Arc<ScriptState>>);

fn contents(data: &mut Data, version: u32) -> Option<Contents> {
    if version > 1 {
        return data.read_whole();
    }
    let (scheduler, scripts): (_, Vec<format_1::Script>) = data.read_whole()?;
    let scripts = scripts.into_iter().map(|script| script.convert().map(Arc::new));
    Some((scheduler, scripts.collect::<Option<_>>()?))
}

fn known_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let format = Some(String::deserialize(deserializer)?).filter(|format| format == FORMAT);
    format.ok_or_else(|| D::Error::custom("this is not a snapshot of segue's scripts"))
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        known @ 1..=VERSION => Ok(known),
        other => Err(D::Error::custom(format_args!(
            "the snapshot has format {other}, and this release of segue reads formats 1 to {VERSION}; \
             a newer release may have written it"
        ))),
    }
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut scripts, mut data) =
            (Vec::from_iter(self.scripts.iter().map(|(_, script)| script)), Data::default());
        scripts.sort_unstable_by_key(|script| script.header.number);
        data.push(&(&self.scheduler, scripts)).map_err(S::Error::custom)?;
        let (Data { bytes, entities }, format) = (data, FORMAT.to_owned());
        let checksum = crc32fast::hash(&bytes);
        Envelope { format, version: VERSION, entities, checksum, data: bytes.into() }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Envelope { version, entities, checksum, data, .. } =
            Envelope::deserialize(deserializer)?;
        let damaged = |how| D::Error::custom(format_args!("the snapshot is damaged: {how}"));
        let mut data = Data { bytes: data.into(), entities };
        if crc32fast::hash(&data.bytes) != checksum {
            return Err(damaged("its checksum does not match"));
        }
        let (scheduler, states) =
            contents(&mut data, version).ok_or_else(|| damaged("it does not decode"))?;
        let is_in_order = states.is_sorted_by(|a, b| a.header.number < b.header.number)
            && states.last().is_none_or(|last| last.header.number <= scheduler.latest);
        if !(is_in_order && scheduler.is_valid() && states.iter().all(|state| state.is_valid())) {
            return Err(damaged("it holds a value that is out of range"));
        }
        let mut scripts = Pages::default();
        let rows = (1..).filter_map(AnchorId::from_index);
        rows.zip(states).for_each(|(row, state)| scripts.set(row, Some(state)));
        Ok(Self { scheduler, scripts })
    }
}

fn checksum_line(contents: &[u8]) -> String {
    format!("\ncrc32 {:08x}\n", crc32fast::hash(contents))
}

/// Ends the bytes of a file with a line of text that holds their checksum. See [`verify_checksum`].
#[must_use]
pub fn add_checksum(mut file: Vec<u8>) -> Vec<u8> {
    file.extend(checksum_line(&file).bytes());
    file
}

/// Gives the bytes that were passed to [`add_checksum`].
///
/// legion does not check a world, nor the entities in a [`Snapshot`]. This covers the whole file.
///
/// # Errors
///
/// If the file has been cut short or changed, or has no checksum.
pub fn verify_checksum(file: &[u8]) -> Result<&[u8], Error> {
    let (contents, line) = file.split_at(file.len().saturating_sub(checksum_line(&[]).len()));
    let why = "the file is damaged, cut short, or not a saved game: its checksum does not match";
    if line == checksum_line(contents).as_bytes() { Ok(contents) } else { Err(Error(why.into())) }
}
