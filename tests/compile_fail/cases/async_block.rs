// says: wrap it in `segue::future`
use segue::prelude::*;

pub fn case(co: &mut Coroutines) {
    #[cfg(feature = "wrong")]
    co.start(Start::global(), async {});
    #[cfg(not(feature = "wrong"))]
    co.start(Start::global(), future(async {}));
}

fn main() {}
