//! How a snapshot names phases, tags and targets. These types are part of the stored format.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::behaviour::{OwnerKey, Phase, ScriptNumber};

/// A name, which is borrowed from the program until it has been through a file.
pub(super) type Name = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum PhaseName {
    /// A position in `NUMBERED`.
    BuiltIn(u8),
    Custom(Name),
    CustomFixed(Name),
}

impl PhaseName {
    /// A new built-in phase goes at the end, wherever in the frame it runs.
    pub const NUMBERED: [Phase; Phase::BUILT_IN.len()] = [
        Phase::EarlyUpdate,
        Phase::EarlyFixedUpdate,
        Phase::FixedUpdate,
        Phase::LateFixedUpdate,
        Phase::Update,
        Phase::LateUpdate,
        Phase::EndOfFrame,
    ];
}

impl From<Phase> for PhaseName {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Custom(name) => Self::Custom(name.into()),
            Phase::CustomFixed(name) => Self::CustomFixed(name.into()),
            _ => Self::BuiltIn(Self::NUMBERED.iter().take_while(|&&it| it != phase).count() as u8),
        }
    }
}

impl fmt::Display for PhaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn(at) => write!(f, "number {at}"),
            Self::Custom(name) | Self::CustomFixed(name) => f.write_str(name),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum TagName {
    /// Format 1 has only these two.
    Text(Name),
    Registered(Name),
    Any(Name, TagForm, Option<OwnerKey>),
}

/// What the name in a tag is.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum TagForm {
    /// The tag is that text.
    Text,
    /// It was given to one value.
    Registered,
    /// It was given to the type of this value, which is in CBOR.
    Typed(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl TagName {
    pub fn parts(&self) -> (&Name, &TagForm, Option<OwnerKey>) {
        match self {
            Self::Text(text) => (text, &TagForm::Text, None),
            Self::Registered(name) => (name, &TagForm::Registered, None),
            Self::Any(name, form, entity) => (name, form, *entity),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum TargetName {
    All,
    Script(ScriptNumber),
    Tag(TagName),
    Owner(OwnerKey, Option<TagName>),
}
