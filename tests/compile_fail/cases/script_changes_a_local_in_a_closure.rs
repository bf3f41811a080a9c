// says: return the new value from the closure
use segue::save::prelude::*;

pub fn case(sx: Sx) -> u32 {
    let mut total = 0;
    #[cfg(feature = "wrong")]
    sx.with(|hp: &u32| total += hp);
    total += sx.with(|hp: &u32| *hp);
    total
}

fn main() {}
