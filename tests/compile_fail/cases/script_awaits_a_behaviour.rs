// says: have a behaviour `send` it the result
#![feature(coroutines)]
use segue::save::prelude::*;

pub fn case() -> impl Script {
    #[coroutine]
    |_: Sx| {
        #[cfg(feature = "wrong")]
        yield_from!(segue::job(|_| ()));
        yield_from!(after(1.0, |_| ()));
    }
}

fn main() {}
