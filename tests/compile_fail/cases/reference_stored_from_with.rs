use segue::prelude::*;

pub fn case(cx: Ctx) {
    let mut kept: Vec<&u8> = Vec::new();
    #[cfg(feature = "wrong")]
    cx.with(|n: &u8| kept.push(n));
    #[cfg(not(feature = "wrong"))]
    cx.with(|_: &u8| kept.push(&0));
}

fn main() {}
