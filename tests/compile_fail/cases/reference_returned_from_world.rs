use segue::prelude::*;

pub fn case(cx: Ctx) {
    #[cfg(feature = "wrong")]
    let _ = cx.world(|world| world);
    #[cfg(not(feature = "wrong"))]
    let _ = cx.world(|world| world.len());
}

fn main() {}
