use segue::prelude::*;

pub fn case(cx: Ctx) {
    #[cfg(feature = "wrong")]
    let _ = cx.resource(|n: &u8| n);
    #[cfg(not(feature = "wrong"))]
    let _ = cx.resource(|n: &u8| *n);
}

fn main() {}
