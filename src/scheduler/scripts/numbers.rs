//! Hands out the numbers of scripts.

use crate::behaviour::ScriptNumber;
use crate::scheduler::Parts;

fn random() -> u64 {
    getrandom::u64().expect("the system gives no random numbers")
}

impl Parts {
    /// A number for a new script. They begin at random, so that a script from another process's save does not
    /// take over the id of one of this process's.
    pub fn next_script_number(&self) -> ScriptNumber {
        let first = || random() >> 12;
        let latest = &self.scripts.latest;
        latest.update(|ScriptNumber(latest)| {
            ScriptNumber(if latest == 0 { first() } else { latest } + 1)
        });
        latest.get()
    }

    pub fn latest_script_number(&self) -> ScriptNumber {
        self.scripts.latest.get()
    }

    /// Has new scripts come after a number from a save. The process that wrote the save went on from that number
    /// too, so this leaves a random gap.
    pub fn pass_script_number(&self, saved: ScriptNumber) {
        if saved > self.scripts.latest.get() {
            let gap = random() >> 32;
            self.scripts.latest.set(ScriptNumber(saved.0 + gap));
        }
    }
}
