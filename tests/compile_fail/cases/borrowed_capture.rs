#![feature(coroutines)]

use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    let name = String::new();
    #[cfg(feature = "wrong")]
    co.start(
        Start::global(),
        #[coroutine]
        |_: Ctx| name.len(),
    );
    #[cfg(not(feature = "wrong"))]
    co.start(
        Start::global(),
        #[coroutine]
        move |_: Ctx| name.len(),
    );
}

fn main() {}
