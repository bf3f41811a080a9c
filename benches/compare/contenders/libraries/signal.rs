//! A signal for futures with the abilities of segue's: any thread can emit, each waiter keeps the
//! first value sent after it began to wait, and a waiter that is dropped leaves nothing behind.
//! Waiting allocates nothing.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

enum Seat<T> {
    Free,
    Waiting(Waker),
    Served(T),
}

#[derive(Default)]
struct Seats<T> {
    seats: Vec<Seat<T>>,
    free: Vec<usize>,
}

impl<T> Seats<T> {
    fn take(&mut self, waker: Waker) -> usize {
        let index = self.free.pop().unwrap_or_else(|| {
            self.seats.push(Seat::Free);
            self.seats.len() - 1
        });
        self.seats[index] = Seat::Waiting(waker);
        index
    }

    fn leave(&mut self, index: usize) -> Seat<T> {
        self.free.push(index);
        std::mem::replace(&mut self.seats[index], Seat::Free)
    }
}

#[derive(Clone, Default)]
pub struct Signal<T>(Arc<Mutex<Seats<T>>>);

impl<T> Signal<T> {
    pub fn emit(&self, value: T)
    where
        T: Clone,
    {
        for seat in &mut self.lock().seats {
            if matches!(seat, Seat::Waiting(_))
                && let Seat::Waiting(waker) = std::mem::replace(seat, Seat::Served(value.clone()))
            {
                waker.wake();
            }
        }
    }

    pub fn next(&self) -> Next<'_, T> {
        Next { signal: self, seat: None }
    }

    fn lock(&self) -> MutexGuard<'_, Seats<T>> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

pub struct Next<'a, T> {
    signal: &'a Signal<T>,
    seat: Option<usize>,
}

impl<T> Future for Next<'_, T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<T> {
        let mut seats = self.signal.lock();
        let Some(index) = self.seat else {
            self.seat = Some(seats.take(cx.waker().clone()));
            return Poll::Pending;
        };
        if matches!(seats.seats[index], Seat::Served(_))
            && let Seat::Served(value) = seats.leave(index)
        {
            self.seat = None;
            return Poll::Ready(value);
        }
        Poll::Pending
    }
}

impl<T> Drop for Next<'_, T> {
    fn drop(&mut self) {
        if let Some(index) = self.seat {
            let seat = self.signal.lock().leave(index);
            drop(seat);
        }
    }
}
