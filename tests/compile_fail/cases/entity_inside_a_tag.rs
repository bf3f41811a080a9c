// says: Tag::of(entity, value)
use segue::{Tag, prelude::*};

pub fn case(cx: Ctx) -> Start {
    #[cfg(feature = "wrong")]
    let _ = Start::global().tag(("crew", cx.entity()));
    Start::global().tag(Tag::of(cx.entity(), "crew"))
}

fn main() {}
