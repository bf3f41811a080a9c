//! The window and the neon look that the graphical examples share.

pub mod lettering;
pub mod neon;
pub mod palette;

use macroquad::prelude::*;
use std::{fs, panic, process};

const EXAMPLE: &str = env!("CARGO_CRATE_NAME");

pub fn open(size: Vec2, run: impl Future<Output = ()> + 'static) {
    // macroquad panics when there is no display; say so plainly until the window is up.
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(|panic| {
        let reason = panic.payload_as_str().unwrap_or("unknown reason");
        fail(&format!(
            "The {EXAMPLE} example needs a display, and could not open a window ({reason}).\n\
             Run it on a desktop or under xvfb-run. Its tests need no display."
        ));
    }));
    let conf = Conf {
        window_title: format!("segue {EXAMPLE}"),
        window_width: size.x as i32,
        window_height: size.y as i32,
        ..Default::default()
    };
    macroquad::Window::from_config(conf, async {
        panic::set_hook(usual_hook);
        run.await;
    });
}

/// Fits an area of this size into the window, whatever its shape.
pub fn look_at(target: Vec2, size: Vec2) {
    let window = vec2(screen_width(), screen_height());
    let zoom = 2.0 * (window / size).min_element() / window;
    set_camera(&Camera2D { target, zoom, ..Default::default() });
}

/// Saves what has been drawn in this frame as a PNG file.
pub fn save_picture(file: &str) {
    // macroquad panics on a file that it cannot write.
    if let Err(error) = fs::File::create(file) {
        fail(&format!("cannot write {file}: {error}"));
    }
    let mut image = get_screen_data();
    image.get_image_data_mut().iter_mut().for_each(|[.., alpha]| *alpha = 255);
    image.export_png(file);
    println!("saved {file}");
}

pub fn fail(message: &str) -> ! {
    eprintln!("{message}");
    process::exit(1)
}
