//! The running scripts of one scheduler.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::inbox::Inbox;
use super::registry::Registry;
use super::snapshot::Captured;
use super::state::Header;
use crate::behaviour::FiberId;
use crate::collections::{Id, Storage, Table};
use crate::runtime::{Data, NodeId, Pass, Runtime, ScriptTable, refuse};

/// What there is to know about a script besides its fibers and its journals.
pub(super) struct Entry {
    pub name: &'static str,
    pub version: u32,
    /// An `Option` of its type that is `Some`, since that is what `Saved::run` returns.
    pub checkpoint: Data,
    /// The journal of `Saved::run`.
    pub top: NodeId,
    pub inboxes: Vec<Inbox>,
    /// It is made for the first snapshot.
    pub header: Option<Arc<Header>>,
}

#[derive(Default)]
pub(super) struct Scripts {
    pub registry: RefCell<Registry>,
    /// It goes by the row of each script's own fiber.
    entries: Table<FiberId, RefCell<Option<Entry>>>,
    messages: RefCell<FxHashMap<&'static str, TypeId>>,
    pub captured: RefCell<Captured>,
    /// Empty lists that keep their memory, so that a warm start or message does not allocate.
    spare_data: RefCell<Vec<Data>>,
    spare_inboxes: RefCell<Vec<Vec<Inbox>>>,
}

impl ScriptTable for Scripts {
    fn shrink(&mut self, rows: usize) {
        self.entries.fit(rows.min(self.entries.end()));
        (self.captured, self.spare_data, self.spare_inboxes) = Default::default();
    }
}

impl Scripts {
    #[inline(always)]
    pub fn of(runtime: &Runtime) -> &Self {
        let scripts = runtime.saving().scripts.get_or_init(|| Box::new(Self::default()));
        (&**scripts as &dyn Any).downcast_ref().expect("only this module fills it")
    }

    /// Runs `body` with the pass that is running on this thread, and its scripts.
    #[inline(always)]
    #[track_caller]
    pub fn current<R>(body: impl FnOnce(&Pass<'_>, &Self) -> R) -> R {
        Pass::current(|pass| body(pass, Self::of(pass)))
    }

    pub fn new_data(&self) -> Data {
        self.spare_data.borrow_mut().pop().unwrap_or_default()
    }

    pub fn copy_of(&self, data: &Data) -> Data {
        let mut copy = self.new_data();
        copy.append_all(data);
        copy
    }

    /// Refuses a type of message whose name another type has used.
    #[track_caller]
    pub fn check_name<M: 'static>(&self, name: &'static str) {
        let known = *self.messages.borrow_mut().entry(name).or_insert(TypeId::of::<M>());
        if known != TypeId::of::<M>() {
            refuse(format_args!(
                "two types of message are called `{name}`; give each its own `NAME`"
            ));
        }
    }

    pub fn recycle(&self, mut data: Data) {
        data.clear();
        self.spare_data.borrow_mut().push(data);
    }

    /// An empty inbox for each of these messages.
    pub fn new_inboxes(&self, names: &[&'static str]) -> Vec<Inbox> {
        let spare = self.spare_inboxes.borrow_mut().pop_if(|_| !names.is_empty());
        let mut inboxes = spare.unwrap_or_default();
        inboxes.resize_with(names.len(), Inbox::default);
        inboxes.iter_mut().zip(names).for_each(|(inbox, &name)| inbox.name = name.into());
        inboxes
    }

    pub fn insert(&self, row: FiberId, entry: Entry) {
        self.entries.cover(row.index() + 1);
        self.entries[row].replace(Some(entry));
    }

    /// Gives the script's top node.
    pub fn remove(&self, row: FiberId) -> Option<NodeId> {
        let Entry { checkpoint, top, mut inboxes, .. } = self.entries[row].take()?;
        self.recycle(checkpoint);
        if !inboxes.is_empty() {
            inboxes.iter_mut().flat_map(Inbox::drain).for_each(|it| self.recycle(it));
            self.spare_inboxes.borrow_mut().push(inboxes);
        }
        Some(top)
    }

    /// `body` must not run a user's code.
    #[inline]
    pub fn with_entry<R>(&self, row: FiberId, body: impl FnOnce(&mut Entry) -> R) -> R {
        body(self.entries[row].borrow_mut().as_mut().expect("a script has an entry"))
    }
}
