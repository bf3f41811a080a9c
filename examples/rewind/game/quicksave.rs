//! Writing the game to a file, and reading it back.

use super::{Game, Status};
use segue::save::{self, Problem, Snapshot, Unsaved};
use std::{error::Error, fs, io::Write, path::Path};

impl Game {
    /// Saves the game. If that fails, an older save at `path` is kept.
    pub fn save(&mut self, path: &Path) -> Result<(), Box<dyn Error>> {
        if self.status().hit {
            return Err("you have been hit, so rewind first".into());
        }
        let state = (Snapshot::take(&mut self.world, &self.resources)?, self.status());
        let json = serde_json::to_vec(&save::with_world(&state, &self.world, &self.registry))?;

        let temporary = path.with_added_extension("tmp");
        let written = write_to_disk(&temporary, &save::add_checksum(json));
        written.and_then(|()| fs::rename(&temporary, path)).map_err(|error| {
            fs::remove_file(&temporary).ok();
            error.into()
        })
    }

    /// Loads a save, and lists the scripts that could not be brought back exactly. After an error the
    /// game is untouched.
    pub fn load(&mut self, path: &Path) -> Result<Vec<Problem>, Box<dyn Error>> {
        let file = fs::read(path)?;
        let mut json = serde_json::Deserializer::from_slice(save::verify_checksum(&file)?);
        let ((scripts, status), world): ((Snapshot, Status), _) =
            save::load_with_world(&mut json, &self.registry)?;

        // Nothing can fail from here on.
        self.history.clear();
        self.world = world;
        self.resources.insert(status);
        Ok(scripts.restore(&mut self.world, &mut self.resources, Unsaved::Stop))
    }
}

fn write_to_disk(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}
