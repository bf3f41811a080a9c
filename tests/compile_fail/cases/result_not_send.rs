#![feature(coroutines)]

use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    #[cfg(feature = "wrong")]
    co.start(
        Start::global(),
        #[coroutine]
        |_: Ctx| std::rc::Rc::new(0),
    );
    #[cfg(not(feature = "wrong"))]
    co.start(
        Start::global(),
        #[coroutine]
        |_: Ctx| std::sync::Arc::new(0),
    );
}

fn main() {}
