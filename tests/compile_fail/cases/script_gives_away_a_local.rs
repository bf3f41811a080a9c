// says: clone it inside the closure: `sx.with(|bag: &mut Bag| bag.0.push(item.clone()))`
use segue::save::prelude::*;

pub struct Bag(Vec<String>);

pub fn case(sx: Sx, item: String) {
    sx.with(|bag: &mut Bag| bag.0.push(item.clone()));
    #[cfg(feature = "wrong")]
    sx.with(|bag: &mut Bag| bag.0.push(item));
}

fn main() {}
