use segue::save::prelude::*;

#[allow(unused_mut)]
pub fn case() -> impl Script {
    let mut last = 0.0;
    tween(1.0, move |cx, t| {
        cx.with(|x: &mut f32| *x += t - last);
        #[cfg(feature = "wrong")]
        {
            last = t;
        }
    })
}

fn main() {}
