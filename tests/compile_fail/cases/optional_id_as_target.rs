use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    let id = Some(co.start(Start::global(), wait::forever()));
    #[cfg(feature = "wrong")]
    co.stop(id);
    #[cfg(not(feature = "wrong"))]
    co.stop(id.unwrap());
}

fn main() {}
