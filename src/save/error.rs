use std::fmt;

/// Why a snapshot could not be taken, or a file was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    UnregisteredTag(String),
    UnregisteredPhase(String),
    /// A script, and what it waits for.
    UnsavedWait(&'static str, &'static str),
    InFrame,
    WrongChecksum,
}

impl From<Kind> for Error {
    fn from(kind: Kind) -> Self {
        Self(kind)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::UnregisteredTag(tag) => {
                write!(f, "cannot save the tag {tag}; name it with `Coroutines::register_tag`")
            }
            Kind::UnregisteredPhase(phase) => {
                write!(
                    f,
                    "cannot save the phase `{phase}`; add it with `Coroutines::register_phase`"
                )
            }
            Kind::UnsavedWait(script, wait) => {
                write!(f, "cannot save the script `{script}`: it waits for {wait}")
            }
            Kind::InFrame => f.write_str(
                "a snapshot cannot be taken by a system or a post; take it between frames",
            ),
            Kind::WrongChecksum => f.write_str(
                "the file is damaged, cut short, or not a saved game: its checksum does not match",
            ),
        }
    }
}

impl std::error::Error for Error {}
