use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Ticket;
use crate::table::vec_bytes;

/// Up to this many due timers are simply pushed on the heap.
const FEW: usize = 16;

/// The timers of the current pass, handed out by (deadline, order of yielding).
///
/// A min-heap orders them, and takes those that fall due during the pass, such as a repeat that is
/// catching up. A crowd that is due at once would make the heap deep, so it is sorted in linear
/// time instead and merged with the heap as it is read.
#[derive(Default)]
pub(crate) struct Due {
    /// Filled by the wheels before `order`.
    pub gathered: Vec<Ticket>,
    heap: BinaryHeap<Reverse<Ticket>>,
    crowd: Vec<Ticket>,
    read: usize,
    /// While sorting: where each cell ends, and then each ticket's cell.
    cells: Vec<u32>,
    /// Tokens wrap, so here they count from this one.
    origin: u32,
}

impl Due {
    /// Orders what was gathered. `token` is the latest that any ticket has.
    #[inline]
    pub fn order(&mut self, token: u32) {
        self.origin = token.wrapping_add(1 << 30);
        if !self.gathered.is_empty() {
            self.order_gathered();
        }
    }

    fn order_gathered(&mut self) {
        self.crowd.clear();
        self.read = 0;
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for ticket in &mut self.gathered {
            ticket.token = ticket.token.wrapping_sub(self.origin);
            low = if ticket.deadline.0 < low { ticket.deadline.0 } else { low };
            high = if ticket.deadline.0 > high { ticket.deadline.0 } else { high };
        }
        if self.gathered.len() <= FEW {
            self.heap.extend(self.gathered.iter().copied().map(Reverse));
        } else if self.gathered.is_sorted() {
            std::mem::swap(&mut self.crowd, &mut self.gathered);
        } else {
            self.sort_crowd(low, high);
        }
        self.gathered.clear();
    }

    /// Deals the tickets into cells by deadline, about one to a cell, and then sorts each cell.
    fn sort_crowd(&mut self, low: f64, high: f64) {
        let count = self.gathered.len();
        let per_second = (count - 1) as f64 / (high - low);
        let cell =
            |t: &Ticket| (((t.deadline.0 - low) * per_second) as u32 as usize).min(count - 1);

        self.cells.clear();
        self.cells.resize(2 * count, 0);
        let (cells, homes) = self.cells.split_at_mut(count);
        for (ticket, home) in self.gathered.iter().zip(&mut *homes) {
            *home = cell(ticket) as u32;
            cells[*home as usize] += 1;
        }
        let (mut start, mut fullest) = (0, 0);
        for cell in &mut *cells {
            fullest = fullest.max(*cell);
            start += std::mem::replace(cell, start);
        }
        self.crowd.resize(count, Ticket::default());
        let crowd = &mut self.crowd[..];
        for (ticket, &home) in self.gathered.iter().zip(&*homes) {
            let next = &mut cells[home as usize];
            crowd[*next as usize] = *ticket;
            *next += 1;
        }
        if fullest as usize > FEW {
            let mut start = 0;
            for &end in &*cells {
                if (end - start) as usize > FEW {
                    crowd[start as usize..end as usize].sort_unstable();
                }
                start = end;
            }
        }
        insertion_sort(crowd);
    }

    /// Adds a timer that fell due after `order`.
    pub fn push(&mut self, ticket: Ticket) {
        self.heap.push(Reverse(Ticket { token: ticket.token.wrapping_sub(self.origin), ..ticket }));
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Ticket> {
        let ticket = match self.crowd.get(self.read) {
            Some(ticket) if self.heap.peek().is_none_or(|Reverse(least)| ticket < least) => {
                self.read += 1;
                *ticket
            }
            _ => self.heap.pop()?.0,
        };
        Some(Ticket { token: ticket.token.wrapping_add(self.origin), ..ticket })
    }

    /// Up to `count` tickets that are about `distance` pops away.
    #[inline]
    pub fn ahead(&self, distance: usize, count: usize) -> &[Ticket] {
        let later = self.crowd.get(self.read + distance..).unwrap_or(&[]);
        &later[..count.min(later.len())]
    }

    /// Holds room for exactly `tickets` due at once. Only between passes.
    pub fn fit(&mut self, tickets: usize) {
        *self = Self {
            gathered: Vec::with_capacity(tickets),
            heap: BinaryHeap::with_capacity(tickets),
            crowd: Vec::with_capacity(tickets),
            cells: Vec::with_capacity(2 * tickets),
            ..Self::default()
        };
    }

    pub fn bytes(&self) -> usize {
        vec_bytes(&self.gathered)
            + vec_bytes(&self.crowd)
            + vec_bytes(&self.cells)
            + self.heap.capacity() * size_of::<Ticket>()
    }
}

/// Linear, because no ticket is more than `FEW` places from home.
fn insertion_sort(tickets: &mut [Ticket]) {
    let before = |a: &Ticket, b: &Ticket| (a.deadline.0, a.token) < (b.deadline.0, b.token);
    for from in 1..tickets.len() {
        let ticket = tickets[from];
        let mut to = from;
        while to > 0 && before(&ticket, &tickets[to - 1]) {
            tickets[to] = tickets[to - 1];
            to -= 1;
        }
        tickets[to] = ticket;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_by_deadline_then_by_yield_across_a_token_wrap() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (count, distinct) in [(5, 3), (300, 1), (300, 4), (300, 100_000)] {
            let first = u32::MAX - count / 2;
            let mut tickets: Vec<_> = (0..count)
                .map(|fiber| Ticket {
                    deadline: (-f64::from(rng.u32(0..distinct))).into(),
                    token: first.wrapping_add(fiber),
                    fiber,
                })
                .collect();
            rng.shuffle(&mut tickets);

            let mut due = Due::default();
            due.gathered.extend(&tickets[2..]);
            due.order(first.wrapping_add(count));
            tickets[..2].iter().for_each(|ticket| due.push(*ticket));

            tickets.sort_by_key(|ticket| (ticket.deadline, ticket.fiber));
            assert_eq!(std::iter::from_fn(|| due.pop()).collect::<Vec<_>>(), tickets);
        }
    }
}
