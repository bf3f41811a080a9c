use segue::prelude::*;

pub fn case(cx: Ctx) {
    #[cfg(feature = "wrong")]
    let _ = cx.with(|n: &mut u8| n);
    #[cfg(not(feature = "wrong"))]
    let _ = cx.with(|n: &mut u8| *n);
}

fn main() {}
