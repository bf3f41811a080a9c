#![feature(coroutines)]

use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    #[cfg(feature = "wrong")]
    co.start(
        Start::global(),
        #[coroutine]
        |_: Ctx| {
            yield 0.5;
        },
    );
    #[cfg(not(feature = "wrong"))]
    co.start(
        Start::global(),
        #[coroutine]
        |_: Ctx| {
            yield wait::seconds(0.5);
        },
    );
}

fn main() {}
