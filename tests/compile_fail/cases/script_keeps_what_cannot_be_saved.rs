// says: derive `Serialize` and `Deserialize`
use segue::save::prelude::*;

#[derive(Clone, Copy)]
pub struct Hp(u32);

pub fn case(sx: Sx) {
    #[cfg(feature = "wrong")]
    sx.with(|hp: &Hp| *hp);
    sx.with(|hp: &Hp| hp.0);
}

fn main() {}
