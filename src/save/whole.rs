//! What the save of a whole game has on every host: its scripts, what it has left out, and its file.

#[cfg(any(unix, windows))]
use std::{io::Write, path::Path};

use serde::{Deserialize, Serialize};

use super::others::left_out;
use super::report::{Cause, Problem};
use super::snapshot::Snapshot;
use crate::behaviour::OwnerKey;
use crate::codec::Error;
use crate::ecs::Coroutines;
use crate::ecs::saving::between_frames;
use crate::host::{World, entity_of, key_of};

/// Something that a save has left out, so that its load can say so too. This is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(crate) struct LeftOut {
    kind: LeftOutKind,
    name: String,
    owner: Option<OwnerKey>,
    detail: String,
}

#[derive(Serialize, Deserialize)]
enum LeftOutKind {
    Coroutine,
    Hold,
    #[cfg(segue_tables)]
    Component,
    #[cfg(segue_host = "bevy")]
    Entity,
}

impl From<&Problem> for LeftOut {
    fn from(Problem { name, owner, cause, detail, .. }: &Problem) -> Self {
        let kind = match cause {
            Cause::UnsavedHold => LeftOutKind::Hold,
            #[cfg(segue_tables)]
            Cause::UnknownComponent => LeftOutKind::Component,
            #[cfg(segue_host = "bevy")]
            Cause::UnsavedEntity => LeftOutKind::Entity,
            _ => LeftOutKind::Coroutine,
        };
        Self { kind, name: name.clone(), owner: owner.map(key_of), detail: detail.clone() }
    }
}

impl From<LeftOut> for Problem {
    fn from(LeftOut { kind, name, owner, detail }: LeftOut) -> Self {
        let cause = match kind {
            LeftOutKind::Coroutine => Cause::NotAScript,
            LeftOutKind::Hold => Cause::UnsavedHold,
            #[cfg(segue_tables)]
            LeftOutKind::Component => Cause::UnknownComponent,
            #[cfg(segue_host = "bevy")]
            LeftOutKind::Entity => Cause::UnsavedEntity,
        };
        Self { name, id: None, owner: owner.map(entity_of), cause, detail }
    }
}

/// Takes a snapshot, and lists the coroutines and the holds that it leaves out.
pub(crate) fn take_scripts(
    co: &mut Coroutines,
    world: &World,
) -> Result<(Snapshot, Vec<Problem>), Error> {
    between_frames(co, world, |scheduler, skips, owners| {
        Snapshot::of(scheduler, skips, owners).map(|snapshot| (snapshot, left_out(scheduler)))
    })?
}

/// Replaces a file atomically with the bytes of a save, and passes on its problems.
#[cfg(any(unix, windows))]
pub(crate) fn write_file(
    path: &Path,
    (bytes, problems): (Vec<u8>, Vec<Problem>),
) -> Result<Vec<Problem>, Error> {
    let written = atomic_write_file::AtomicWriteFile::open(path).and_then(|mut file| {
        file.write_all(&bytes)?;
        file.commit()
    });
    written.map_err(|error| {
        Error::new(error).within(format_args!("cannot write {}", path.display()))
    })?;
    Ok(problems)
}

/// Gives `load` the bytes of a file, and has any error name that.
#[cfg(any(unix, windows))]
pub(crate) fn read_file<R>(
    path: &Path,
    load: impl FnOnce(&[u8]) -> Result<R, Error>,
) -> Result<R, Error> {
    let loaded = std::fs::read(path).map_err(Error::new).and_then(|bytes| load(&bytes));
    loaded.map_err(|error| error.within(format_args!("cannot load {}", path.display())))
}
