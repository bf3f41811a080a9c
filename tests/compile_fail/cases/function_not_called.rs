// says: is not a `Behaviour`
// says: `flash()`, not `flash`
use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    #[cfg(feature = "wrong")]
    co.start(Start::global(), wait::forever);
    #[cfg(not(feature = "wrong"))]
    co.start(Start::global(), wait::forever());
}

fn main() {}
