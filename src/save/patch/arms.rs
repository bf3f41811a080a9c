//! Follows the arms of a combinator or a `select!` through a patch, by their names. `callee` makes those.

use std::sync::Arc;

use super::backlog::{Backlog, Open};
use crate::save::callee::COMBINATORS;

/// The names of segue's own waits and scripts. Two children are not the same one for having such an arm in common.
const COMMON: [&str; 22] = [
    "",
    "acquire",
    "after",
    "all_of",
    "asked_to_stop",
    "changed",
    "despawned",
    "end_of_frame",
    "ended",
    "every",
    "every_pass",
    "fixed_update",
    "forever",
    "frames",
    "next_frame",
    "phase",
    "race_of",
    "real_seconds",
    "seconds",
    "tween",
    "tween_frames",
    "until",
];

/// Splits `race(a,all(b,c))` into `race` and its arms. The name of a plain child has none.
fn split(name: &[u8]) -> (&[u8], Vec<&[u8]>) {
    let (Some(open), [.., b')']) = (name.iter().position(|&byte| byte == b'('), name) else {
        return (name, Vec::new());
    };
    let mut depth = 0;
    let is_separator = |byte: &u8| {
        depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
        *byte == b',' && depth == 0
    };
    (&name[..open], name[open + 1..name.len() - 1].split(is_separator).collect())
}

/// The names of the game's own children in a name.
fn leaves(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = name.split_inclusive(|byte| b"(,)".contains(byte)).filter(|it| !it.ends_with(b"("));
    let words =
        words.map(|word| word.strip_suffix(b",").or(word.strip_suffix(b")")).unwrap_or(word));
    words.filter(|word| !COMMON.iter().any(|common| common.as_bytes() == *word))
}

/// Whether one child may be the other with some arms changed, or inside another combinator.
pub(super) fn overlap(old: &[u8], new: &[u8]) -> bool {
    old == new
        || old.starts_with(b"select(")
            && new.starts_with(b"select(")
            && split(old).1.iter().any(|arm| split(new).1.contains(arm))
        || leaves(old).any(|leaf| leaves(new).any(|other| other == leaf))
}

/// Whether the result of one child means the same as that of another that overlaps it.
pub(super) fn is_laid_out_alike(old: &[u8], new: &[u8]) -> bool {
    let ((old_head, old_arms), (new_head, new_arms)) = (split(old), split(new));
    match (&old_arms[..], &new_arms[..]) {
        // What has one arm gives that arm's result, or an `Option` of it.
        ([arm], _) => is_laid_out_alike(arm, new),
        (_, [arm]) => is_laid_out_alike(old, arm),
        _ => {
            let is_kept = |(old, new): (&&[u8], &&[u8])| match overlap(old, new) {
                true => is_laid_out_alike(old, new),
                false => !old_arms.contains(new) && !new_arms.contains(old),
            };
            (old_head == new_head || old_arms.is_empty() && new_arms.is_empty())
                && old_arms.iter().zip(&new_arms).all(is_kept)
        }
    }
}

/// The position in a patched `select!` of the arm that had won, and whether that arm's result means what it did.
pub(super) fn winner(old: &[u8], new: &[u8], position: usize) -> Option<(u32, bool)> {
    if old == new {
        return Some((position as u32, true));
    }
    let (old_arms, new_arms) = (split(old).1, split(new).1);
    let arm = *old_arms.get(position)?;
    let namesakes = old_arms[..position].iter().filter(|other| **other == arm).count();
    let positions = || 0..new_arms.len();
    let is_new = |at: &usize| !old_arms.contains(&new_arms[*at]);
    let at = positions()
        .filter(|&at| new_arms[at] == arm)
        .nth(namesakes)
        .or_else(|| positions().filter(is_new).find(|&at| overlap(arm, new_arms[at])))
        // An arm that has only been renamed keeps its place.
        .or(Some(position).filter(|at| old_arms.len() == new_arms.len() && is_new(at)))?;
    Some((at as u32, !overlap(arm, new_arms[at]) || is_laid_out_alike(arm, new_arms[at])))
}

/// Gives each arm in a patched child or `select!` the backlog of the saved arm that has its name.
pub(super) struct Grafter<'a> {
    all: &'a mut Vec<Arc<Backlog>>,
    /// The saved children and arms at any depth that nothing has taken yet, each with its backlog.
    stock: Vec<(&'a [u8], u32)>,
    /// The whole new name, if an arm that is not in the stock is to take the place of one that is not in this.
    renamed: Option<&'a [u8]>,
}

impl<'a> Grafter<'a> {
    /// The backlogs for the parts of a call that is now named `new`: its one child, or the arms of its `select!`.
    pub fn parts(
        all: &'a mut Vec<Arc<Backlog>>,
        (old, parts): (&'a [u8], &[u32]),
        new: &'a [u8],
        is_select: bool,
        follows_renames: bool,
    ) -> Vec<Option<u32>> {
        if old == new {
            return parts.iter().copied().map(Some).collect();
        }
        let renamed = follows_renames.then_some(new);
        let [old, new] = [old, new].map(|name| if is_select { split(name).1 } else { vec![name] });
        let mut this = Self { all, stock: Vec::new(), renamed };
        old.into_iter().zip(parts).for_each(|(name, &part)| this.add_to_stock(name, part));
        new.into_iter().map(|name| this.graft(name)).collect()
    }

    fn add_to_stock(&mut self, name: &'a [u8], backlog: u32) {
        self.stock.push((name, backlog));
        let parts = self.open(backlog).map_or_else(Vec::new, |open| open.parts.clone());
        split(name).1.into_iter().zip(parts).for_each(|(arm, part)| self.add_to_stock(arm, part));
    }

    fn open(&self, backlog: u32) -> Option<&Open> {
        Some(self.all.get(backlog as usize)?.built_in()?.1)
    }

    fn graft(&mut self, name: &[u8]) -> Option<u32> {
        if let Some(at) = self.stock.iter().position(|(old, _)| *old == name) {
            return Some(self.stock.remove(at).1);
        }
        let (head, arms) = split(name);
        if let Some(whole) = self.renamed.filter(|_| arms.is_empty()) {
            let is_gone =
                |old: &[u8]| leaves(old).eq([old]) && !leaves(whole).any(|leaf| leaf == old);
            let at = self.stock.iter().position(|(old, _)| is_gone(old))?;
            return Some(self.stock.remove(at).1);
        }
        let &(_, kind) = COMBINATORS.iter().find(|(combinator, _)| *combinator == head)?;
        let earlier = self.stock.iter().find(|(old, _)| split(old).0 == head);
        let left = earlier.and_then(|&(_, backlog)| self.open(backlog)?.left);
        // No backlog has the highest position, so that stands for none.
        let parts = arms.into_iter().map(|arm| self.graft(arm).unwrap_or(u32::MAX)).collect();
        self.all.push(Arc::new(Backlog::of_built_in(kind, Open { left, parts })));
        Some(self.all.len() as u32 - 1)
    }
}
