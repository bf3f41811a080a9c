// says: this closure cannot be given a resource
use segue::prelude::*;

pub fn case(cx: Ctx) {
    #[cfg(feature = "wrong")]
    cx.resource(|_: u8, _: u8| ());
    #[cfg(not(feature = "wrong"))]
    cx.resource(|_: &u8| ());
}

fn main() {}
