//! Saves a whole game in one call, and loads it in another.

#[cfg(any(unix, windows))]
use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::codec::{Error, Reader, Writer, add_checksum, begin_file, open_file};
use crate::ecs::saving::between_frames;
use crate::ecs::{Coroutines, Target};
use crate::host::frame::Holder;
use crate::host::game::Game;
use crate::save::Problem;
use crate::save::restore::{Unsaved, replay_all_in};
use crate::save::snapshot::Snapshot;
use crate::save::whole::{self, LeftOut};

/// Reads the scripts as an `S`, and then the game.
fn read<S: DeserializeOwned, G: DeserializeOwned>(file: &[u8]) -> Result<(S, G), Error> {
    let mut reader = Reader::new(open_file(file)?);
    let scripts = S::deserialize(&mut reader)?;
    let game = G::deserialize(&mut reader)
        .map_err(|error| error.within("cannot load the game's state"))?;
    Ok((scripts, game))
}

/// Saving and loading. Call these between frames.
///
/// The format is CBOR. It is exact and checksummed, and has the names of fields, so a patch may reorder those, widen their numbers,
/// remove them, and add ones that have a `#[serde(default)]`.
impl Coroutines {
    /// Saves the game to a file, and lists what it had to leave out. It replaces an old file atomically, so that a full disk or a
    /// power cut leaves that as it was.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or as for [`save_bytes`](Self::save_bytes).
    #[cfg(any(unix, windows))]
    pub fn save<G: Game + Serialize + DeserializeOwned>(
        &mut self,
        path: impl AsRef<Path>,
        game: &G,
    ) -> Result<Vec<Problem>, Error> {
        whole::write_file(path.as_ref(), self.save_bytes(game)?)
    }

    /// Like [`load_bytes`](Self::load_bytes), from a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as for `load_bytes`.
    #[cfg(any(unix, windows))]
    pub fn load<G: Game + DeserializeOwned>(
        &mut self,
        path: impl AsRef<Path>,
        game: &mut G,
    ) -> Result<Vec<Problem>, Error> {
        whole::read_file(path.as_ref(), |bytes| self.load_bytes(bytes, game))
    }

    /// Saves the game's state, the scripts and the clocks to bytes. It lists what it had to leave out: the coroutines that are not
    /// scripts, unless they are [`cosmetic`](crate::Start::cosmetic), and the holds that no script has taken.
    ///
    /// # Errors
    ///
    /// If the state cannot be serialised or read back, if a script uses a tag or a phase that is not registered, or if one waits
    /// for a coroutine that is not a script.
    pub fn save_bytes<G: Game + Serialize + DeserializeOwned>(
        &mut self,
        game: &G,
    ) -> Result<(Vec<u8>, Vec<Problem>), Error> {
        let ((snapshot, problems), mut bytes) = (whole::take_scripts(self, game)?, begin_file()?);
        let mut writer = Writer::new(&mut bytes);
        (snapshot, Vec::from_iter(problems.iter().map(LeftOut::from))).serialize(&mut writer)?;
        game.serialize(&mut writer)
            .map_err(|error| error.within("cannot save the game's state"))?;
        let bytes = add_checksum(bytes);
        // serde can write values that it cannot read back, and those must not replace a good save.
        read::<IgnoredAny, G>(&bytes).map_err(|error| error.within("the save would not load"))?;
        Ok((bytes, problems))
    }

    /// Replaces the running game with a saved one, and lists what could not be brought back exactly. That includes what the save
    /// had left out. It first stops every coroutine, and runs their cleanups on the old game.
    ///
    /// # Errors
    ///
    /// If the bytes are damaged, foreign or from a newer release, or if the state no longer decodes. The running game has then
    /// not been touched.
    pub fn load_bytes<G: Game + DeserializeOwned>(
        &mut self,
        bytes: &[u8],
        game: &mut G,
    ) -> Result<Vec<Problem>, Error> {
        between_frames(self, game, |_, _, _| ())?;
        let ((snapshot, left_out), loaded): ((Snapshot, Vec<LeftOut>), G) = read(bytes)?;
        self.stop_now(game, Target::all());
        *game = loaded;
        let problems = snapshot.restore_in(&mut Holder { co: self, world: game }, Unsaved::Stop);
        Ok(left_out.into_iter().map(Problem::from).chain(problems).collect())
    }

    /// For tests: forgets every script and replays it, as a load would. Call it after each frame.
    ///
    /// The game must then play exactly as it does without this, and there must be no problems. If it does not, a script depends
    /// on something that is neither in its checkpoint nor in its journal.
    ///
    /// # Errors
    ///
    /// If the scripts cannot be saved, as for [`save_bytes`](Self::save_bytes).
    pub fn replay_all(&mut self, game: &mut dyn Game) -> Result<Vec<Problem>, Error> {
        replay_all_in(&mut Holder { co: self, world: game })
    }
}
