//! The frame around a saved game: `MAGIC`, a sequence of CBOR values of which the first is the version, and the line that
//! `add_checksum` makes.

use serde::{Deserialize, Serialize};

use super::{Error, Reader, Writer, verify_checksum};

/// Its zero byte keeps git and editors from taking the file for text.
const MAGIC: &[u8] = b"segue save\0";

/// The version of the stored format, for snapshots and for whole games.
pub(crate) const VERSION: u32 = 2;

pub(crate) fn check_version(version: u32) -> Result<u32, Error> {
    match version {
        1..=VERSION => Ok(version),
        _ => Err(Error::new(format_args!(
            "the save has format {version}, and this release of segue reads formats 1 to {VERSION}; \
             a newer release may have written it"
        ))),
    }
}

/// The beginning of a file. The caller appends its values, and then calls `add_checksum`.
pub(crate) fn begin_file() -> Result<Vec<u8>, Error> {
    let mut bytes = MAGIC.to_vec();
    VERSION.serialize(&mut Writer::new(&mut bytes))?;
    Ok(bytes)
}

/// Checks a file, and gives the values after its version.
pub(crate) fn open_file(file: &[u8]) -> Result<&[u8], Error> {
    let foreign =
        || Error::new("the file is not a game that segue has saved, or its beginning is damaged");
    if !file.starts_with(&MAGIC[..MAGIC.len().min(file.len())]) {
        return Err(foreign());
    }
    let values = verify_checksum(file)?.strip_prefix(MAGIC).ok_or_else(foreign)?;
    let mut reader = Reader::new(values);
    check_version(u32::deserialize(&mut reader)?)?;
    Ok(&values[reader.position()..])
}
