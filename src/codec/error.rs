use std::cell::RefCell;
use std::fmt::{self, Display};

/// Why a game could not be saved, loaded or rolled back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<str>);

thread_local! {
    /// The latest error that was handed to another serde format.
    static HANDED_OVER: RefCell<Option<Error>> = const { RefCell::new(None) };
}

impl Error {
    #[cold]
    pub(crate) fn new(message: impl Display) -> Self {
        Self(message.to_string().into())
    }

    /// Says where this error came up.
    #[cold]
    pub(crate) fn within(self, place: impl Display) -> Self {
        Self::new(format_args!("{place}: {self}"))
    }

    /// Turns it into an error of the user's serde format. Some formats, such as postcard, drop the message, so
    /// this also keeps a copy for `recovering`.
    #[cold]
    pub(crate) fn hand_over<E: serde::de::Error>(self) -> E {
        let converted = E::custom(&self);
        HANDED_OVER.set(Some(self));
        converted
    }

    /// Runs a reader of the user's serde format. If that fails, the error has any message that the format has dropped.
    #[cfg(segue_host = "legion")]
    pub(crate) fn recovering<T, E: Display>(
        read: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Self> {
        HANDED_OVER.take();
        read().map_err(|error| match (HANDED_OVER.take(), Self::new(error)) {
            (Some(ours), theirs) if !theirs.0.contains(&*ours.0) => ours,
            (Some(_), theirs) => theirs,
            (None, theirs) => {
                theirs.within("it is damaged or cut short, or its value has another type")
            }
        })
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

#[doc(hidden)]
impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}
