// says: this closure cannot be given components
use segue::prelude::*;

pub fn case(cx: Ctx) {
    #[cfg(feature = "wrong")]
    cx.with(|_: u8| ());
    #[cfg(not(feature = "wrong"))]
    cx.with(|_: &u8| ());
}

fn main() {}
