#![feature(coroutines)]

use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    #[cfg(feature = "wrong")]
    let shared = std::rc::Rc::new(0);
    #[cfg(not(feature = "wrong"))]
    let shared = std::sync::Arc::new(0);
    co.start(
        Start::global(),
        #[coroutine]
        move |_: Ctx| drop(shared),
    );
}

fn main() {}
