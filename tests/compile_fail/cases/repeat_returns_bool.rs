// says: the closure of a repeat returns `bool`
use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    #[cfg(feature = "wrong")]
    co.start(Start::global(), every(1.0, |_| true));
    #[cfg(not(feature = "wrong"))]
    co.start(Start::global(), every(1.0, |_| ()));
}

fn main() {}
